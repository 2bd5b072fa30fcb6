"""From an image to its class, stage by stage.

Nearly every step is in whole numbers, and one minutia more or less can change the class. So each
stage follows NIST's definition to the pixel, oddities included; comments point those out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.errors import ScanError
from fsdist.prints.images import Grey, as_grey, resample

from .binarisation import binarise
from .blocks import BLOCK, Binary, BlockMaps, working_image
from .contrast import low_contrast_windows
from .detection import detect_minutiae
from .directions import estimate_directions
from .flow import clean_directions
from .minutiae import Minutiae
from .network import WORST_CLASS, classify, network_inputs
from .quality import describe_blocks
from .reliability import reliabilities
from .removal import remove_false_minutiae
from .windows import Windows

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

    An image at another resolution is resampled to 500 ppi. A blank or tiny one is class 5.
    Raises ScanError for what is no image, is far too large, or has no sensor's resolution.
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
