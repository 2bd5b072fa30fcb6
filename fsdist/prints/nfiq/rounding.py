"""NIST's rounding, on which exact agreement rests. It serves numbers and arrays alike."""

from typing import Any

import numpy as np

from fsdist.prints.nfiq.compiling import subroutine

QUANTA = 16384


@subroutine
def nearest(value: Any) -> Any:
    """Round to a whole number, halves away from zero."""
    return np.int64(value + ((value >= 0) - 0.5))


@subroutine
def quantised(value: Any) -> Any:
    """Round to a multiple of 1/16384, which wipes out the last bits of a sine or a quotient."""
    return nearest(value * QUANTA) / QUANTA


@subroutine
def rounded(value: Any) -> Any:
    """Round so that what is a half in exact arithmetic counts as a half."""
    return nearest(quantised(value))
