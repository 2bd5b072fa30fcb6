"""A simulated database in the layout of UNESP-FSDB, as PNG files in LivDet-style folders."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from fsdist.errors import FsdistError
from fsdist.locations import Location, filesystem, write_file
from fsdist.simulate.prints.fingers import FINGERS, MATERIALS, cast_spoof, make_finger, make_person
from fsdist.simulate.prints.touches import PRESSURES, press

TRUTH_FILE = "truth.csv"
_LEAST_PPI, _MOST_PPI = 500, 2000
_MOST_THREADS = 8


class Truth(NamedTuple):
    """One row of the table of the truth."""

    scan: str
    label: str
    material: str
    split: str
    sensor: str
    subject: str
    finger: str
    touch: str
    frame: int
    pressure: str
    ppi: int
    simulated: str = "true"


def write_prints(
    folder: Location,
    subjects: int = 20,
    seed: int = 0,
    frames: int = 10,
    resolutions: Sequence[int] = (500, 1000),
    pressures: Sequence[str] = PRESSURES,
    progress: Callable[[int, int], None] | None = None,
) -> list[Truth]:
    """Write simulated live prints and spoofs as PNG files, and their metadata as `truth.csv`.

    The defaults give the 4,800 prints of Silva, Marana and Paulino's layout.

    Parameters
    ----------
    folder : path or URL
        Where to write them, in folders as LivDet has.
    subjects : int
        How many people. Odd ones are for training and even ones for testing.
    seed : int
        The same seed gives the same prints.
    frames : int
        How many frames a touch has, a second apart.
    resolutions : sequence of int
        In pixels per inch. Each is named as a sensor of its own.
    pressures : sequence of {"normal", "high"}
        How hard the fingers press.
    progress : callable, optional
        Is told how many subjects are done, and of how many.

    Returns
    -------
    list of Truth
        The rows of `truth.csv`.

    Examples
    --------
    >>> len(fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500]))
    12
    """
    _require_sound_layout(subjects, seed, frames, resolutions, pressures)
    folder = os.fspath(folder).rstrip("/")
    _require_no_other_table(f"{folder}/{TRUTH_FILE}")

    def write_subject(number: int) -> list[Truth]:
        rows = []
        for truth, image in subject_prints(number, seed, frames, resolutions, pressures):
            write_file(f"{folder}/{truth.scan}.png", bytes(imagecodecs.png_encode(image, level=1)))
            rows.append(truth)
        return rows

    rows: list[Truth] = []
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
        for done, written in enumerate(threads.map(write_subject, range(1, subjects + 1)), 1):
            rows += written
            if progress:
                progress(done, subjects)
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([Truth._fields, *rows])
    write_file(f"{folder}/{TRUTH_FILE}", table.getvalue().encode())
    return rows


def subject_prints(
    number: int, seed: int, frames: int, resolutions: Sequence[int], pressures: Sequence[str]
) -> Iterator[tuple[Truth, NDArray[np.uint8]]]:
    """Yield every print of one subject. An image is the same whatever else is asked for."""
    rng = np.random.default_rng([seed, number])
    person = make_person(rng)
    subject = f"s{number:03}"
    split, split_folder = ("train", "Training") if number % 2 else ("test", "Testing")
    for finger_number, name in enumerate(FINGERS):
        live = make_finger(rng, person, name)
        surfaces = {"": live} | {each: cast_spoof(rng, live, each) for each in MATERIALS}
        for (kind, material), ppi, pressure in product(enumerate(surfaces), resolutions, pressures):
            label = "spoof" if material else "live"
            sensor = f"Simulated{ppi}"
            touch = f"{subject}_{name}_{material or label}_{ppi}_{pressure}"
            stem = "/".join(
                filter(None, [split_folder, sensor, label.title(), material.title(), touch])
            )
            key = [seed, number, finger_number, kind, ppi, PRESSURES.index(pressure)]
            taken = press(np.random.default_rng(key), surfaces[material], ppi, pressure, frames)
            shared = (label, material, split, sensor, subject, name, touch)
            for frame, image in enumerate(taken.frames):
                yield Truth(f"{stem}_{frame}", *shared, frame, pressure, ppi), image


def _require_sound_layout(
    subjects: int, seed: int, frames: int, resolutions: Sequence[int], pressures: Sequence[str]
) -> None:
    if subjects < 1 or frames < 1 or seed < 0:
        raise FsdistError("Subjects and frames must be 1 or more, and the seed 0 or more.")
    if not resolutions or not all(_LEAST_PPI <= ppi <= _MOST_PPI for ppi in resolutions):
        raise FsdistError(f"Each resolution must be from {_LEAST_PPI} to {_MOST_PPI} ppi.")
    if not pressures or not set(pressures) <= set(PRESSURES):
        raise FsdistError(f"Each pressure must be {' or '.join(PRESSURES)}.")
    if len(set(resolutions)) < len(resolutions) or len(set(pressures)) < len(pressures):
        raise FsdistError("Name each resolution and each pressure once.")


def _require_no_other_table(location: str) -> None:
    fs, path = filesystem(location)
    header = ",".join(Truth._fields).encode()
    if fs.exists(path) and fs.cat_file(path, end=len(header)) != header:
        raise FsdistError(f"{location} exists and is not of simulated prints. Name another folder.")
