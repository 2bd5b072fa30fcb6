"""A screened volume's layers at the resolution of its voxels, and the volume flattened."""

import numpy as np
import xarray as xr
from scipy import ndimage

from fsdist.arrays.maps import places_of
from fsdist.arrays.scans import volume_in
from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.measure import BAND
from fsdist.store.folder import Store
from fsdist.store.views.contents import SCREEN, Contents

_ABOVE = 8  # voxels kept over the outer layer, so that all of its bright band shows


def open_layers(store: Location, scan: str) -> xr.Dataset:
    """Return a screened volume's layers for each A-scan, and what follows from them.

    The layers are found in columns of 3x3 A-scans, and interpolated linearly between those.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes.
    scan : str
        The volume's name.

    Returns
    -------
    Dataset
        `outer_depth` and `inner_depth` (y, x) in voxels, NaN where there is none. `skin_mask`
        (y, x). `tissue` (y, x, z): 0 in the air, 1 from the outer layer down, and 2 from the inner
        one. `flattened` (y, x, depth): each A-scan moved so that the outer layer lies at depth 0,
        and zero off the skin. The last two are backed by dask.

    Examples
    --------
    >>> np.save("finger.npy", fsdist.simulate_volume(seed=1)[0])
    >>> _ = fsdist.ingest_oct("finger.npy", "store"), fsdist.screen("store")
    >>> layers = fsdist.open_layers("store", "finger")
    >>> layers["flattened"].sel(depth=slice(0, 100)).mean("depth").shape
    (200, 200)
    """
    contents = Contents(Store.open(store, "oct"))
    volume = volume_in(contents.store, scan)
    (place,) = places_of(contents, SCREEN, contents.ingested.loc[[volume.attrs["scan"]]].index)
    if place is None:
        raise ScanError(f"{scan} has no layers. Run `fsdist screen`, and see `fsdist status`.")
    maps = place.read(contents.store)
    plane = volume.isel(z=0, drop=True)
    outer, inner = (
        xr.DataArray(
            _at_each_ascan(maps[name], plane.shape), plane.coords, attrs={"units": "voxel"}
        )
        for name in ("outer_depth", "inner_depth")
    )
    tops = [each.chunk(y=volume.chunksizes["y"]) for each in (outer, inner)]
    z = xr.DataArray(np.arange(volume.sizes["z"], dtype=np.float32), {"z": volume["z"]})
    flattened = xr.apply_ufunc(
        _flattened,
        volume,
        tops[0],
        input_core_dims=[["z"], []],
        output_core_dims=[["depth"]],
        dask="parallelized",
        output_dtypes=[volume.dtype],
        dask_gufunc_kwargs={"output_sizes": {"depth": len(z)}},
    )
    pitch = volume.attrs.get("voxel_um", [1])[-1]
    depth = xr.Variable("depth", (np.arange(len(z)) - _ABOVE) * pitch, volume["z"].attrs)
    below = [(top.round() <= z).astype(np.uint8) for top in tops]
    variables = {
        "outer_depth": outer,
        "inner_depth": inner,
        "skin_mask": outer.notnull().drop_attrs(deep=False),
        "tissue": (below[0] + below[1]).drop_attrs(deep=False),
        "flattened": flattened.assign_coords(depth=depth),
    }
    return xr.Dataset(variables, attrs=volume.attrs)


def _at_each_ascan(depths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate among the columns that have a value, within the columns that have one."""
    if not depths.size:
        return np.full(shape, np.nan, np.float32)
    known = np.isfinite(depths)

    def enlarged(values: np.ndarray, order: int) -> np.ndarray:
        return ndimage.affine_transform(
            values.astype(np.float32),
            [1 / BAND] * 2,
            offset=-(BAND // 2) / BAND,
            output_shape=shape,
            order=order,
            mode="nearest",
        )

    weights = np.where(enlarged(known, 0), enlarged(known, 1), np.float32("nan"))
    return enlarged(np.where(known, depths, 0), 1) / weights


def _flattened(slab: np.ndarray, outer: np.ndarray) -> np.ndarray:
    length = slab.shape[-1]
    starts = np.nan_to_num(outer.round(), nan=length + _ABOVE).clip(0, length + _ABOVE).astype(int)
    wider = np.pad(slab, [(0, 0), (0, 0), (_ABOVE, length)])
    windows = np.lib.stride_tricks.sliding_window_view(wider, length, axis=-1)
    return windows[(*np.indices(starts.shape, sparse=True), starts)]
