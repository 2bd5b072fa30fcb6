"""One simulated volume, in memory."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from fsdist.locations import Location
from fsdist.profile.scanner import PAPER_SHAPE, Scanner, load_scanner
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scanners import rescan
from fsdist.simulate.oct.scene import Shape, Truth, build_scene


def simulate_volume(
    seed: int,
    defect: str = "none",
    scanner: Scanner | Location = "oct-finger",
    shape: Shape = PAPER_SHAPE,
    *,
    ridges: ArrayLike | None = None,
    ppi: float = 500,
    random_scanner: bool = False,
    **overrides: Any,
) -> tuple[NDArray[Any], Truth]:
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
    random_scanner : bool
        Add the artefacts, grey scale and type of a scanner that the seed draws.
    **overrides
        Fix any of the `Traits` that the seed would draw, such as ``wear=1`` or ``fake="film"``.

    Returns
    -------
    volume : ndarray
        Voxels with axes (y, x, z), of eight bits unless the scanner is random.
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
    volume = render(scene)
    return (rescan(volume, scene) if random_scanner else volume), scene.truth
