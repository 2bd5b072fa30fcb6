"""The sizes of things in skin and scanner, and the same in a given scanner's voxels."""

from functools import lru_cache
from typing import NamedTuple

from fsdist.oct.layers.ascans import SIDE
from fsdist.profile.scanner import Scanner

ZERO_DELAY_UM = 30  # the scanner's own bright line at z = 0
MIRROR_ZONE_UM = 130  # mirror images gather above this depth, or in the dead zone
LINE_UM = 25  # a sharp reflection
SURFACE_UM = 55  # the half-width of a rough one
VALLEY_UM = 110  # the deepest air gap between the glass and the skin that touches it
THINNEST_SKIN_UM = 80
THICKEST_SKIN_UM = 850
RIDGE_PERIOD_UM = 480
STEEPEST_SLOPE = 1.5  # steeper skin sends next to no light back
_WIDEST_SUM = 6  # thirteen sums of nine grey levels fit in 16 bits


class Lengths(NamedTuple):
    """In voxels along z."""

    zero_delay: int
    mirror_zone: int
    half_line: int
    surface: int
    valley: int
    thinnest: int
    thickest: int
    steepest: int  # from one column to the next
    half_ridge: int  # in columns along x


@lru_cache
def lengths_of(scanner: Scanner) -> Lengths:
    def voxels(um: float, least: int = 1) -> int:
        return min(max(least, round(um / scanner.voxel_um.z)), 30_000)

    return Lengths(
        zero_delay=voxels(ZERO_DELAY_UM),
        mirror_zone=voxels(max(MIRROR_ZONE_UM, scanner.dead_zone_um)),
        half_line=min(voxels((LINE_UM - scanner.voxel_um.z) / 2), _WIDEST_SUM),
        surface=voxels(SURFACE_UM, 3),
        valley=voxels(VALLEY_UM, 4),
        thinnest=voxels(THINNEST_SKIN_UM, 4),
        thickest=voxels(THICKEST_SKIN_UM, 8),
        steepest=voxels(STEEPEST_SLOPE * SIDE * scanner.voxel_um.x),
        half_ridge=max(1, round(RIDGE_PERIOD_UM / 2 / (SIDE * scanner.voxel_um.x))),
    )
