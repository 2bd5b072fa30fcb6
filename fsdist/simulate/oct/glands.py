"""Sweat glands: ducts that coil from the inner layer up to the crest of a ridge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.profile.scanner import VoxelSize
from fsdist.simulate.oct.patterns import Map
from fsdist.simulate.oct.traits import Traits

DUCT_RADIUS_UM = 48
SPACING_UM = 260
_REACH_UM = 110  # a duct with its coil and its lean
_STEPS = 48


class Glands(NamedTuple):
    centres: NDArray[np.intp]  # (gland, 2): y and x in voxels
    paths: Map  # (gland, step, 2): y and x in voxels, from the outer layer to the inner
    level_db: Map
    nearest: NDArray[np.int16]  # for each A-scan, the gland that it may meet, or -1


def place_glands(
    rng: np.random.Generator, crests: NDArray[np.bool_], voxel: VoxelSize, traits: Traits
) -> Glands:
    size = np.array([voxel.y, voxel.x])
    wanted = round(traits.glands_per_mm2 * crests.size * size.prod() / 1e6)
    centres = _spread(rng, crests, min(wanted, np.iinfo(np.int16).max), SPACING_UM / size)
    count = len(centres)

    down = np.linspace(-0.5, 0.5, _STEPS)
    turns = traits.thickness_um / rng.uniform(70, 130, (count, 1))
    coil = rng.uniform(10, 30, (count, 1)) * np.exp(
        2j * np.pi * (turns * down + rng.random((count, 1)))
    )
    lean = rng.uniform(0, 60, (count, 1)) * np.exp(2j * np.pi * rng.random((count, 1))) * down
    offsets = np.stack([(coil + lean).imag, (coil + lean).real], axis=-1) / size

    nearest = np.full(crests.shape, -1, np.int16)
    for index, centre in enumerate(centres):
        nearest[_around(centre, _REACH_UM / size)] = index
    level_db = traits.gland_db * rng.uniform(0.6, 1.2, count)
    paths = centres[:, None] + offsets
    return Glands(centres, paths.astype(np.float32), level_db.astype(np.float32), nearest)


def _spread(
    rng: np.random.Generator, allowed: NDArray[np.bool_], wanted: int, spacing: NDArray[np.float64]
) -> NDArray[np.intp]:
    """Pick up to `wanted` allowed points that keep their distance."""
    free = allowed.copy()
    tries = rng.integers(0, allowed.shape, (12 * wanted, 2))
    picked: list[NDArray[np.intp]] = []
    for point in tries[allowed[tuple(tries.T)]]:
        if len(picked) < wanted and free[point[0], point[1]]:
            picked.append(point)
            free[_around(point, spacing)] = False
    return np.array(picked, np.intp).reshape(-1, 2)


def _around(centre: NDArray[np.intp], reach: NDArray[np.float64]) -> tuple[slice, ...]:
    return tuple(
        slice(max(0, int(at - by)), int(at + by) + 1) for at, by in zip(centre, reach, strict=True)
    )
