"""One volume, or what its layers give, as OME-TIFF or OME-Zarr for napari, Fiji and PyTorch.

A volume's planes are its B-scans, with depth running down: OME's Z, Y and X are our y, z and x.
"""

import json
from pathlib import Path

import numpy as np
import tifffile
import xarray as xr
from fsspec import AbstractFileSystem

from fsdist.analysis.exports.destination import require_replaceable, staged
from fsdist.arrays.layers import open_layers
from fsdist.arrays.scans import open_volume
from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute
from fsdist.store.folder import Store

_ARRAYS = ("voxels", "flattened", "tissue", "outer_depth", "inner_depth", "skin_mask")
_CREATOR = "fsdist"
_PLAIN_TIFF_BYTES = 2**32 - 2**25  # what 32-bit offsets reach, less room for the headers


def export_volume(store: Location, scan: str, file: Location, *, array: str = "voxels") -> None:
    """Write one volume, with its voxel size, to a file that opens without fsdist.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes.
    scan : str
        The volume's name.
    file : path or URL
        It ends in .tif or .tiff for OME-TIFF, or in .zarr for OME-Zarr. It may replace an earlier
        export.
    array : str
        `voxels`, or any variable of `open_layers`.

    Examples
    --------
    >>> np.save("finger.npy", np.ones((6, 5, 4), np.uint8))
    >>> _ = fsdist.ingest_oct("finger.npy", "store", scanner="zjut-eifd")
    >>> fsdist.export_volume("store", "finger", "finger.ome.tif")
    """
    url = absolute(file)
    as_zarr = url.lower().endswith(".zarr")
    if not (as_zarr or url.lower().endswith((".tif", ".tiff"))):
        raise FsdistError(f"{file} must end in .ome.tif or .ome.zarr.")
    if array not in _ARRAYS:
        raise FsdistError(f"There is no array {array}. Choose from: {', '.join(_ARRAYS)}.")
    require_replaceable(Store.open(store), url, _is_our_zarr if as_zarr else _is_our_tiff, as_zarr)
    found = open_volume(store, scan) if array == "voxels" else open_layers(store, scan)
    values = found if isinstance(found, xr.DataArray) else found[array]
    values = values.astype(np.uint8) if values.dtype == bool else values
    y, x, z = found.attrs.get("voxel_um", [None] * 3)
    sizes = {"z": y, "y": z, "x": x} if values.ndim == 3 else {"y": y, "x": x}
    with staged(url) as path:
        (_write_zarr if as_zarr else _write_tiff)(values.transpose("y", ..., "x"), sizes, path)


def _blocks(values: xr.DataArray) -> list[slice]:
    ends = np.cumsum((values.chunks or [values.shape[:1]])[0]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _read(values: xr.DataArray, block: slice) -> np.ndarray:
    return values[block].compute(scheduler="synchronous").to_numpy()


def _write_tiff(values: xr.DataArray, sizes: dict[str, float | None], path: Path) -> None:
    metadata = {f"PhysicalSize{axis.upper()}": size for axis, size in sizes.items() if size}
    planes = (plane for block in _blocks(values) for plane in _read(values, block))
    tifffile.imwrite(
        path,
        planes if values.ndim == 3 else values.to_numpy(),
        shape=values.shape,
        dtype=values.dtype,
        ome=True,
        bigtiff=values.nbytes > _PLAIN_TIFF_BYTES,
        photometric="minisblack",
        software=_CREATOR,
        metadata={"axes": "".join(sizes).upper(), **metadata},
    )


def _is_our_tiff(fs: AbstractFileSystem, path: str) -> bool:
    with fs.open(path, "rb") as file, tifffile.TiffFile(file) as tiff:
        return tiff.pages.first.software == _CREATOR


def _write_zarr(values: xr.DataArray, sizes: dict[str, float | None], path: Path) -> None:
    import zarr

    scale = {"type": "scale", "scale": [size or 1 for size in sizes.values()]}
    image = {
        "version": "0.4",
        "axes": [
            {"name": axis, "type": "space"} | ({"unit": "micrometer"} if size else {})
            for axis, size in sizes.items()
        ],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }
    group = zarr.create_group(
        path, zarr_format=2, attributes={"multiscales": [image], "creator": _CREATOR}
    )
    target = group.create_array(
        "0",
        shape=values.shape,
        dtype=values.dtype,
        chunks=(*[1] * (values.ndim - 2), *values.shape[-2:]),
        chunk_key_encoding={"name": "v2", "separator": "/"},
        config={"write_empty_chunks": True},  # or a blank B-scan could not be told from a lost one
    )
    for block in _blocks(values):
        target[block] = _read(values, block)


def _is_our_zarr(fs: AbstractFileSystem, path: str) -> bool:
    """One to which napari has added labels is the user's."""
    names = {entry.rpartition("/")[2] for entry in fs.ls(path, detail=False)}
    is_ours = json.loads(fs.cat_file(f"{path}/.zattrs"))["creator"] == _CREATOR
    return is_ours and names <= {"0", ".zattrs", ".zgroup", ".DS_Store"}
