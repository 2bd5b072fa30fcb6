"""Stored volumes and prints."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from fsdist.arrays.lazy import lazy_rows, padded
from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location
from fsdist.names import spellings
from fsdist.runtime.reading import read_each, read_rows
from fsdist.store.arrays.scans import Scan, stored_scans
from fsdist.store.arrays.shards import Shard
from fsdist.store.arrays.volumes import slab_rows
from fsdist.store.folder import Store
from fsdist.store.scanners import SCANNER_FILE
from fsdist.store.views.contents import INGEST, REMOVALS, Contents
from fsdist.store.views.table import as_array
from fsdist.variables import attributes

_UM_AN_INCH = 25_400
_STORES_AT_ONCE = 4  # as many as an analyst compares
_WHITE = np.uint8(255)


def open_volume(store: Location, scan: str) -> xr.DataArray:
    """Return a stored volume as a lazy array. Each slab is checked as it is read.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes.
    scan : str
        The volume's name.

    Returns
    -------
    DataArray
        With axes (y, x, z), backed by dask. The coordinates are in µm, or in voxels if the store
        has no profile for it.

    Examples
    --------
    >>> np.save("finger.npy", np.ones((6, 5, 4), np.uint8))
    >>> _ = fsdist.ingest_oct("finger.npy", "store", scanner="zjut-eifd")
    >>> volume = fsdist.open_volume("store", "finger")
    >>> int(volume.sel(y=slice(0, 10)).sum())
    40
    """
    return volume_in(Store.open(store, "oct"), scan)


def open_prints(store: Location, where: str | None = None) -> xr.DataArray:
    """Return stored prints as one lazy array. Each print is checked as it is read.

    Parameters
    ----------
    store : path or URL
        A store of prints.
    where : str, optional
        An SQL condition that chooses the prints. Inputs that could not be read are left out.

    Returns
    -------
    DataArray
        With axes (scan, y, x), backed by dask, and padded with white to the largest print. `rows`,
        `columns` and `ppi` give each print's own size. `y` and `x` are in µm if all have one
        resolution, and else in pixels.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", ppi=500)
    >>> fsdist.open_prints("store", "label = 'live'").dims
    ('scan', 'y', 'x')
    """
    contents = Contents(Store.open(store, "prints"))
    rows = contents.readable
    rows = rows[rows.index.isin(chosen_scans(contents, where))] if where is not None else rows
    scans = list(stored_scans(rows))
    sizes = np.array([scan.shape for scan in scans], int).reshape(-1, 2)
    shape = tuple(map(int, sizes.max(axis=0, initial=0)))
    pixels = lazy_rows(
        partial(_prints, contents.store, scans, shape), (len(scans), *shape), "uint8"
    )
    ppi = rows["_ppi"].to_numpy(float)
    pitch = _UM_AN_INCH / ppi[0] if len(ppi) and (ppi == ppi[0]).all() else None
    coords = {
        "scan": ("scan", as_array(rows.index), attributes("scan")),
        "ppi": ("scan", ppi, attributes("ppi")),
        "rows": ("scan", sizes[:, 0]),
        "columns": ("scan", sizes[:, 1]),
        **{axis: _axis(axis, size, pitch, "pixel") for axis, size in zip("yx", shape, strict=True)},
    }
    return xr.DataArray(pixels, coords, ("scan", "y", "x"), "pixels")


def chosen_scans(contents: Contents, where: str | None) -> pd.Index:
    if where is None:
        return contents.ingested.index
    from fsdist.store.views.selection import matching

    return matching(contents, where)


def volume_in(store: Store, name: str) -> xr.DataArray:
    from fsdist.profile.scanner import PAPER_SHAPE, scanner_for

    # Looking costs a few listings, where reading the catalog would cost more than the volume.
    state = (*store.keys(f"records/{INGEST}"), *store.keys(f"records/{REMOVALS}"))
    contents, scans = _catalog(store, state, store.read_if_there(SCANNER_FILE))
    scan = next(filter(None, map(scans.get, spellings(name))), None)
    if scan is None:
        errors = contents.ingested["_error"].reindex(spellings(name)).dropna()
        if len(errors):
            raise ScanError(f"{name} could not be ingested: {errors.iloc[0]}")
        raise FsdistError(f"{store.url} has no scan {name}.")
    rows = scan.place.chunk_rows if isinstance(scan.place, Shard) else _source_rows(scan)
    voxels = lazy_rows(partial(read_rows, store, scan), scan.shape, scan.dtype, rows)
    sizes = None
    if contents.scanner or scan.shape == PAPER_SHAPE:
        sizes = scanner_for(scan.shape, contents.scanner).voxel_um.sizes
    described = {"scan": scan.scan} | ({"voxel_um": list(sizes)} if sizes else {})
    return xr.DataArray(voxels, _axes(scan.shape, sizes), ("y", "x", "z"), "voxels", described)


@lru_cache(_STORES_AT_ONCE)
def _catalog(store: Store, *_state: object) -> tuple[Contents, dict[str, Scan]]:
    contents = Contents(store)
    return contents, {scan.scan: scan for scan in stored_scans(contents.readable)}


@lru_cache(_STORES_AT_ONCE)
def _axes(shape: tuple[int, ...], sizes: tuple[float, ...] | None) -> xr.Coordinates:
    axes = zip("yxz", shape, sizes or [None] * 3, strict=True)
    return xr.Coordinates({axis: _axis(axis, size, pitch, "voxel") for axis, size, pitch in axes})


def _source_rows(scan: Scan) -> int:
    """A file that must be decoded from its start is one chunk, or each would decode it again."""
    from fsdist.runtime.sources import SourceReader

    return slab_rows(scan.shape, scan.dtype) if SourceReader(scan).seeks() else scan.shape[0]


def _axis(name: str, size: int, pitch_um: float | None, element: str) -> xr.Variable:
    places = np.arange(size) * (pitch_um or 1)
    return xr.Variable(name, places, {"units": "µm" if pitch_um else element})


def _prints(store: Store, scans: list[Scan], shape: tuple[int, ...], rows: range) -> np.ndarray:
    readings = read_each(store, scans[rows.start : rows.stop])
    return padded([pixels for each in readings for _, pixels in each.slabs], shape, _WHITE)
