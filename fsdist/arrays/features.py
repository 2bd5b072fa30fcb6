"""The feature vectors that spoof detection learns from."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from fsdist.arrays.lazy import lazy_rows
from fsdist.arrays.maps import places_of, stacked
from fsdist.arrays.scans import chosen_scans
from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import as_array, table_of
from fsdist.variables import attributes
from fsdist.variables.extraction import FAKE_SIGNS
from fsdist.variables.prints import PAPER_FEATURES

_COLUMNS = {"paper": PAPER_FEATURES, "signs": FAKE_SIGNS}
_STEPS = {"texture": ["texture"], "deep": ["texture", "network"]}


def open_features(store: Location, method: str, where: str | None = None) -> xr.DataArray:
    """Return the stored features of a spoof detection method as a lazy matrix.

    `features`, `train` and `detect` compute them, and `extract` does for `signs`.

    Parameters
    ----------
    store : path or URL
        A store of prints or, for `signs`, of OCT volumes.
    method : {"texture", "deep", "paper", "signs"}
        Whose features.
    where : str, optional
        An SQL condition that chooses the scans.

    Returns
    -------
    DataArray
        With axes (scan, feature), backed by dask. A scan that lacks them has a row of NaN.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", ppi=500), fsdist.features("store", limit=1)
    >>> fsdist.open_features("store", "paper").dropna("scan").shape
    (1, 9)
    """
    if method not in _COLUMNS | _STEPS:
        raise FsdistError(
            f"There is no method {method}. Choose from: {', '.join(_STEPS | _COLUMNS)}."
        )
    contents = Contents(Store.open(store, "oct" if method == "signs" else "prints"))
    scans = chosen_scans(contents, where)
    if method in _COLUMNS:
        names = list(_COLUMNS[method])
        matrix = table_of(contents).reindex(index=scans, columns=names).to_numpy(float)
        parts = [None if np.isnan(matrix).all() else da.from_array(matrix)]
    else:
        parts = [_vectors(contents, step, scans) for step in _STEPS[method]]
        pairs = zip(_STEPS[method], parts, strict=True)
        names = [f"{s}_{n}" for s, part in pairs if part is not None for n in range(part.shape[1])]
    if any(part is None for part in parts):
        cure = "extract STORE" if method == "signs" else f"features STORE --method {method}"
        raise FsdistError(f"None of these scans has the features of {method}. Run `fsdist {cure}`.")
    coords = {"scan": ("scan", as_array(scans), attributes("scan")), "feature": names}
    return xr.DataArray(da.concatenate(parts, axis=1), coords, ("scan", "feature"), method)


def _vectors(contents: Contents, step: str, scans: pd.Index) -> da.Array | None:
    places = places_of(contents, step, scans)
    first = next(filter(None, places), None)
    if first is None:
        return None
    shape = first.places["vector"][2]
    load = partial(stacked, contents.store, places, "vector", shape, np.float32("nan"))
    return lazy_rows(load, (len(scans), *shape), np.float32)
