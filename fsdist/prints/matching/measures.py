"""Templates as a measure, for each kind of scan."""

from functools import cache

import numpy as np

from fsdist.measure import Measure, find_measure
from fsdist.prints.images import Grey, as_grey
from fsdist.prints.matching.flow import PPI
from fsdist.prints.matching.images import template_of
from fsdist.prints.matching.templates import CLARITY, Template

METHOD_VERSION = 1  # of templates, scores and the test for copies alike


@cache
def template_measure(kind: str) -> Measure:
    """Return the measure for a store of `prints` or of `oct` volumes."""
    if kind == "prints":
        return Measure("templates", _of_print, version=METHOD_VERSION, auxiliary=True)
    extract = find_measure("extract")
    version = {"method": METHOD_VERSION, "extract": extract.settings}
    return Measure("templates", finish=_of_volume, version=version, needs=[extract], auxiliary=True)


def _of_print(image: Grey, ppi: float) -> Template:
    return template_of(as_grey(image), ppi)


def _of_volume(outer_print: Grey, inner_print: Grey) -> Template:
    """Both layers have the same minutiae, so the clearer one stands for the volume."""
    templates = [_of_print(image, PPI) for image in (outer_print, inner_print)]
    return max(templates, key=lambda each: np.square(each.ridges[..., CLARITY], dtype=int).sum())
