"""NIST's own C code for the minutiae, which are nearly all the work of NFIQ."""

import io
from collections.abc import Callable

import nbis
from PIL import Image

from fsdist.prints.images import Grey


def nist_extraction(grey: Grey) -> Callable[[], nbis.Minutiae]:
    """Return a call of NIST's code. It takes only files, so it gets one with nothing to decode."""
    file = io.BytesIO()
    Image.fromarray(grey).save(file, "PPM")
    contents = file.getvalue()
    return lambda: nbis.extract_minutiae(contents, 500)
