"""A model that judges one image in memory, as `detect` judges a store."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fsdist.errors import FsdistError, ScanError
from fsdist.jobs.liveness.descriptors import Descriptor, descriptor_for
from fsdist.liveness.card import Card
from fsdist.liveness.detector import as_liveness, as_prediction
from fsdist.liveness.model import Model
from fsdist.liveness.model_file import model_digest, read_model
from fsdist.locations import Location
from fsdist.prints.images import as_grey, require_resolution
from fsdist.variables import VARIABLES

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class LoadedModel:
    """A spoof detector, as `load_model` returns it."""

    file: str
    digest: str
    model: Model = field(repr=False)

    @property
    def name(self) -> str:
        """The file's name and a digest of its content, as in the column `model`."""
        return f"{self.file}@{self.digest}"

    @property
    def card(self) -> Card:
        """What it was trained on, and how well it did on held-out fingers."""
        return self.model.card

    @cached_property
    def descriptor(self) -> Descriptor:
        return descriptor_for(self.model)

    def score(self, image: ArrayLike, ppi: float, *, any_sensor: bool = False) -> "xr.Dataset":
        """Judge one print.

        Parameters
        ----------
        image : array_like or PIL.Image.Image
            Dark ridges on a light ground, in grey or colour.
        ppi : float
            Its resolution in pixels per inch.
        any_sensor : bool
            Also judge a print from another sensor, after resampling it to the model's resolution.

        Returns
        -------
        xarray.Dataset
            `liveness`, `prediction`, `unfamiliar`, `model` and `reason`. If the print is declined,
            `liveness` is NaN, `prediction` is empty and `reason` says why.

        Raises
        ------
        ScanError
            If `image` is no image, or `ppi` no resolution of a sensor.
        """
        import xarray as xr

        if self.card.features.method == "signs":
            raise FsdistError(f"{self.name} judges OCT volumes. Ingest them, and run `detect`.")
        grey = as_grey(image)
        require_resolution(ppi)
        try:
            results = self._results(grey, float(ppi), any_sensor)
        except ScanError as error:
            results = {"liveness": np.nan, "prediction": "", "unfamiliar": False}
            results["reason"] = str(error)
        results = {"reason": "", **results, "model": self.name}
        return xr.Dataset(
            {name: ((), value, VARIABLES[name].attributes) for name, value in results.items()}
        )

    def _results(self, grey: np.ndarray, ppi: float, any_sensor: bool) -> dict[str, Any]:
        to_ppi = self.card.resampled_to(ppi)
        if to_ppi and not any_sensor:
            raise ScanError(self.card.mismatches(pd.DataFrame({"ppi": [ppi]})).iloc[0])
        descriptor = self.descriptor.resampled_to(to_ppi)
        judged = self.model.judge(*descriptor.described(descriptor.of_image(grey, ppi)), any_sensor)
        if judged.causes[0]:
            raise ScanError(judged.causes[0])
        liveness = as_liveness(judged.evidence)
        return {
            "liveness": liveness[0],
            "prediction": as_prediction(liveness)[0],
            "unfamiliar": judged.unfamiliar[0],
        }


def load_model(path: Location) -> LoadedModel:
    """Read a model that `train` wrote, to judge images without a store.

    Parameters
    ----------
    path : path or URL
        The model's file.

    Returns
    -------
    LoadedModel
        Its `score(image, ppi)` gives what `detect` would.

    Examples
    --------
    >>> from PIL import Image
    >>> truth = fsdist.write_prints("files", subjects=3, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> _ = fsdist.train("store", "model")
    >>> model = fsdist.load_model("model")
    >>> print(model.score(Image.open(f"files/{truth[0].scan}.png"), ppi=500).prediction.item())
    live
    >>> print(model.score(np.full((300, 300), 255), ppi=500).reason.item())
    the image is blank: it shows no ridges. Capture the finger again.
    """
    model = read_model(path)
    # A Windows path may have either kind of slash, so this serves every system and URLs too.
    return LoadedModel(PureWindowsPath(path).name, model_digest(model)[:8], model)
