"""Where the verdict draws its lines."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat


class Thresholds(BaseModel):
    """Limits on the evidence, in physical units so that they hold on any scanner."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_field_mm: NonNegativeFloat = 1.0
    min_skin_share: float = Field(default=0.08, gt=0, le=1)
    max_skin_loss: PositiveFloat = 0.55
    max_motion_um: PositiveFloat = 20.0
    max_slip_um: PositiveFloat = 70.0
    max_slide_um: PositiveFloat = 250.0
    min_clearance_um: float = 10.0  # skin at the very edge may go on unseen
    max_tremor_um: PositiveFloat = 4.0


# On glass the ridges are flat and the outer layer merges with the glass, so a move of one voxel
# cannot be told from the layer's own roughness. These defaults rise with coarse voxels there.
LEAST_VOXELS_ON_GLASS = {"max_tremor_um": 1.1, "max_motion_um": 3.6}


def on_glass(thresholds: Thresholds, voxel_z_um: float) -> Thresholds:
    """Raise the limits that the user did not set to what the scanner can resolve."""
    raised = {
        name: max(getattr(thresholds, name), round(voxels * voxel_z_um, 1))
        for name, voxels in LEAST_VOXELS_ON_GLASS.items()
        if name not in thresholds.model_fields_set
    }
    return thresholds.model_copy(update=raised)
