"""The most that fsdist reads. Input past these is refused before memory is spent on it."""

from fsdist.errors import ScanError

MIB = 2**20
GIB = 2**30

MAX_INPUTS = 5_000_000
MAX_FOLDER_DEPTH = 200
MAX_ARCHIVE_FILES = 1_000_000  # each worker holds the index, at about 1 kB for a file
MAX_PACKED_TAR_BYTES = 16 * GIB  # each worker unpacks it into scratch space

MAX_AXIS_VOXELS = 32_768
MAX_VOLUME_BYTES = 64 * GIB
MAX_BSCAN_PIXELS = 64_000_000
# For the chunks of an HDF5 or zarr array that must be decoded together.
MAX_PIECE_BYTES = 4 * GIB

MAX_PRINT_PIXELS = 36_000_000
MAX_IMAGE_FILE_BYTES = 512 * MIB

MAX_TABLE_BYTES = 512 * MIB
MAX_TABLE_COLUMNS = 1_000
MAX_SHEET_CELLS = 20_000_000


def check_pixels(rows: int, columns: int, limit: int) -> None:
    if rows * columns > limit:
        raise ScanError(f"{columns}x{rows} pixels is past the limit of {limit:,} for one image.")
    if not rows * columns:
        raise ScanError("the image has no pixels.")


def check_piece(size: int, what: str) -> None:
    if size > MAX_PIECE_BYTES:
        raise ScanError(
            f"{what} takes {size / GIB:.1f} GiB of memory at once, past the limit of "
            f"{MAX_PIECE_BYTES // GIB} GiB. Save the volume as .npy, or in smaller chunks."
        )
