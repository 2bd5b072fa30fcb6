"""The inner loop of both the direction estimate and the binarisation."""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import Integers
from fsdist.prints.nfiq.compiling import subroutine


@subroutine
def sum_samples(pixels: Grey, offsets: Integers, sums: NDArray[np.int16]) -> None:
    """Set each `sums[i]` to the sum of `pixels[offsets + i]`, for a multiple of four offsets.

    Four levels of the working image fit in a byte, so the processor adds them dozens at a time.
    """
    for i in range(len(sums)):
        sums[i] = 0
    for four in range(0, len(offsets), 4):
        a, b = pixels[offsets[four] :], pixels[offsets[four + 1] :]
        c, d = pixels[offsets[four + 2] :], pixels[offsets[four + 3] :]
        for i in range(len(sums)):
            sums[i] += np.uint8(a[i] + b[i] + c[i] + d[i])
