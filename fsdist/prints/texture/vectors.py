"""A print as one vector for detection, or as several for training."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.measure import Measure
from fsdist.prints.checks.fingers import shows_several_fingers
from fsdist.prints.checks.ridges import ridges_of
from fsdist.prints.checks.sensor import sensor_traits
from fsdist.prints.images import Grey, as_grey, require_print, resample
from fsdist.prints.texture.cells import Cells, Floats, Region, survey
from fsdist.prints.texture.descriptor import describe_texture
from fsdist.prints.texture.scattering import describe_scattering
from fsdist.prints.texture.variants import variants_of

Describe = Callable[[Grey, float, Cells, Sequence[Region]], Floats]
"""Takes a print, its resolution, its cells and regions of them. Gives a row for each region."""

_MOST_PPI = 1250  # finer prints are described at this resolution
# Fewer cells and patches leave so much to chance that unseen fingers are judged worse.
_CELLS, _PATCHES = 2048, 512


def texture_of(image: ArrayLike, ppi: float) -> dict[str, NDArray]:
    """Return a print's `vector`, and the `checks` and `sensor_traits` that a model looks at first.

    Raise ScanError if the print is blank or tiny.
    """
    grey, ppi, cells = _prepared(image, ppi)
    sample = min(1, cells.touched.sum() / _CELLS)
    checks = *ridges_of(grey, ppi, cells), shows_several_fingers(grey, ppi, cells), sample
    return {
        "vector": _patterns_and_scattering(grey, ppi, cells, [cells.touched], 1)[0],
        "checks": np.array(checks, np.float32),
        "sensor_traits": sensor_traits(grey, cells),
    }


def texture_of_variants(
    image: ArrayLike, ppi: float, among_few: bool = False
) -> dict[str, NDArray]:
    """Return a row of `vector` for each variant, and the `sensor_traits` of the compressed one."""
    grey, ppi, cells = _prepared(image, ppi)
    variants = list(variants_of(grey, ppi, cells, among_few))
    # Each variant gets at least half of a print's cells, and some are quarters of the print.
    effort = 1 if among_few else 0.5
    rows = [
        _patterns_and_scattering(altered, ppi, found, regions, 2 if len(regions) > 1 else effort)
        for altered, found, regions in variants
    ]
    compressed, found, _ = variants[0]
    return {"vector": np.concatenate(rows), "sensor_traits": sensor_traits(compressed, found)}


def vector_by(describe: Describe, image: ArrayLike, ppi: float) -> dict[str, NDArray]:
    """Return the `vector` that `describe` gives a print."""
    grey, ppi, cells = _prepared(image, ppi)
    return {"vector": describe(grey, ppi, cells, [cells.touched])[0].astype(np.float16)}


def variant_vectors_by(
    describe: Describe, image: ArrayLike, ppi: float, among_few: bool = False
) -> dict[str, NDArray]:
    """Return a row of `vector` for each variant, in the order of `texture_of_variants`."""
    grey, ppi, cells = _prepared(image, ppi)
    variants = variants_of(grey, ppi, cells, among_few)
    rows = [describe(altered, ppi, found, regions) for altered, found, regions in variants]
    return {"vector": np.concatenate(rows, dtype=np.float16)}


def _patterns_and_scattering(
    image: Grey, ppi: float, cells: Cells, regions: Sequence[Region], effort: float
) -> NDArray[np.float16]:
    patterns = describe_texture(image, ppi, cells, regions, int(effort * _CELLS))
    scattering = describe_scattering(image, ppi, cells, regions, int(effort * _PATCHES))
    return np.concatenate([patterns, scattering], axis=1, dtype=np.float16)


def _prepared(image: ArrayLike, ppi: float) -> tuple[Grey, float, Cells]:
    grey = as_grey(image)
    require_print(grey, ppi)
    grey, ppi = resample(grey, ppi, min(ppi, _MOST_PPI)), min(ppi, _MOST_PPI)
    return grey, ppi, survey(grey, ppi)


TEXTURE = Measure("texture", texture_of, version=2, kind="prints")
