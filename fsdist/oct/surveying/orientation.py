"""Which way up a scan is, from its grey levels alone and in no unit of length.

Each finding is a signed weight of evidence, which is 1 or more for a clear case.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, grey_opening
from scipy.special import ndtri

Image = NDArray[np.float64]

_CLIPPED_PERCENT = 0.2  # at each end: hot voxels, and marks for missing data
_CELLS_ALONG_AN_AXIS = 32  # so coarse that speckle and ridges are gone
_CHANCE = 0.1  # of the cells' variance; it leaves noise a small share along every axis
_DEPTH_BINS = 200  # of about 15 µm, whatever the scanner
_LINE_BINS = 9  # the surface is thinner than this, and the dermis is thicker
_COLUMNS, _LEAST_ASCANS, _MOST_ASCANS = 150, 6, 2000


def layering(voxels: NDArray) -> NDArray[np.float64]:
    """Return, for each axis, its share of the changes in brightness that cross the whole scan.

    Air, skin and darkness follow each other along depth, while each A-scan holds about the same.
    """
    values = _clipped(voxels)
    # By rank, or on a linear scale one saturated A-scan would outweigh the skin.
    steps = np.quantile(values.flat[:: 1 + values.size // 10**4], np.linspace(0, 1, 17))
    cells = np.searchsorted(steps, values).astype(np.float64)
    for axis in range(3):
        cells = _binned(cells, axis, _CELLS_ALONG_AN_AXIS)
    spreads = np.array([np.moveaxis(cells, a, 0).mean(axis=(1, 2)).var() for a in range(3)])
    return spreads / (spreads.sum() + _CHANCE * cells.var() or 1)


def brightness_evidence(bscans: NDArray) -> float:
    """Weigh that tissue is brighter than air, in B-scans with depth as their last axis.

    Most of a scan is dark, and its thinnest lines are bright.
    """
    columns = _columns(_ascans(bscans))
    lines = gaussian_filter1d(columns, 1) - gaussian_filter1d(columns, 2)
    peaks = (lines.max(axis=1) + lines.min(axis=1)) / (np.ptp(lines, axis=1) + 1e-30)
    return _skewness(gaussian_filter1d(columns, 1.5).reshape(1, -1)) / 2 + 3 * float(peaks.mean())


def direction_evidence(bscans: NDArray) -> float:
    """Weigh that depth grows along the last axis, in B-scans whose tissue is bright.

    Light meets a thin bright surface before the broad tissue. That starts at once, and fades.
    """
    ascans = _ascans(bscans)
    smooth = gaussian_filter1d(_columns(ascans), 0.8)
    broad = _without_lines(smooth)
    # What every column has at one depth is the scanner's own.
    tissue, lines = (
        np.maximum(part - np.percentile(part, percent, axis=0), 0)
        for part, percent in ((broad, 20), (smooth - broad, 40))
    )
    surface_first = np.sign(_centres(tissue**2) - _centres(lines**3)).mean()
    # Ranks make the fading alike on a linear and a logarithmic scale.
    ranked = _without_lines(gaussian_filter1d(_columns(_normal_scores(ascans)), 0.8))
    sudden_start = _skewness(gaussian_filter1d(ranked, 2, order=1, mode="nearest"))
    return float(1.5 * surface_first + sudden_start / 2)


def _clipped(voxels: NDArray) -> Image:
    values = np.array(voxels, np.float64)
    known = np.isfinite(values)
    sample = values[known][:: 1 + values.size // 10**5]
    if not sample.size:
        return np.zeros_like(values)
    low, middle, high = np.percentile(sample, [_CLIPPED_PERCENT, 50, 100 - _CLIPPED_PERCENT])
    return np.where(known, values, middle).clip(low, high)


def _ascans(bscans: NDArray) -> Image:
    """Return some A-scans, without padding and without those that are blank or saturated."""
    some = bscans[:: 1 + bscans[..., 0].size // _MOST_ASCANS].reshape(-1, bscans.shape[-1])
    live = np.flatnonzero(np.fmax.reduce(some) > np.fmin.reduce(some))
    ascans = _clipped(some[:, live[0] : live[-1] + 1] if len(live) else some)
    varied = np.ptp(ascans, axis=1) > 0
    return ascans[varied] if varied.any() else ascans


def _columns(ascans: Image) -> Image:
    count = max(1, min(_COLUMNS, len(ascans) // _LEAST_ASCANS))
    return _binned(_binned(ascans, 0, count), 1, _DEPTH_BINS)


def _binned(values: Image, axis: int, count: int) -> Image:
    edges = np.unique(np.linspace(0, values.shape[axis], count + 1).astype(int))
    sums = np.moveaxis(np.add.reduceat(values, edges[:-1], axis), axis, -1)
    return np.moveaxis(sums / np.diff(edges), -1, axis)


def _without_lines(columns: Image) -> Image:
    return grey_opening(columns, size=(1, _LINE_BINS))


def _normal_scores(values: Image) -> Image:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / values.size)[places].reshape(values.shape)


def _centres(weights: Image) -> Image:
    total = weights.sum(axis=1)
    return weights @ np.arange(weights.shape[1]) / np.where(total > 0, total, 1)


def _skewness(rows: Image) -> float:
    """Return the mean skewness of the rows."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    return float(((centred / np.where(spread > 0, spread, 1)) ** 3).mean())
