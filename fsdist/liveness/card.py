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
    """The version of each step that makes a part of them."""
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

    def mismatches(self, table: pd.DataFrame, any_sensor: bool = False) -> pd.Series:
        """Return the cause for each scan of `table` that the model cannot judge."""
        causes = pd.Series(index=table.index, dtype="str")
        if self.sensors and "sensor" in table and not any_sensor:
            known = {sensor_key(name) for name in self.sensors}
            for name in table["sensor"].dropna().unique():
                if sensor_key(name) not in known:
                    causes[table["sensor"] == name] = (
                        f"the sensor is {name}, but the model was trained on "
                        f"{', '.join(self.sensors)}. Train one for it, or give --any-sensor."
                    )
        if self.resolutions:
            for ppi in table["ppi"].dropna().unique():
                if not np.isclose(ppi, self.resolutions, rtol=RESOLUTION_TOLERANCE).any():
                    trained = ", ".join(f"{value:g}" for value in self.resolutions)
                    causes[table["ppi"] == ppi] = (
                        f"the print has {ppi:g} ppi, but the model was trained at {trained}. "
                        "Train one at this resolution."
                    )
        return causes.dropna()


def sensor_key(name: object) -> str:
    """Hi-Scan, Hi_Scan and hiscan are one sensor."""
    return "".join(filter(str.isalnum, str(name).casefold()))
