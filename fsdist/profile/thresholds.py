"""Where the verdict draws its lines."""

from pydantic import BaseModel, ConfigDict


class Thresholds(BaseModel):
    """Limits on the evidence, in physical units so that they hold on any scanner."""

    model_config = ConfigDict(extra="forbid", frozen=True)
