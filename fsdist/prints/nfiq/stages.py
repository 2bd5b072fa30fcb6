"""From an image to its class, stage by stage.

Nearly every step is in whole numbers, and one minutia more or less can change the class. So each
stage follows NIST's definition to the pixel, oddities included; comments point those out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.errors import ScanError
from fsdist.prints.images import Grey, as_grey, resample
from fsdist.prints.nfiq.blocks import BLOCK, Binary, BlockMaps, working_image
from fsdist.prints.nfiq.candidates.detection import detect_minutiae
from fsdist.prints.nfiq.maps.binarisation import binarise
from fsdist.prints.nfiq.maps.contrast import low_contrast_windows
from fsdist.prints.nfiq.maps.directions import estimate_directions
from fsdist.prints.nfiq.maps.flow import clean_directions
from fsdist.prints.nfiq.maps.quality import describe_blocks
from fsdist.prints.nfiq.maps.windows import Windows
from fsdist.prints.nfiq.minutiae import Minutiae
from fsdist.prints.nfiq.network import WORST_CLASS, classify, network_inputs
from fsdist.prints.nfiq.reliability import reliabilities
from fsdist.prints.nfiq.removal.passes import remove_false_minutiae

PPI = 500
LONGEST_SIDE = 16_000  # pixels, or 81 cm; the search for pairs grows with the square of the width


class Analysis(NamedTuple):
    """All that NFIQ finds out about a print."""

    maps: BlockMaps
    binary: Binary
    minutiae: Minutiae
    reliability: NDArray[np.float64]

    @property
    def nfiq(self) -> int:
        return classify(network_inputs(self.maps.quality, self.reliability))


def nfiq(image: ArrayLike, ppi: float = PPI) -> int:
    """Return the NFIQ 1 class of a print with dark ridges, from 1 (best) to 5 (worst).

    Parameters
    ----------
    image : array_like
        One print, grey or in colour. A blank or tiny one is class 5.
    ppi : float
        Its resolution in pixels per inch. It is resampled to 500.

    Raises
    ------
    ScanError
        For what is no image, is far too large, or has no sensor's resolution.

    Examples
    --------
    >>> fsdist.nfiq(np.full((300, 300), 255, np.uint8))
    5
    """
    grey = resample(as_grey(image), ppi, PPI)
    if min(grey.shape) <= 2 * BLOCK:  # every block lies on the margin, which never counts
        return WORST_CLASS
    if max(grey.shape) > LONGEST_SIDE:
        raise ScanError(
            f"the image is {max(grey.shape):,} pixels long at {PPI} ppi, and NFIQ takes at most "
            f"{LONGEST_SIDE:,}. Crop it to one finger."
        )
    return analyse(grey).nfiq


def analyse(grey: Grey) -> Analysis:
    """Map the ridges and find the minutiae of a 500 ppi image, over 16 pixels each way."""
    working = working_image(grey)
    maps = _map_blocks(working)
    binary = binarise(working, maps.direction)
    candidates, binary = detect_minutiae(binary, maps)
    minutiae = remove_false_minutiae(candidates, binary, maps)
    return Analysis(maps, binary, minutiae, reliabilities(minutiae, grey, maps.quality))


def _map_blocks(working: Grey) -> BlockMaps:
    windows = Windows.of(working)
    low_contrast = low_contrast_windows(windows)
    estimate = estimate_directions(windows, low_contrast)
    low_contrast, estimate = low_contrast[windows.of_block], estimate[windows.of_block]
    return describe_blocks(low_contrast, estimate, clean_directions(estimate, low_contrast))
