"""Databases of prints with known faults, for the audit to find."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fsdist.prints.images import Grey
from fsdist.simulate.prints.fingers import make_finger, make_person
from fsdist.simulate.prints.touches import PRESSURES, press


class Print(NamedTuple):
    scan: str
    finger: str
    image: Grey
    ppi: float = 500
    planted: str = "none"
    """The finding that it deserves."""


def simulated_prints(fingers: int, touches: int = 5, seed: int = 0) -> Iterator[Print]:
    for number in range(fingers):
        rng = np.random.default_rng([seed, number])
        finger = make_finger(rng, make_person(rng))
        for touch in range(touches):
            image = press(rng, finger, 500, PRESSURES[touch % 2], frames=1).frames[0]
            yield Print(f"f{number:05}_{touch}", f"f{number:05}", image)


def with_faults(
    prints: Sequence[Print], seed: int, swaps: int = 0, copies: int = 0, doubles: int = 0
) -> list[Print]:
    """Swap the names of pairs of prints, add cropped copies, and split fingers under two names."""
    rng, prints = np.random.default_rng(seed), list(prints)
    by_finger: dict[str, list[int]] = {}
    for index, each in enumerate(prints):
        by_finger.setdefault(each.finger, []).append(index)
    untouched = [by_finger[finger] for finger in rng.permutation(list(by_finger))]
    for _ in range(doubles):
        own = untouched.pop()
        for place, index in enumerate(own):
            name = prints[index].finger + "again" * (place >= len(own) / 2)
            prints[index] = prints[index]._replace(finger=name, planted="two_names")
    for _ in range(swaps):
        one, other = rng.choice(untouched.pop()), rng.choice(untouched.pop())
        for index, name in ((one, prints[other].finger), (other, prints[one].finger)):
            prints[index] = prints[index]._replace(finger=name, planted="mislabelled")
    sound = [each for each in prints if each.planted == "none"]
    for index in rng.choice(len(sound), copies, replace=False):
        source = sound[index]
        image = cropped_jpeg(source.image, rng)
        prints.append(source._replace(scan=f"{source.scan}_copy", image=image, planted="copy"))
    return prints


def cropped_jpeg(image: Grey, rng: np.random.Generator) -> Grey:
    """Cut up to a fifth from each side, and save the rest at a quality of 40 to 90."""
    top, bottom, left, right = (rng.uniform(0.02, 0.2, 4) * np.repeat(image.shape, 2)).astype(int)
    crop, file = Image.fromarray(image[top:-bottom, left:-right]), io.BytesIO()
    crop.save(file, "JPEG", quality=int(rng.integers(40, 91)))
    return np.array(Image.open(file))


def write_database(folder: Path, prints: Sequence[Print]) -> Path:
    """Save the prints in `folder`, and return their table of metadata, which lies beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    for each in prints:
        Image.fromarray(each.image).save(folder / f"{each.scan}.bmp")
    table = folder.with_suffix(".csv")
    with table.open("w", encoding="utf-8", newline="") as file:
        rows = [(each.scan, each.finger, each.ppi, each.planted) for each in prints]
        csv.writer(file).writerows([("scan", "finger", "ppi", "planted"), *rows])
    return table
