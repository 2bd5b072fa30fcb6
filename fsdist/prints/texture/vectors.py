"""A print as one vector for detection, or as several for training."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.errors import ScanError
from fsdist.prints.images import Grey, as_grey, require_print, resample
from fsdist.prints.texture.cells import Cells, Floats, survey
from fsdist.prints.texture.variants import ALTERATIONS, halves

Describe = Callable[[Grey, float, Cells, Sequence[NDArray[np.bool_]]], Floats]
"""Takes a print, its resolution, its cells and regions of them. Gives a row for each region."""

_MOST_PPI = 1250  # finer prints are described at this resolution


def print_vector(describe: Describe, image: ArrayLike, ppi: float) -> NDArray[np.float16]:
    """Describe a print, or raise ScanError if it is blank or tiny."""
    grey, ppi, cells = _prepared(image, ppi)
    return describe(grey, ppi, cells, [cells.touched])[0].astype(np.float16)


def variant_vectors(describe: Describe, image: ArrayLike, ppi: float) -> NDArray[np.float16]:
    """Describe the halves of a print and each of its alterations, a row for each."""
    grey, ppi, cells = _prepared(image, ppi)
    rows = [describe(grey, ppi, cells, list(halves(cells)))]
    for alter in ALTERATIONS.values():
        altered = alter(grey, ppi)
        try:
            found = survey(altered, ppi)
        except ScanError:  # a print that was only just large enough
            altered, found = grey, cells
        rows.append(describe(altered, ppi, found, [found.touched]))
    return np.concatenate(rows, dtype=np.float16)


def _prepared(image: ArrayLike, ppi: float) -> tuple[Grey, float, Cells]:
    grey = as_grey(image)
    require_print(grey, ppi)
    grey, ppi = resample(grey, ppi, min(ppi, _MOST_PPI)), min(ppi, _MOST_PPI)
    return grey, ppi, survey(grey, ppi)
