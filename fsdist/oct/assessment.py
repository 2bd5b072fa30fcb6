"""One volume in memory to its layers, scores and verdict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from fsdist.locations import Location
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.surfaces import fit_layers
from fsdist.oct.quality.evidence import score_layers
from fsdist.oct.quality.verdict import judge
from fsdist.oct.slabs import checked, volume_candidates
from fsdist.profile.scanner import Scanner
from fsdist.variables import attributes
from fsdist.variables.screening import MAP_DIMS


def assess(volume: ArrayLike, scanner: Scanner | Location | None = None) -> xr.Dataset:
    """Find the skin's layers in a volume with axes (y, x, z), score it, and give a verdict.

    `scanner` is a built-in name, the path of a profile, or a profile. Only the paper's
    200x200x512 volumes have a default.
    """
    voxels, profile = checked(volume, scanner)
    values = score_layers(fit_layers(volume_candidates(voxels, profile), profile), profile)
    return as_dataset({**judge(values, profile.thresholds), **values})


def as_dataset(values: Mapping[str, Any]) -> xr.Dataset:
    """Label one scan's results. `y` and `x` are the centre voxels of the columns."""
    variables = {
        name: xr.Variable(
            MAP_DIMS.get(name, ()), np.asarray(value), attributes(name), fastpath=True
        )
        for name, value in values.items()
    }
    sizes = {dim: size for each in variables.values() for dim, size in each.sizes.items()}
    centres = {
        dim: (dim, np.arange(sizes[dim]) * SIDE + SIDE // 2, _centre_attributes(dim))
        for dim in "yx"
        if dim in sizes
    }
    return xr.Dataset(variables, centres)


def _centre_attributes(dim: str) -> dict[str, str]:
    return {"long_name": dim, "description": "The centre of a 3x3 column", "units": "voxel"}
