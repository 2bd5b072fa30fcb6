"""The finger's motion along z, g(y) of the paper's equation 3, and how it differs from ridges.

Motion moves a whole B-scan. So does a ridge that runs along x, but ridges are periodic, no
higher than skin allows, and can be blamed only where no ridges are seen to cross the B-scans.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Curve, Map, kernel
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import VoxelSize

RIDGE_PERIODS_UM = (300, 800)
HIGHEST_RIDGES_UM = 42  # root mean square; 120 µm from crest to valley
SHORTEST_UM = 800  # of skin along y, to tell motion from the finger's shape
_CROSSING_RIDGES_UM = 5  # root mean square
_PATCH_UM = 1000
_STRAY_STEP_UM = 100
_LEAST_WIDTH = 0.3  # of the widest band of skin


class Motion(NamedTuple):
    """In µm. The two sizes are root mean squares, in the worst 4 mm along y."""

    along_y: Map  # for each band, without the finger's smooth shape
    whole: float
    fast: float


def measure_motion(outer: Map, offset: Map, voxel: VoxelSize) -> Motion:
    """Measure the motion from the outer layer, and each B-scan's offset from its band."""
    along_y = np.full(len(outer), np.nan, np.float32)
    sizes = []
    steps, widths = _mean_steps(outer, _STRAY_STEP_UM / voxel.z)
    first, stop = _longest_run(widths > _LEAST_WIDTH * widths.max(initial=0))
    if (stop - first) * SIDE * voxel.y < SHORTEST_UM or stop - first < 5:
        return Motion(along_y, np.nan, np.nan)
    # Step k leads from band k to the next.
    course = np.concatenate(([0], np.cumsum(steps[first:stop])))
    within = offset[SIDE * first : SIDE * (stop + 1)].reshape(-1, SIDE)
    by_bscan = (course[:, None] + np.where(np.isnan(within), 0, within)) * voxel.z
    lag = max(1, round(RIDGE_PERIODS_UM[1] / 3 / (SIDE * voxel.x)))
    patch = max(1, round(_PATCH_UM / (SIDE * voxel.x)))
    for part in tile_slices(len(course), voxel.y):
        bands = slice(first + part.start, first + part.stop)
        moved = by_bscan[part].ravel()
        shape = _parabolas(len(moved))
        moved = moved - shape @ (moved @ shape)
        along_y[bands] = moved.reshape(-1, SIDE).mean(axis=1)
        uncrossed = _uncrossed_share(outer[bands], lag, patch, _CROSSING_RIDGES_UM / voxel.z)
        sizes.append(_without_ridges(moved, voxel.y, HIGHEST_RIDGES_UM * min(1, uncrossed + 0.15)))
    whole, fast = np.max(sizes, axis=0)
    return Motion(along_y, float(whole), float(fast))


def _without_ridges(moved: Curve, step_um: float, highest_um: float) -> tuple[float, float]:
    """Return the size of all motion and of its fast part, less what ridges can explain."""
    count = len(moved)
    power = np.abs(np.fft.rfft(moved * _taper(count))) ** 2
    cycles = np.arange(len(power))
    slowest, fastest = (count * step_um / period for period in RIDGE_PERIODS_UM[::-1])
    band = np.where((cycles >= slowest) & (cycles <= fastest), power, 0)
    # The spacing of ridges varies, which widens their peak and each harmonic of it.
    near = np.abs(cycles - band.argmax()) <= max(2, 0.3 * band.argmax())
    fundamental = power[near].sum()
    rate = max(1, power[near] @ cycles[near] / max(fundamental, 1e-12))
    harmonic = np.rint(cycles / rate).astype(int)
    on_harmonic = near | (np.abs(cycles - harmonic * rate) <= 1.7 + 0.04 * cycles)
    held = np.bincount(harmonic, power * on_harmonic * (cycles >= slowest))[1:]
    allowed = min(fundamental, highest_um**2) * np.minimum(
        1, 1.6 / np.arange(1, len(held) + 1) ** 3
    )
    ridges = np.minimum(held, allowed).sum()
    whole, fast = moved @ moved / count - ridges, power[cycles >= slowest].sum() - ridges
    return max(whole, fast, 0) ** 0.5, max(fast, 0) ** 0.5


def _longest_run(flags: np.ndarray) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    first, stop = max(edges.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    return first, stop


@lru_cache
def _parabolas(count: int) -> Curve:
    """Return an orthonormal basis for the finger's own shape."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3))[0]


@lru_cache
def _taper(count: int) -> Curve:
    """Return a Hann window, scaled so that a power spectrum adds up to the variance."""
    window = np.hanning(count + 2)[1:-1]
    return window * np.sqrt(2 / (count * window @ window))


@kernel
def _mean_steps(outer: Map, stray: float) -> tuple[Curve, Curve]:
    """Return the mean step from each band to the next, and how many columns it rests on."""
    count = max(len(outer) - 1, 0)
    steps, widths = np.zeros(count), np.zeros(count)
    for y in range(count):
        for reach in (np.inf, 3 * stray, stray):
            total = width = 0.0
            for x in range(outer.shape[1]):
                off = outer[y + 1, x] - outer[y, x] - steps[y]
                if abs(off) <= reach:
                    total, width = total + off, width + 1
            steps[y] += total / max(width, 1.0)
            widths[y] = max(widths[y], width)
    return steps, widths


@kernel
def _uncrossed_share(outer: Map, lag: int, patch: int, least: float) -> float:
    """Return the share of the skin's patches in which no ridges cross the B-scans."""
    rows, columns = outer.shape
    uncrossed = patches = 0.0
    for top in range(0, rows, patch):
        for left in range(lag, columns - lag, patch):
            total = count = 0.0
            for y in range(top, min(top + patch, rows)):
                for x in range(left, min(left + patch, columns - lag)):
                    bend = abs(outer[y, x - lag] - 2 * outer[y, x] + outer[y, x + lag])
                    if bend >= 0:
                        total, count = total + bend, count + 1
            patches += count
            uncrossed += count * (total < 4 * least * count)
    return uncrossed / patches if patches else 1.0
