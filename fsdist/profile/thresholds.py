"""Where the verdict draws its lines."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat


class Thresholds(BaseModel):
    """Limits on the evidence, in physical units so that they hold on any scanner."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_field_mm: NonNegativeFloat = 1.0

    # Two plausible layers
    min_skin_share: float = Field(default=0.08, gt=0, le=1)
    min_depth_order: float = -0.1  # a noise floor that falls with depth takes it a little under 0
    min_inner_share: float = Field(default=0.3, ge=0, le=1)
    max_cut_off_share: PositiveFloat = 0.5
    min_clearance_um: float = 10.0  # skin at the very edge may go on unseen

    # Ridges of a human period, over enough of the field or enough for a matcher
    min_usable_share: float = Field(default=0.25, gt=0, le=1)
    min_usable_area_mm2: PositiveFloat = 70.0  # Bozorth3 seldom knows a finger from less
    max_unusable_area_mm2: PositiveFloat = 60.0  # a field that lacks no more cannot hold that
    min_clarity: float = Field(default=0.12, ge=0, le=1)
    min_ridge_period_um: NonNegativeFloat = 290.0
    max_ridge_period_um: PositiveFloat = 830.0

    # B-scans that run on from one to the next
    max_stalled_share: PositiveFloat = 0.12
    max_blank_share: PositiveFloat = 0.08
    min_continuity: float = Field(default=0.88, ge=0, le=1)
    max_skin_loss: PositiveFloat = 0.75
    max_motion_um: PositiveFloat = 20.0
    max_slip_um: PositiveFloat = 70.0
    max_slide_um: PositiveFloat = 250.0
    min_unbroken_area_mm2: PositiveFloat = 60.0  # with so much, a matcher needs none of the rest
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
