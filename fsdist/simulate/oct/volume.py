"""One simulated volume, in memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.locations import Location
from fsdist.profile.scanner import PAPER_SHAPE, Scanner, load_scanner
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scene import Shape, Truth, build_scene


def simulate_volume(
    seed: int,
    defect: str = "none",
    scanner: Scanner | Location = "oct-finger",
    shape: Shape = PAPER_SHAPE,
    *,
    ridges: ArrayLike | None = None,
    ppi: float = 500,
    **overrides: Any,
) -> tuple[NDArray[np.uint8], Truth]:
    """Simulate an OCT volume of a finger.

    Parameters
    ----------
    seed : int
        Draws the finger, its pose and the scanner's state.
    defect : str
        One of none, tremor, no_finger, lifted, shaken, pressed and too_small.
    scanner : str, path or Scanner
        The profile, for the voxel size, the cover glass and the dead zone.
    shape : tuple of int
        The voxels along y, x and z.
    ridges : array, optional
        A grey image of a print with dark ridges, to use in place of drawn ones.
    ppi : float
        The resolution of `ridges`.
    **overrides
        Fix any of the `Traits` that the seed would draw, such as ``wear=1`` or ``fake="film"``.

    Returns
    -------
    volume : ndarray
        Eight-bit voxels with axes (y, x, z).
    truth : Truth
        Its layers, ridges, motion and glands.

    Examples
    --------
    >>> volume, truth = fsdist.simulate_volume(1, "lifted", shape=(60, 60, 256))
    >>> volume.shape, truth.good
    ((60, 60, 256), False)
    """
    profile = load_scanner(scanner)
    scene = build_scene(seed, defect, profile, shape, ridges=ridges, ppi=ppi, **overrides)
    return render(scene), scene.truth
