"""The profile under which one run of B-scans shows a finger."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.filters import median
from fsdist.oct.surveying import sizes
from fsdist.oct.surveying.glass import glass_evidence
from fsdist.oct.surveying.orientation import brightness_evidence, direction_evidence
from fsdist.oct.surveying.periods import Period, ridge_period
from fsdist.oct.surveying.skin import Skin, find_skin, some_bands
from fsdist.profile.scanner import Scanner, VoxelSize

CLEAR = 1.0
"""Evidence of this weight, for or against, leaves no doubt."""

_SIZE_ERRORS = (1 / 1.4, 1.4)  # typical of a guessed z
_SAME_LAYER_UM = 60
_BOTH = (False, True)
_ODDS_FOR_CLEAR = 4  # by which the detector prefers a finger the right way up, at the least


class Survey(NamedTuple):
    """`skin` is the right way up, and holds the voxel size and the glass that were settled on."""

    skin: Skin
    evidence: dict[str, float]
    """The weight for `invert`, for `flip` along z, and for `cover_glass`."""
    period: Period
    guessed: str
    """The axes whose size is a guess."""
    misfits: list[str]
    """What was wrong with the sizes that were stated."""
    is_steady: bool
    """Whether the layers stay as they are if a guessed z is somewhat out."""


def survey(
    bscans: NDArray,
    stated_um: Mapping[str, float],
    inverted: Callable[[NDArray], NDArray],
    cover_glass: bool | None = None,
) -> Survey:
    """Survey B-scans whose last axis is depth, in either direction and polarity.

    A `cover_glass` that is given stays unless the evidence against it is clear.
    """
    invert = -brightness_evidence(some_bands(bscans))
    bscans = inverted(bscans) if invert > 0 else bscans
    bands = some_bands(bscans)
    # A stated size may be far out, so the shape's guess gets its chance too.
    voxels = [sizes.first_guess(bands.shape, known) for known in (stated_um, {})]
    down, up = (
        max(find_skin(way, _scanner(voxel, on)).odds for voxel in set(voxels) for on in _BOTH)
        for way in (bands, bands[..., ::-1])
    )
    flip = (up - down) / _ODDS_FOR_CLEAR - direction_evidence(bands)
    if flip > 0:
        bscans, bands = bscans[..., ::-1], bands[..., ::-1]

    def skin_at(voxel: VoxelSize) -> tuple[Skin, float]:
        in_air, on_glass = (find_skin(bands, _scanner(voxel, on)) for on in _BOTH)
        glass = glass_evidence(in_air, on_glass)
        has_glass = glass > 0 if cover_glass is None or abs(glass) >= CLEAR else cover_glass
        return on_glass if has_glass else in_air, glass

    voxel, guessed, misfits = _voxel_size(bscans, stated_um, lambda voxel: skin_at(voxel)[0])
    skin, glass = skin_at(voxel)
    evidence = {"invert": invert, "flip": flip, "cover_glass": glass}
    others = (voxel.model_copy(update={"z": voxel.z * factor}) for factor in _SIZE_ERRORS)
    is_steady = "z" not in guessed or all(
        _same_layers(skin, find_skin(bands, _scanner(other, skin.scanner.cover_glass)))
        for other in others
    )
    return Survey(skin, evidence, ridge_period(bscans, skin.scanner), guessed, misfits, is_steady)


def _same_layers(one: Skin, other: Skin) -> bool:
    apart = median(np.abs(one.depths[1] - other.depths[1]))
    return not apart * one.scanner.voxel_um.z > _SAME_LAYER_UM


def _scanner(voxel: VoxelSize, cover_glass: bool) -> Scanner:
    return Scanner(voxel_um=voxel, cover_glass=cover_glass)


def _voxel_size(
    bscans: NDArray, stated_um: Mapping[str, float], skin_at: Callable[[VoxelSize], Skin]
) -> tuple[VoxelSize, str, list[str]]:
    """Keep the stated sizes under which the finger is human, and guess the others."""
    known, misfits = dict(stated_um), []
    unaided = skin_at(sizes.first_guess(bscans.shape, {}))
    stated = skin_at(sizes.first_guess(bscans.shape, known))
    # The detector looks for skin of a human thickness, and finds some under a wrong size too.
    skin = unaided if unaided.odds > stated.odds + _ODDS_FOR_CLEAR / 2 else stated
    voxel, used = stated.scanner.voxel_um, skin.scanner.voxel_um
    if not skin.is_seen:
        return voxel, "".join(axis for axis in "yxz" if axis not in known), []

    thickness_um = skin.thickness_um * voxel.z / used.z
    if "z" in known and not sizes.THICKNESSES_UM[0] <= thickness_um <= sizes.THICKNESSES_UM[1]:
        misfits.append(f"z = {known.pop('z'):g} µm makes the skin {thickness_um:.0f} µm thick")
    if "z" not in known:
        voxel = sizes.fitted_to_skin(voxel, thickness_um, unaided.scanner.voxel_um.z)

    def period_at(voxel: VoxelSize) -> Period:
        return ridge_period(bscans, _scanner(voxel, skin.scanner.cover_glass))

    period = period_at(voxel)
    if "x" in known and period.is_inhuman:
        misfits.append(f"x = {known.pop('x'):g} µm puts the ridges {period.um:.0f} µm apart")
        known.pop("y", None)
    if not known.keys() & {"y", "x"} and np.isfinite(period.um):
        voxel = sizes.fitted_to_ridges(voxel, period.likely_um)
        # Nearer the true size, screening's own measure may see what it could not.
        if period.along_x and not (better := period_at(voxel)).along_x:
            voxel = sizes.fitted_to_ridges(voxel, better.um)
    return voxel, "".join(axis for axis in "yxz" if axis not in known), misfits
