"""The samples of a finger that moved, as they would be had it kept still."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.extraction.sampling import Samples
from fsdist.oct.filters import Map, median, or_zero, quantile, row_means, row_medians
from fsdist.oct.motion.along_z import find_motion
from fsdist.oct.motion.rows import split_rows
from fsdist.oct.motion.sideways import find_sideways
from fsdist.profile.scanner import Scanner

STEADY_UM = 7.5  # root mean square; a real scanner's own jitter reaches 6
_LEAST_SHIFT_UM = 70  # a seventh of a period; smaller jumps leave each ridge joined
_RELIEF_UM = 35  # of usual ridges, to either side
_COLUMN_UM = 64  # finer columns tell no more of a B-scan's place


class Repair(NamedTuple):
    samples: Samples
    along_z_um: Map  # g(y) for each B-scan; NaN where there is no skin
    sideways_um: Map  # how far along x each B-scan's skin had moved
    repaired: bool


def repair_samples(
    samples: Samples, field_um: tuple[float, float], scanner: Scanner, repair: bool
) -> Repair:
    """Level the B-scans, and shift them back along x. Without `repair`, count them as steady."""
    voxel, cell_um = scanner.voxel_um, field_um[1] / samples.outer_depth.shape[1]
    relief = samples.outer_depth * np.float32(voxel.z)
    maps = np.stack([relief, samples.outer_brightness, samples.inner_brightness], axis=1)
    joined = max(1, min(round(_COLUMN_UM / cell_um), maps.shape[2]))
    width = maps.shape[2] // joined * joined
    maps = np.mean([maps[..., first:width:joined] for first in range(joined)], axis=0)

    # At the skin's edge, and where a jump has left the guide behind, depths may be far off.
    middle = row_medians(maps[:, 0])[:, None]
    course = row_means(np.clip(maps[:, 0], middle - _RELIEF_UM, middle + _RELIEF_UM))
    rows = split_rows(maps)
    motion = find_motion(course, rows, voxel.y)
    shaken = repair and np.sqrt(row_means(motion.quick**2)) > STEADY_UM
    ridges = motion.with_ridges - motion.moved if shaken else motion.harmless
    level = (or_zero(course) - or_zero(ridges))[:, None] / np.float32(voxel.z)
    samples = samples._replace(
        outer_depth=samples.outer_depth - level, inner_depth=samples.inner_depth - level
    )

    sideways = find_sideways(rows, voxel.y, joined * cell_um)
    places = np.cumsum(sideways.shifts * (sideways.jumps > _LEAST_SHIFT_UM))
    places -= median(places)
    slipped = repair and quantile(np.abs(places), 1) > _LEAST_SHIFT_UM / 2
    if slipped:
        cells = np.rint(places / cell_um).astype(np.intp)
        samples = Samples._make(
            [*(_shifted(each, cells) for each in samples[:-1]), samples.profiles]
        )
    return Repair(samples, motion.moved, places, bool(shaken or slipped))


def _shifted(image: Map, cells: np.ndarray) -> Map:
    """Move each row back by so many cells. What comes in from beyond the field is unknown."""
    source = np.arange(image.shape[1]) + cells[:, None]
    inside = (source >= 0) & (source < image.shape[1])
    return np.where(inside, np.take_along_axis(image, source * inside, axis=1), np.float32(np.nan))
