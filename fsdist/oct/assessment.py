"""A volume to its layers, scores and verdict."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fsdist.locations import Location
from fsdist.measure import Measure, joined
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates, find_candidates
from fsdist.oct.layers.intensity import readable
from fsdist.oct.layers.surfaces import VERSION, fit_layers
from fsdist.oct.quality.evidence import METHOD_VERSION, score_layers
from fsdist.oct.quality.traces import Traces, trace_bscans
from fsdist.oct.quality.verdict import judge
from fsdist.oct.slabs import checked
from fsdist.profile.scanner import Scanner
from fsdist.variables import VARIABLES, attributes, screening

if TYPE_CHECKING:
    import xarray as xr


class _Slab(NamedTuple):
    candidates: Candidates
    traces: Traces


def _read(slab: np.ndarray, scanner: Scanner) -> _Slab:
    found = find_candidates(slab, scanner)
    return _Slab(found, trace_bscans(readable(slab), found, found.scale[:, ::2], scanner))


def _judged(parts: list[_Slab], scanner: Scanner) -> dict[str, Any]:
    candidates, traces = joined(parts)
    values = score_layers(fit_layers(candidates, scanner), traces, scanner)
    verdict = judge(values, scanner.thresholds)
    return {name: np.asarray(value).item() for name, value in verdict.items()} | values


SCREEN = Measure(
    "screen",
    version={"method": METHOD_VERSION, "layers": VERSION},
    kind="oct",
    variables=screening.VARIABLES,
    per_slab=_read,
    finish=_judged,
)


def assess(volume: ArrayLike, scanner: Scanner | Location | None = None) -> "xr.Dataset":
    """Find the skin's layers in an OCT volume, score it, and give a verdict.

    Parameters
    ----------
    volume : array
        Voxels with axes (y, x, z), of any real type, in decibels, amplitude or power.
    scanner : str, path or Scanner, optional
        A built-in name, the path of a profile, or a profile. Only volumes of 200x200x512 have a
        default.

    Returns
    -------
    xarray.Dataset
        What `screen` stores: the verdict, its evidence, and maps with one value for each column
        of 3x3 A-scans. `outer_depth` and `inner_depth` are NaN where that layer is not there.

    Examples
    --------
    >>> volume, truth = fsdist.simulate_volume(0)
    >>> found = fsdist.assess(volume)
    >>> found.outer_depth.shape, found.accepted.item()
    ((66, 66), True)
    """
    voxels, profile = checked(volume, scanner)
    return as_dataset(SCREEN(voxels, scanner=profile))


def as_dataset(values: Mapping[str, Any]) -> "xr.Dataset":
    """Label one scan's results. `y` and `x` are the centre voxels of the columns."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    return _blank(tuple((name, each.shape) for name, each in arrays.items())).copy(data=arrays)


@lru_cache(maxsize=16)
def _blank(shapes: tuple[tuple[str, tuple[int, ...]], ...]) -> "xr.Dataset":
    """Xarray fills a copy of a dataset far faster than it builds one."""
    import xarray as xr  # jobs do without it, and start sooner

    blank = xr.Dataset(
        {
            name: (VARIABLES[name].dims, np.broadcast_to(0, shape), attributes(name))
            for name, shape in shapes
        }
    )
    about = {"description": "The centre of a 3x3 column", "units": "voxel"}
    return blank.assign_coords(
        {
            dim: (dim, np.arange(count) * SIDE + SIDE // 2, {"long_name": dim, **about})
            for dim, count in blank.sizes.items()
            if dim in ("y", "x")
        }
    )
