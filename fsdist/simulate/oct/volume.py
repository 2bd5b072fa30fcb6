"""One simulated volume, in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsdist.locations import Location
from fsdist.profile.scanner import PAPER_SHAPE, Scanner, load_scanner
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scene import Shape, Truth, build_scene


def simulate_volume(
    seed: int,
    defect: str = "none",
    scanner: Scanner | Location = "oct-finger",
    shape: Shape = PAPER_SHAPE,
    **overrides: Any,
) -> tuple[NDArray[np.uint8], Truth]:
    """Return a volume with axes (y, x, z), and the truth about it.

    `overrides` fix any of the `Traits` that the seed would draw, such as `ridge_angle=0`,
    `wear=1` or `fake="film"`.
    """
    scene = build_scene(seed, defect, load_scanner(scanner), shape, **overrides)
    return render(scene), scene.truth
