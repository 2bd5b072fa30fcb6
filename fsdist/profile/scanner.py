"""Scanner profiles: the built-in ones, and a user's own from TOML."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location, filesystem
from fsdist.profile.documents import read_toml
from fsdist.profile.layout import VOXEL_RANGE_UM, FileLayout
from fsdist.profile.thresholds import Thresholds, on_glass

Micrometres = Annotated[float, Field(ge=VOXEL_RANGE_UM[0], le=VOXEL_RANGE_UM[1])]
Sizes = tuple[float, float, float]
"""A voxel's size in µm along (y, x, z)."""

_SAME_SIZE = 0.02  # headers and profiles round differently


class VoxelSize(BaseModel):
    """The size of a voxel in µm."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    y: Micrometres
    x: Micrometres
    z: Micrometres

    @property
    def sizes(self) -> Sizes:
        return self.y, self.x, self.z


class Scanner(FileLayout):
    """The physical facts of an OCT scanner."""

    voxel_um: VoxelSize
    cover_glass: bool
    dead_zone_um: float = Field(default=0, ge=0, allow_inf_nan=False)
    intensity_range: tuple[float, float] | None = None
    thresholds: Thresholds = Field(default=Thresholds(), validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _inverts_within_its_range(cls, keys: Any) -> Any:
        """The range is in the files' values, and must hold for the inverted ones too."""
        if isinstance(keys, dict) and keys.get("invert") and keys.get("intensity_range"):
            return keys | {"invert": keys["intensity_range"]}
        return keys

    @field_validator("intensity_range")
    @classmethod
    def _rises(cls, levels: tuple[float, float] | None) -> tuple[float, float] | None:
        if levels and not -math.inf < levels[0] < levels[1] < math.inf:
            raise ValueError("give the least value and then a greater one")
        return levels

    @field_validator("thresholds")
    @classmethod
    def _resolvable(cls, thresholds: Thresholds, facts: ValidationInfo) -> Thresholds:
        if facts.data.get("cover_glass") and "voxel_um" in facts.data:
            return on_glass(thresholds, facts.data["voxel_um"].z)
        return thresholds


PAPER_SHAPE = (200, 200, 512)
_PAPER_Z_UM = 2500 / 512

BUILT_IN = {
    "oct-finger": Scanner(
        voxel_um=VoxelSize(y=20, x=20, z=_PAPER_Z_UM),
        cover_glass=False,
        dead_zone_um=30 * _PAPER_Z_UM,
    ),
    "zjut-eifd": Scanner(voxel_um=VoxelSize(y=10, x=10, z=9.3), cover_glass=True),
}


def load_scanner(scanner: Scanner | Location, header_um: Sizes | None = None) -> Scanner:
    """Return the profile that a built-in name, a TOML file or a profile object stands for.

    A file may leave the voxel size to the one that the scans' headers state.
    """
    if isinstance(scanner, Scanner):
        return scanner
    if built_in := BUILT_IN.get(str(scanner).lower()):
        return built_in
    fs, path = filesystem(scanner)
    if not fs.isfile(path):
        raise FsdistError(
            f"{scanner} is neither a built-in scanner ({', '.join(BUILT_IN)}) nor a profile file."
        )
    return read_toml(scanner, Scanner, header_um and {"voxel_um": _by_axis(header_um)})


def load_layout(scanner: Scanner | Location) -> FileLayout:
    """Return how a profile reads files, which must be known before any header is."""
    whole = load_scanner(scanner, header_um=BUILT_IN["oct-finger"].voxel_um.sizes)
    return FileLayout(**whole.model_dump(include=set(FileLayout.model_fields)))


def states_voxel_size(scanner: Scanner | Location) -> bool:
    """Tell whether a profile has a voxel size of its own, and does not take a header's."""
    return load_scanner(scanner, (1, 1, 1)).voxel_um == load_scanner(scanner, (2, 2, 2)).voxel_um


def scanner_from_header(header_um: Sizes) -> Scanner:
    """Return the profile of scans that came with none, but state their voxel size."""
    known = (one for one in BUILT_IN.values() if not contradiction(one, header_um))
    return next(known, None) or Scanner(voxel_um=_by_axis(header_um), cover_glass=False)


def contradiction(scanner: Scanner, header_um: Sizes | None) -> str | None:
    """Name both voxel sizes, if a header's differs from the profile's."""
    own = scanner.voxel_um.sizes
    pairs = zip(own, header_um or own, strict=True)
    if header_um is None or all(math.isclose(*pair, rel_tol=_SAME_SIZE) for pair in pairs):
        return None
    header, profile = (" x ".join(f"{size:.4g}" for size in sizes) for sizes in (header_um, own))
    return f"the header gives a voxel of {header} µm along (y, x, z), and the profile {profile} µm"


def _by_axis(sizes: Sizes) -> VoxelSize:
    return VoxelSize(**dict(zip("yxz", sizes, strict=True)))


def scanner_for(shape: tuple[int, ...], scanner: Scanner | Location | None) -> Scanner:
    """Return the profile for a volume. Only the paper's shape has a default."""
    if scanner is not None:
        return load_scanner(scanner)
    if tuple(shape) != PAPER_SHAPE:
        raise ScanError(
            f"the volume is {'x'.join(map(str, shape))}, and only 200x200x512 has a default "
            "scanner. Name a profile with --scanner."
        )
    return BUILT_IN["oct-finger"]
