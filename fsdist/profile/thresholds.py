"""Where the verdict draws its lines."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat


class Thresholds(BaseModel):
    """Limits on the evidence, in physical units so that they hold on any scanner."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_field_mm: NonNegativeFloat = 1.0
    min_skin_share: float = Field(0.05, gt=0, le=1)
    max_skin_loss: PositiveFloat = 0.6
    max_motion_um: PositiveFloat = 22
    max_slip_um: PositiveFloat = 100
    min_clearance_um: float = 0
    max_tremor_um: PositiveFloat = 4
