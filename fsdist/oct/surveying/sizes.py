"""A voxel's size, checked against the finger or guessed from it."""

import math
from collections.abc import Mapping

import numpy as np

from fsdist.profile.layout import VOXEL_RANGE_UM
from fsdist.profile.scanner import VoxelSize

USUAL_PERIOD_UM = 470
THICKNESSES_UM = (100, 1100)  # from the outer layer to the inner, as a scanner measures depth
_USUAL_THICKNESS_UM = 380

# Those of fingerprint scanners. With a scan's shape they give a size within about a factor of 2.
_USUAL_FIELD_UM = {"x": 6000, "z": 3500}
_USUAL_VOXEL_UM = {"x": 12, "z": 6.5}


def first_guess(shape: tuple[int, ...], known_um: Mapping[str, float]) -> VoxelSize:
    """Fill in the sizes that are not known from the shape alone."""
    x, z = (
        math.sqrt(_USUAL_VOXEL_UM[axis] * _USUAL_FIELD_UM[axis] / voxels)
        for axis, voxels in zip("xz", shape[1:], strict=True)
    )
    across = known_um.get("x") or known_um.get("y") or _rounded(x)
    return VoxelSize(**{"y": across, "x": across, "z": _rounded(z), **known_um})


def fitted_to_ridges(voxel: VoxelSize, period_um: float) -> VoxelSize:
    """Scale y and x so that the ridges get the usual period."""
    factor = USUAL_PERIOD_UM / period_um
    return VoxelSize(y=_rounded(voxel.y * factor), x=_rounded(voxel.x * factor), z=voxel.z)


def fitted_to_skin(voxel: VoxelSize, thickness_um: float, first_guess_um: float) -> VoxelSize:
    """Skin varies as much as scanners do, so its thickness and the shape's guess count alike."""
    by_skin = voxel.z * _USUAL_THICKNESS_UM / thickness_um
    return VoxelSize(y=voxel.y, x=voxel.x, z=_rounded(math.sqrt(by_skin * first_guess_um)))


def _rounded(size_um: float) -> float:
    return float(f"{np.clip(size_um, *VOXEL_RANGE_UM):.2g}")
