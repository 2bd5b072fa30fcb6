"""Sweat pores: small light blobs on dark ridges."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.compiling import kernel
from fsdist.errors import ScanError
from fsdist.prints.images import MM_PER_INCH, Grey, as_grey, is_blank, require_resolution, resample
from fsdist.prints.pores.evidence import Points, gather_evidence
from fsdist.prints.pores.filters import STEPS_PER_CONTRAST, pore_response
from fsdist.prints.ridge_map import RIDGE_PPI, Floats, RidgeMap, blurred, map_ridges

LEAST_PORE_PPI = 450  # sensors sold as 500 ppi vary by a few percent
_MOST_PORE_PPI = 1300  # finer images are reduced to this
_BLURRED_FROM_PPI = 750

# Both are in units of the local contrast.
_LEAST_RESPONSE = 0.35
_LEAST_EVIDENCE = 2.4
_LEAST_GAP_MM = 0.1


def find_pores(image: ArrayLike, ppi: float) -> Points:
    """Find the sweat pores of a print, by the adaptive pore model of Zhao et al. (2010).

    Parameters
    ----------
    image : array_like
        One print with dark ridges, grey or in colour.
    ppi : float
        Its resolution in pixels per inch: 450 or more, and best 1000 or more.

    Returns
    -------
    ndarray
        The (row, column) of each pore, counted from 0. A blank image has none.

    Examples
    --------
    >>> y, x = np.mgrid[:200, :200]
    >>> ridges = 0.5 - 0.4 * np.cos(2 * np.pi * y / 20)
    >>> pore = 0.6 * np.exp(-((y - 100) ** 2 + (x - 80) ** 2) / 8)
    >>> fsdist.find_pores(ridges + pore, ppi=1000).tolist()
    [[100, 80]]
    """
    grey = as_grey(image)
    require_resolution(ppi)
    if is_blank(grey, ppi):
        return np.empty((0, 2), np.int64)
    return pores_on_ridges(grey, ppi, map_ridges(resample(grey, ppi, RIDGE_PPI)))


def pores_on_ridges(image: Grey, ppi: float, ridges: RidgeMap) -> Points:
    """Find the pores of a print whose ridges are already mapped."""
    if ppi < LEAST_PORE_PPI:
        raise ScanError(
            f"pores cannot be seen at {ppi:g} ppi: they need {LEAST_PORE_PPI} or more. "
            "Check the resolution."
        )
    if ppi > _MOST_PORE_PPI:
        reduced = resample(image, ppi, _MOST_PORE_PPI)
        pores = pores_on_ridges(reduced, _MOST_PORE_PPI, ridges)
        return ((pores + 0.5) * np.divide(image.shape, reduced.shape)).astype(np.int64)

    response = pore_response(image, ppi, ridges)
    peaks = _peaks(response, round(_LEAST_RESPONSE * STEPS_PER_CONTRAST))
    grey = blurred(image) if ppi >= _BLURRED_FROM_PPI else image
    seen = gather_evidence(grey, ppi, ridges, peaks)
    evidence = 2 * seen.flanks + seen.enclosure + seen.ridge + seen.valleys  # a flank each side
    likely = evidence >= _LEAST_EVIDENCE
    pores, gap = peaks[likely], _LEAST_GAP_MM / MM_PER_INCH * ppi
    return pores[_is_strongest_nearby(pores, evidence[likely], gap)]


@kernel
def _peaks(response: Grey, least: int) -> Points:
    """The pixels that exceed their eight neighbours, row by row. A tie goes to the first."""
    rows, columns = response.shape
    peaks = np.empty((rows * columns // 4 + 1, 2), np.int64)
    is_peak = np.zeros(columns, np.bool_)
    count = 0
    for y in range(1, rows - 1):
        above, here, below = response[y - 1], response[y], response[y + 1]
        for x in range(columns - 2):
            before = max(max(above[x], above[x + 1]), max(above[x + 2], here[x]))
            after = max(max(below[x], below[x + 1]), max(below[x + 2], here[x + 2]))
            is_peak[x] = (here[x + 1] > before) & (here[x + 1] >= after) & (here[x + 1] >= least)
        for x in range(columns - 2):
            if is_peak[x]:
                peaks[count, 0], peaks[count, 1] = y, x + 1
                count += 1
    return peaks[:count]


@kernel
def _is_strongest_nearby(points: Points, strength: Floats, gap: float) -> NDArray[np.bool_]:
    """Of two points within `gap`, keep the stronger. They come sorted by row."""
    kept = np.ones(len(points), np.bool_)
    for first in range(len(points)):
        for second in range(first + 1, len(points)):
            down, over = points[second, 0] - points[first, 0], points[second, 1] - points[first, 1]
            if down > gap:
                break
            if down**2 + over**2 <= gap**2:
                kept[first if strength[first] < strength[second] else second] = False
    return kept
