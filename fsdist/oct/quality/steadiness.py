"""The evidence of motion: along z, and sideways."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.extraction.guide import _dome as quadric
from fsdist.oct.filters import Map, or_zero
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.motion.along_z import SHORTEST_UM, Motion, course_of, find_motion, without_parabola
from fsdist.oct.motion.sideways import find_sideways
from fsdist.oct.quality.bscans import Bscans
from fsdist.oct.quality.traces import VALLEY_UM
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import VoxelSize

_LEAST_WIDTH = 0.3  # of the widest band of skin
_COLUMN_UM = 60  # finer columns tell no more of a B-scan's place


class Steadiness(NamedTuple):
    evidence: dict[str, float | np.ndarray]
    moved_um: Map  # g(y) for each band
    jumps_um: Map  # for each B-scan


def measure_steadiness(
    outer: Map, glass: Map, cues: Map, bscans: Bscans, voxel: VoxelSize
) -> Steadiness:
    """Take the maps of the outer layer, and the cues of each B-scan with depths in voxels."""
    # Away from a glass, the finger's own curves would pass for motion.
    near = np.where(outer - glass > VALLEY_UM / voxel.z, np.float32(np.nan), outer)
    widths = (near == near).sum(axis=1)
    near[widths <= _LEAST_WIDTH * widths.max(initial=0)] = np.nan

    maps = cues + 0 * near.repeat(SIDE, axis=0)[:, None]
    maps[:, 0] -= (
        quadric(np.where(glass == glass, glass, near)).astype(np.float32).repeat(SIDE, axis=0)
    )
    maps[:, 0] *= voxel.z
    maps[bscans.blank] = np.nan
    joined = max(1, min(int(_COLUMN_UM / (SIDE * voxel.x)), maps.shape[2]))
    width = maps.shape[2] // joined * joined
    if joined > 1:
        maps = sum(maps[..., first:width:joined] for first in range(joined)) / np.float32(joined)

    course = (
        course_of(np.where(glass == glass, glass + 0 * near, near) * np.float32(voxel.z)).repeat(
            SIDE
        )
        + bscans.offset * voxel.z
    )
    motion = find_motion(course, maps, voxel.y)
    sideways = find_sideways(maps, voxel.y, joined * SIDE * voxel.x)
    whole, quick, along_y = _in_the_worst_tile(motion, voxel.y)
    evidence: dict[str, float | np.ndarray] = {
        "motion_um": whole,
        "tremor_um": quick,
        "slip_um": float(sideways.jumps.max()) if sideways.continuity >= 0 else np.nan,
        "slide_um": sideways.slide_um,
        "continuity": sideways.continuity,
        "motion": along_y.reshape(-1, SIDE).mean(axis=1),
    }
    return Steadiness(
        evidence, or_zero(motion.quick).reshape(-1, SIDE).mean(axis=1), sideways.jumps
    )


def _in_the_worst_tile(motion: Motion, voxel_y_um: float) -> tuple[float, float, Map]:
    """Return the root mean squares of all motion and of its quick part, in the worst 4 mm.

    A whole finger is no parabola, so each tile has its own. The curve has those taken out.
    """
    rows = np.flatnonzero(motion.moved == motion.moved)
    along_y = np.full_like(motion.moved, np.nan)
    if len(rows) * voxel_y_um < SHORTEST_UM:
        return np.nan, np.nan, along_y
    span, sizes = np.arange(rows[0], rows[-1] + 1), []
    curves = np.stack([np.interp(span, rows, each[rows]) for each in motion[:3]])
    for tile in tile_slices(len(span), voxel_y_um / SIDE):
        along_y[span[tile]], moved = without_parabola(curves[:2, tile])
        sizes.append([np.mean(moved**2), np.mean(curves[2, tile] ** 2)])
    whole, quick = np.sqrt(np.max(sizes, axis=0))
    return float(max(whole, quick)), float(quick), along_y
