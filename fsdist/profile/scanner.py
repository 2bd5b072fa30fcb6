"""Scanner profiles: the built-in ones, and a user's own from TOML."""

import math
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location, filesystem
from fsdist.profile.documents import read_toml
from fsdist.profile.layout import FileLayout
from fsdist.profile.thresholds import Thresholds, on_glass

# Wide of any OCT scanner, but sizes given in mm or in nm fall outside.
Micrometres = Annotated[float, Field(ge=0.2, le=500)]


class VoxelSize(BaseModel):
    """The size of a voxel in µm."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    y: Micrometres
    x: Micrometres
    z: Micrometres


class Scanner(FileLayout):
    """The physical facts of an OCT scanner."""

    voxel_um: VoxelSize
    cover_glass: bool
    dead_zone_um: float = Field(default=0, ge=0, allow_inf_nan=False)
    intensity_range: tuple[float, float] | None = None
    thresholds: Thresholds = Field(default=Thresholds(), validate_default=True)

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


def load_scanner(scanner: Scanner | Location) -> Scanner:
    """Return the profile that a built-in name, a TOML file or a profile object stands for."""
    if isinstance(scanner, Scanner):
        return scanner
    if built_in := BUILT_IN.get(str(scanner).lower()):
        return built_in
    fs, path = filesystem(scanner)
    if not fs.isfile(path):
        raise FsdistError(
            f"{scanner} is neither a built-in scanner ({', '.join(BUILT_IN)}) nor a profile file."
        )
    return read_toml(scanner, Scanner)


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
