"""Pores found against pores marked, matched one to one within 3 pixels at 1200 ppi."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from benchmarks.measuring import Figure, real_data
from fsdist.prints.images import as_grey, resample
from fsdist.prints.pores.finding import find_pores
from fsdist.simulate.prints.fingers import make_finger, make_person
from fsdist.simulate.prints.touches import press

MARKED_PPI = 1200
MATCH_PIXELS = 3
TUNING, HELD_OUT = (1, 3, 5, 7), (2, 4, 6, 8)

Pair = tuple[NDArray, NDArray]  # the pores found, and the true ones


def precision_recall_f(pairs: Iterable[Pair]) -> tuple[float, float, float]:
    matched = found_count = true_count = 0
    for found, true in pairs:
        near = csr_array(cdist(found, true) <= MATCH_PIXELS)
        matched += int((maximum_bipartite_matching(near) >= 0).sum())
        found_count += len(found)
        true_count += len(true)
    return matched / found_count, matched / true_count, 2 * matched / (found_count + true_count)


def marked_pair(folder: Path, number: int, ppi: int = MARKED_PPI) -> Pair:
    """Find pores in a marked image reduced to `ppi`, and give them in its own pixels."""
    image = as_grey(Image.open(folder / f"{number}.jpg"))
    reduced = resample(image, MARKED_PPI, ppi)
    found = (find_pores(reduced, ppi) + 0.5) * np.divide(image.shape, reduced.shape) - 0.5
    return found, np.loadtxt(folder / f"{number}.txt") - 1


def simulated_pair(seed: int) -> Pair:
    rng = np.random.default_rng(seed)
    touch = press(rng, make_finger(rng, make_person(rng)), MARKED_PPI, frames=3)
    return find_pores(touch.frames[-1], MARKED_PPI), touch.pores


def _described(pairs: Iterable[Pair]) -> str:
    return "F {2:.1%} (precision {0:.1%}, recall {1:.1%})".format(*precision_recall_f(pairs))


def figures() -> Iterator[Figure]:
    yield Figure(
        "Pores, 8 fingers at 1200 ppi", _described(map(simulated_pair, range(8))), "", "simulated"
    )
    if not (data := real_data()):
        return
    for what, numbers, ppi, target in [
        ("4 held-out images at 1200 ppi", HELD_OUT, MARKED_PPI, "F 80%"),
        ("4 tuning images at 1200 ppi", TUNING, MARKED_PPI, ""),
        ("held-out images reduced to 1000 ppi", HELD_OUT, 1000, ""),
        ("held-out images reduced to 500 ppi", HELD_OUT, 500, ""),
    ]:
        pairs = (marked_pair(data / "pores", number, ppi) for number in numbers)
        yield Figure(f"Pores, {what}", _described(pairs), target, "real")
