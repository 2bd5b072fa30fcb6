"""The 4x4 mm tiles for which the paper's network and constants are made."""

from itertools import pairwise

from fsdist.oct.ascans import SIDE

TILE_UM = 4000


def tile_slices(count: int, voxel_um: float) -> list[slice]:
    """Cut `count` columns into equal parts, as near to 4 mm as can be."""
    tiles = min(max(1, round(count * SIDE * voxel_um / TILE_UM)), max(count, 1))
    return [slice(*ends) for ends in pairwise(k * count // tiles for k in range(tiles + 1))]
