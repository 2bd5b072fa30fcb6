"""One scan of an unknown scanner, to the layout and the facts under which it shows a finger."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fsdist.locations import Location
from fsdist.oct.surveying.orientation import layering
from fsdist.oct.surveying.sizes import first_guess
from fsdist.oct.surveying.survey import Survey, survey
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import (
    PAPER_SHAPE,
    Scanner,
    load_scanner,
    scanner_for,
    states_voxel_size,
)
from fsdist.readers.volumes import Volume, with_grey_reversed
from fsdist.readers.volumes.planes import ARRAY_AXES
from fsdist.readers.volumes.samples import Candidate, spread_sample

_RUN_BSCANS = 256  # a few ridges on any scanner
_RUN_BYTES = 96 * 2**20
_LEAST_BSCANS = 6
_LEAST_ASCANS = 50
_EVEN_SHARE, _CLEAR_SHARE = 0.4, 0.6  # of the layering; noise has under 0.3, and depth about 0.85


class Look(NamedTuple):
    """`shape` and `header_um` are along the axes of `layout`, which is what was found."""

    scan: str
    format: str
    shape: tuple[int, int, int]
    dtype: np.dtype
    header_um: dict[str, float]
    notes: tuple[str, ...]
    axes: str
    """The order in the file, even where it is the default."""
    layout: FileLayout
    given: Scanner | None
    is_default: bool
    """Whether the survey began with the voxel size that goes with its shape."""
    depth_evidence: float
    survey: Survey
    levels: tuple[float, float]
    bytes_read: int

    @property
    def shows_skin(self) -> bool:
        return self.depth_evidence > 0 and self.survey.skin.is_seen


def look_at(candidate: Candidate, layout: FileLayout, scanner: Scanner | Location | None) -> Look:
    """Look at one scan. The sizes of a given `scanner` go before those of the header."""
    plain = layout.model_copy(update={"flip": (), "invert": False})
    plain = plain if plain.raw else plain.model_copy(update={"shape": None})
    with candidate.open(plain) as volume:
        shares = layering(spread_sample(volume))
        depth = ARRAY_AXES[shares.argmax()] if shares.max() > _EVEN_SHARE else "z"
        length, width, _ = volume.shape
        # A few B-scans, with y taken for x.
        is_turned = depth != "z" or (width < _LEAST_ASCANS and 2 * width <= length)
        if is_turned:
            plain = _with_depth_along(depth, volume, plain)
        else:
            bscans = _middle_run(volume)
    if is_turned:
        with candidate.open(plain) as volume:
            bscans = _middle_run(volume)
    header_um = dict(volume.planes.voxel_um)
    sizes = first_guess(volume.shape, header_um).sizes
    given = None if scanner is None else load_scanner(scanner, sizes)
    states_size = scanner is not None and states_voxel_size(scanner)
    stated_um = given.voxel_um.model_dump() if given and states_size else header_um
    is_default = not stated_um and volume.shape == PAPER_SHAPE
    within = (given and given.intensity_range) or True
    found = survey(
        bscans,
        scanner_for(PAPER_SHAPE, None).voxel_um.model_dump() if is_default else stated_um,
        partial(with_grey_reversed, within=within),
        given.cover_glass if given else None,
    )
    flip = {*layout.flip} - {"z"} | ({"z"} if found.evidence["flip"] > 0 else set())
    keys: dict[str, Any] = {"flip": sorted(flip), "invert": found.evidence["invert"] > 0}
    keys["shape"] = layout.shape and (layout.shape if candidate.is_bscan else volume.shape)
    finite = bscans[:: 1 + len(bscans) // 8]
    finite = finite[np.isfinite(finite)]
    return Look(
        candidate.input.scan,
        candidate.kind(layout),
        volume.shape,
        volume.dtype,
        header_um,
        volume.notes,
        volume.planes.order or volume.planes.axes,
        FileLayout(**plain.model_dump() | keys),
        given,
        is_default,
        float(shares.max() - _EVEN_SHARE) / (_CLEAR_SHARE - _EVEN_SHARE),
        found,
        (float(finite.min()), float(finite.max())) if finite.size else (np.nan, np.nan),
        bscans.nbytes if volume.seeks else volume.planes.nbytes,
    )


def _with_depth_along(depth: str, volume: Volume, layout: FileLayout) -> FileLayout:
    """Rename the axes. Skin looks alike along y and x, so y is the one that a scanner would take.

    That is the far shorter one, or else the one that changes more slowly through the file.
    """
    planes = volume.planes
    lengths = dict(zip(ARRAY_AXES, volume.shape, strict=True))
    slow, fast = (axis for axis in planes.axes if axis != depth)
    if 2 * lengths[fast] <= lengths[slow]:
        slow, fast = fast, slow
    renamed = str.maketrans(slow + fast + depth, ARRAY_AXES)
    shape = layout.shape and (lengths[slow], lengths[fast], lengths[depth])
    axes = (planes.order or planes.axes).translate(renamed)
    return layout.model_copy(update={"axes": axes, "shape": shape})


def _middle_run(volume: Volume) -> np.ndarray:
    length = volume.shape[0]
    affordable = max(_LEAST_BSCANS, _RUN_BYTES * length // volume.planes.nbytes)
    count = min(length, _RUN_BSCANS, affordable)
    start = (length - count) // 2
    return next(volume.slabs(count, start, start + count))
