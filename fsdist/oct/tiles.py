"""The 4x4 mm tiles for which the paper's network and constants are made."""

import math
from functools import lru_cache
from itertools import pairwise

from fsdist.oct.layers.ascans import SIDE

TILE_UM = 4000
_SPARE_UM = 1000  # so little more than a whole number of tiles is shared out among them


@lru_cache
def tile_slices(count: int, voxel_um: float) -> tuple[slice, ...]:
    """Cut `count` columns into equal parts of 4 mm or somewhat less."""
    tiles = min(max(1, math.ceil((count * SIDE * voxel_um - _SPARE_UM) / TILE_UM)), max(count, 1))
    return tuple(slice(*ends) for ends in pairwise(k * count // tiles for k in range(tiles + 1)))
