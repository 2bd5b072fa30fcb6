"""Which files are read, by the ends of their names."""

from fsdist.profile.layout import FileLayout

TIFFS = frozenset({".tif", ".tiff"})
_JPEG_2000 = {".jp2", ".j2k", ".j2c", ".jpf", ".jpx"}
IMAGES = TIFFS | _JPEG_2000 | {".bmp", ".png", ".jpg", ".jpeg", ".pgm"}
PRINTS = IMAGES | {".wsq"}
DICOMS = frozenset({".dcm", ".dicom", ".ima"})
ARCHIVES = frozenset({".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"})
RAW_GUESSES = (".bin", ".dat", ".img")
ZARR = ".zarr"
ZARR_MARKERS = frozenset({"zarr.json", ".zarray", ".zgroup"})

# Each value names a module in `fsdist.readers.volumes.formats`.
_FORMATS = {
    ".npy": "npy",
    ".npz": "npz",
    ".raw": "raw",
    ".mat": "matlab",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".hdf": "hdf5",
    ".nc": "hdf5",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".nrrd": "nrrd",
    **dict.fromkeys(DICOMS, "dicom"),
    **dict.fromkeys(TIFFS, "tiff"),
}
KNOWN = frozenset({*_FORMATS, *PRINTS, *RAW_GUESSES, ZARR})


def volume_formats(layout: FileLayout) -> dict[str, str]:
    """Map the suffix of each kind of file that holds a whole volume to its format."""
    if not layout.raw:
        return _FORMATS
    # Without a profile that describes raw files, these are more likely a scanner's side files.
    raw = [layout.raw.suffix] if layout.raw.suffix else RAW_GUESSES
    return _FORMATS | dict.fromkeys(raw, "raw")


def split_suffix(name: str) -> tuple[str, str]:
    """Split a file's name into its stem and its suffix in lower case.

    Hidden files, such as the `._1.bmp` that macOS leaves, have no suffix that we read.
    """
    stem, dot, suffix = name.rpartition(".")
    if not dot or name[0] == ".":
        return name, ""
    if suffix.lower() in ("gz", "bz2", "xz") and stem.lower().endswith((".nii", ".tar")):
        stem = stem[:-4]
    return stem, name[len(stem) :].lower()


def without_archive_suffix(url: str) -> str:
    """An archive stands for the folder that it would unpack into."""
    folder, slash, name = url.rpartition("/")
    stem, suffix = split_suffix(name)
    return folder + slash + stem if suffix in ARCHIVES else url
