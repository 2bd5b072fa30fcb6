"""Which files are read, by the ends of their names."""

from fsdist.profile.layout import FileLayout

TIFFS = frozenset({".tif", ".tiff"})
IMAGES = TIFFS | {".bmp", ".png", ".jpg", ".jpeg", ".pgm"}
PRINTS = IMAGES | {".wsq"}
ZARR = ".zarr"
ZARR_MARKERS = frozenset({"zarr.json", ".zarray", ".zgroup"})

_FORMATS = {
    ".npy": "npy",
    ".npz": "npz",
    ".raw": "raw",
    ".mat": "matlab",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".hdf": "hdf5",
    ".dcm": "dicom",
    ".dicom": "dicom",
    ".tif": "tiff",
    ".tiff": "tiff",
}


def volume_formats(layout: FileLayout) -> dict[str, str]:
    """Map the suffix of each kind of file that holds a whole volume to its format."""
    if not layout.raw:
        return _FORMATS
    # Without a profile that describes raw files, these are more likely a scanner's side files.
    raw = [layout.raw.suffix] if layout.raw.suffix else [".bin", ".dat", ".img"]
    return _FORMATS | dict.fromkeys(raw, "raw")


def split_suffix(name: str) -> tuple[str, str]:
    """Split a file's name into its stem and its suffix in lower case.

    Hidden files, such as the `._1.bmp` that macOS leaves, have no suffix that we read.
    """
    stem, dot, suffix = name.rpartition(".")
    if not dot or name[0] == ".":
        return name, ""
    return stem, "." + suffix.lower()
