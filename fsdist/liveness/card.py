"""What a model says of itself: its features, the scans that it fits, and how well it did."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from fsdist.liveness.classifiers import CLASSIFIERS

Method = Literal["texture", "deep", "paper", "signs"]

# Headers round 500 ppi to 499.99 or 508, and training has seen prints zoomed by more than this.
RESOLUTION_TOLERANCE = 0.03


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Features(_Record):
    method: Method
    versions: dict[str, int]
    """The version of each part of them."""
    length: Annotated[int, Field(gt=0)]
    names: list[str] = []
    """The result variables that they are, for `paper` and `signs`."""
    network: str | None = None


class TrainingData(_Record):
    """Counts alone. The file names no scan and no person."""

    live: int
    spoof: int
    materials: dict[str, int]
    grouped_by: str
    groups: int


class Card(_Record):
    written_by: str
    features: Features
    classifier: str
    settings: dict[str, dict[str, float]]
    """What tuning chose for `frame`, and for `change` if the model has that detector."""
    sensors: list[str]
    resolutions: list[Annotated[float, Field(gt=0)]]
    optics: str | None = None
    """A digest of the OCT scanner's profile."""
    bpcer: float | None = None
    """The share of live scans that the threshold was set to refuse, if the user chose it."""
    training: TrainingData
    validated: dict[str, Any]
    """The rates on held-out folds."""
    validated_touches: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> "Card":
        if self.classifier not in CLASSIFIERS:
            raise ValueError(f"it has the unknown classifier {self.classifier}")
        if set(self.settings) - {"change"} != {"frame"}:
            raise ValueError("it has no detector for frames")
        return self

    def mismatches(self, table: pd.DataFrame) -> pd.Series:
        """Return the cause for each scan of `table` whose metadata is not the model's."""
        causes = pd.Series(index=table.index, dtype="str")
        if self.sensors and "sensor" in table:
            known = {sensor_key(name) for name in self.sensors}
            for name in table["sensor"].dropna().unique():
                if sensor_key(name) not in known:
                    causes[table["sensor"] == name] = (
                        f"the sensor is {name}, but the model was trained on "
                        f"{', '.join(self.sensors)}. Train one for it, or give --any-sensor."
                    )
        for ppi in table["ppi"].dropna().unique() if self.resolutions else ():
            if self.resampled_to(ppi):
                trained = ", ".join(f"{value:g}" for value in self.resolutions)
                causes[table["ppi"] == ppi] = (
                    f"the print has {ppi:g} ppi, but the model was trained at {trained}. "
                    "Train one at this resolution, or give --any-sensor."
                )
        return causes.dropna()

    def resampled_to(self, ppi: float) -> float:
        """Return the model's resolution that is nearest to `ppi`, or 0 if `ppi` itself will do."""
        if np.isclose(ppi, self.resolutions, rtol=RESOLUTION_TOLERANCE).any():
            return 0
        return min(self.resolutions, key=lambda known: abs(np.log(known / ppi)), default=0)


def sensor_key(name: object) -> str:
    """Hi-Scan, Hi_Scan and hiscan are one sensor."""
    return "".join(filter(str.isalnum, str(name).casefold()))
