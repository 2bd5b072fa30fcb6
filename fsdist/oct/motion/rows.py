"""Each B-scan's cues, parted into their mean and their pattern along x."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Map, lean_kernel


class Rows(NamedTuple):
    patterns: Map  # (B-scan, cue, column), 0 off the skin
    skin: Map  # (B-scan, column): 1 or 0
    means: Map  # (B-scan, cue), NaN without skin


def split_rows(maps: Map) -> Rows:
    """Take maps with axes (B-scan, cue, column). The first cue is NaN wherever any is."""
    count, cues, columns = maps.shape
    rows = Rows(*(np.empty(shape, "f4") for shape in (maps.shape, (count, columns), (count, cues))))
    _split(maps, *rows)
    return rows


@lean_kernel
def _split(maps: Map, patterns: Map, skin: Map, means: Map) -> None:
    nothing = np.float32(0)
    for y in range(len(maps)):
        width = nothing
        for x in range(maps.shape[2]):
            skin[y, x] = maps[y, 0, x] == maps[y, 0, x]
            width += skin[y, x]
        for cue in range(maps.shape[1]):
            total = nothing
            for x in range(maps.shape[2]):
                total += maps[y, cue, x] if skin[y, x] else nothing
            mean = means[y, cue] = total / width
            for x in range(maps.shape[2]):
                patterns[y, cue, x] = maps[y, cue, x] - mean if skin[y, x] else nothing
