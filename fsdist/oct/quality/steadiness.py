"""The evidence of motion: along z, and sideways."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Map, Mask, lean_kernel, step
from fsdist.oct.filters import median, row_medians
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.surfaces import Layers
from fsdist.oct.motion.along_z import Motion, bridged, find_motion, without_parabola
from fsdist.oct.motion.rows import split_rows
from fsdist.oct.motion.sideways import find_sideways
from fsdist.oct.quality.traces import VALLEY_UM, Traces
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import VoxelSize

_OTHER_SHAPE_UM = 8  # on average; a fit to the glass is good to a voxel
_STRAY_STEP_UM = 100  # from the mean step between two bands; ridges stay within it
_LEAST_WIDTH = 0.3  # of the widest band of skin
_COLUMN_UM = 60  # finer columns tell no more of a B-scan's place


class Steadiness(NamedTuple):
    evidence: dict[str, float | np.ndarray]
    moved_um: Map  # g(y) for each band
    jumps_um: Map  # for each B-scan


def measure_steadiness(layers: Layers, traces: Traces, blank: Mask, voxel: VoxelSize) -> Steadiness:
    """Follow the B-scans that are not blank, on the skin that is near any glass."""
    outer, glass = layers.outer_depth, layers.candidates.glass
    # Away from a glass, the finger's own curves would pass for motion.
    near = np.where(outer - glass > VALLEY_UM / voxel.z, np.float32(np.nan), outer)
    on_glass = glass == glass
    shape = np.where(on_glass, glass, layers.outer_surface) + 0 * near
    widths = (shape == shape).sum(axis=1)
    wide = widths > _LEAST_WIDTH * widths.max(initial=0)
    if on_glass.any():
        wide &= _is_the_glass(glass, voxel.z)
    followed = wide.repeat(SIDE) & ~blank

    joined = max(1, min(int(_COLUMN_UM / (SIDE * voxel.x)), outer.shape[1]))
    maps = np.empty((len(blank), 3, outer.shape[1] // joined), np.float32)
    _gather(traces.cues, shape, followed, voxel.z, joined, maps)
    course = np.empty(len(outer), np.float32)
    _add_up_steps(np.where(on_glass, shape, near), wide, _STRAY_STEP_UM / voxel.z, course)

    rows = split_rows(maps)
    motion = find_motion((course.repeat(SIDE) + traces.offset) * voxel.z, rows, voxel.y)
    sideways = find_sideways(rows, voxel.y, joined * SIDE * voxel.x)
    whole, quick, curves = _in_the_worst_tile(motion, voxel.y)
    along_y, moved = curves.reshape(2, -1, SIDE) @ np.full(SIDE, 1 / SIDE, np.float32)
    evidence: dict[str, float | np.ndarray] = {
        "motion_um": whole,
        "tremor_um": quick,
        "slip_um": float(sideways.jumps.max()) if sideways.continuity >= 0 else np.nan,
        "slide_um": sideways.slide_um,
        "continuity": sideways.continuity,
        "motion": along_y,
    }
    return Steadiness(evidence, np.where(moved == moved, moved, 0), sideways.jumps)


def _is_the_glass(glass: Map, voxel_z_um: float) -> Mask:
    """A glass has one shape along x. In a band where it has another, the skin was taken for it."""
    shapes = glass - glass.mean(axis=1, keepdims=True)
    off = np.abs(shapes - row_medians(shapes.T)).mean(axis=1)
    return ~(off > max(_OTHER_SHAPE_UM / voxel_z_um, 3 * median(off)))


def _in_the_worst_tile(motion: Motion, voxel_y_um: float) -> tuple[float, float, Map]:
    """Return the root mean squares of all motion and of its quick part, in the worst 4 mm.

    A whole finger is no parabola, so each tile has its own. Also returns two curves: what moves
    whole B-scans, without those parabolas, and the quick part.
    """
    curves = np.array([motion.with_ridges, motion.quick])
    rows = np.flatnonzero(motion.moved == motion.moved)
    if not len(rows):
        return np.nan, np.nan, curves
    spans, whole, quick = bridged(np.array(motion[:3]), rows), 0.0, 0.0
    for tile in tile_slices(spans.shape[1], voxel_y_um / SIDE):
        curves[0, rows[0] :][tile], moved = without_parabola(spans[:2, tile])
        whole = max(whole, float(moved @ moved) / len(moved))
        quick = max(quick, float(spans[2, tile] @ spans[2, tile]) / len(moved))
    return float(max(whole, quick)) ** 0.5, float(quick) ** 0.5, curves


@lean_kernel
def _gather(cues: Map, shape: Map, followed: Mask, voxel_um: float, joined: int, out: Map) -> None:
    """Average columns that are joined, with the depth as a relief in µm above `shape`."""
    for y in range(len(out)):
        for cue in range(out.shape[1]):
            relief = np.float32(cue == 0)
            scale = np.float32((voxel_um if cue == 0 else 1) / joined if followed[y] else np.nan)
            if joined == 1:
                for x in range(out.shape[2]):
                    out[y, cue, x] = (cues[y, cue, x] - relief * shape[y // SIDE, x]) * scale
                continue
            for x in range(out.shape[2]):
                total = np.float32(0)
                for at in range(joined * x, joined * x + joined):
                    total += cues[y, cue, at] - relief * shape[y // SIDE, at]
                out[y, cue, x] = total * scale


@lean_kernel
def _add_up_steps(depth: Map, wide: Mask, stray: float, course: Map) -> None:
    """Add up the mean steps between the wide bands, which a changing outline does not bias."""
    last, total = -1, 0.0
    for y in range(len(depth)):
        if wide[y] and last >= 0:
            mean = _mean_step(depth[last], depth[y], 0.0, np.inf)
            mean = _mean_step(depth[last], depth[y], mean, 3 * stray)
            total += _mean_step(depth[last], depth[y], mean, stray)
        course[y], last = (total, y) if wide[y] else (np.nan, last)


@step
def _mean_step(before: Map, after: Map, expected: float, reach: float) -> float:
    total = count = np.float32(0)
    for x in range(len(before)):
        off = after[x] - before[x] - np.float32(expected)
        total += off if abs(off) <= reach else np.float32(0)
        count += np.float32(abs(off) <= reach)
    return expected + float(total / count) if count else expected
