"""Simulated volumes as the ordinary files that a scanner saves, with a table of the truth."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from shutil import copyfileobj
from typing import NamedTuple

import numpy as np
import tifffile
import tomli_w
from numpy.typing import NDArray
from PIL import Image

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute, filesystem, write_file, writing
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE, Scanner, load_scanner
from fsdist.simulate.oct.real_ridges import read_print
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scene import Scene, Shape, build_scene, possible_defects
from fsdist.simulate.oct.traits import Fake

SCANS_PER_SUBJECT = 4
DEFECT_SHARE = 0.2
_ONE_WORN_IN = 12
_SLAB_ROWS = 32
_TABLE_START = b"scan,true_defect,truth,subject,label,material,split,simulated"


class _Plan(NamedTuple):
    seed: int
    defect: str
    fake: Fake | None
    wear: float


def write_volumes(
    folder: Location,
    count: int = 12,
    seed: int = 0,
    *,
    scanner: Scanner | Location = "oct-finger",
    cover_glass: bool = False,
    shape: Shape = PAPER_SHAPE,
    fakes: float = 0,
    ridges: Sequence[Location] = (),
    ppi: float = 500,
    on_scan: Callable[[], object] = lambda: None,
) -> list[dict[str, str]]:
    """Write simulated volumes, most of them good, and `truth.csv`.

    Unless `ingest` would assume the right profile, it is written to `scanner.toml`.

    Parameters
    ----------
    folder : path or URL
        A new folder, or that of an earlier simulation.
    count : int
        How many volumes.
    seed : int
        The same seed gives the same files.
    scanner : str, path or Scanner
        The profile.
    cover_glass : bool
        Add a glass to that scanner.
    shape : tuple of int
        The voxels along y, x and z.
    fakes : float
        The share of volumes that show a fake finger.
    ridges : sequence of paths or URLs
        Images of prints, whose ridges the volumes take in turn in place of drawn ones.
    ppi : float
        The resolution of those images.
    on_scan : callable
        Called after each volume.

    Returns
    -------
    list of dict
        The rows of `truth.csv`.

    Examples
    --------
    >>> rows = fsdist.write_volumes("scans", 2, shape=(30, 30, 128))
    >>> rows[0]["scan"], rows[0]["truth"]
    ('subject-001/scan-1', 'good')
    """
    if count < 1 or seed < 0 or min(shape) < 3 or not 0 <= fakes <= 1:
        raise FsdistError(
            "A simulation needs a count of 1 or more, a seed of 0 or more, 3 or more voxels "
            "along each axis, and a share of fakes from 0 to 1."
        )
    profile = load_scanner(scanner)
    profile = profile.model_copy(update={"cover_glass": profile.cover_glass or cover_glass})
    prints = [read_print(each) for each in ridges[:count]]
    root = absolute(folder)
    _claim(root)
    rows = []
    for index, plan in enumerate(_plans(count, seed, profile, fakes)):
        image = prints[index % len(prints)] if prints else None
        scene = build_scene(
            plan.seed, plan.defect, profile, shape,
            ridges=image, ppi=ppi, fake=plan.fake, wear=plan.wear,
        )  # fmt: skip
        subject, touch = divmod(index, SCANS_PER_SUBJECT)
        name = f"subject-{subject + 1:03}/scan-{touch + 1}"
        _WRITERS[index % len(_WRITERS)](f"{root}/{name}", scene)
        rows.append(_truth_row(name, subject, scene))
        on_scan()
    _write_table(f"{root}/truth.csv", rows)
    if profile != BUILT_IN["oct-finger"] or tuple(shape) != PAPER_SHAPE:
        # The files are in the default layout, whatever the real scanner's is.
        facts = profile.model_dump(include={"voxel_um", "cover_glass", "dead_zone_um"})
        write_file(f"{root}/scanner.toml", tomli_w.dumps(facts).encode())
    return rows


def _claim(root: str) -> None:
    """Write over an earlier simulation, and over nobody's own scans."""
    fs, path = filesystem(root)
    table, profile = f"{path}/truth.csv", f"{path}/scanner.toml"
    if fs.isfile(table) and fs.cat_file(table, end=len(_TABLE_START)) == _TABLE_START:
        if fs.isfile(profile):
            fs.rm_file(profile)
    elif fs.isdir(path):
        for name in (each.rpartition("/")[2] for each in fs.ls(path, detail=False)):
            if name in ("truth.csv", "scanner.toml") or name.startswith("subject-"):
                raise FsdistError(f"{root}/{name} is not from a simulation. Name another folder.")
    write_file(f"{root}/truth.csv", _TABLE_START)


def _plans(count: int, seed: int, scanner: Scanner, fakes: float) -> list[_Plan]:
    """Give each defect one scan while most stay good, and a fifth of a larger set a defect."""
    rng = np.random.default_rng(seed)
    # A volume that is too small has another shape, which the default profile would refuse.
    defects = [each for each in possible_defects(scanner) if each not in ("none", "too_small")]
    flawed = max(min(len(defects), (count - 1) // 2), round(DEFECT_SHARE * count))
    faked = round(fakes * count)
    plans = []
    for index, own_seed in enumerate(rng.integers(2**62, size=count)):
        defect = defects[index % len(defects)] if index < flawed else "none"
        fake: Fake = "film" if index % 2 else "solid"
        is_fake = index >= count - faked and defect != "no_finger"
        # A worn finger must not be taken for a fake, so a set for spoof detection holds some.
        worn = faked and not is_fake and index % _ONE_WORN_IN == _ONE_WORN_IN - 1
        plans.append(_Plan(int(own_seed), defect, fake if is_fake else None, float(worn)))
    return [plans[index] for index in rng.permutation(count)]


def _truth_row(name: str, subject: int, scene: Scene) -> dict[str, str]:
    truth, traits = scene.truth, scene.truth.traits
    label = "spoof" if traits.fake else "live"
    return {
        "scan": name,
        "true_defect": truth.defect,
        "truth": "good" if truth.good else "bad",
        "subject": name.partition("/")[0],
        "label": "" if truth.defect == "no_finger" else label,
        "material": f"{traits.material} {traits.fake}" if traits.fake else "",
        "split": "test" if subject % 3 == 2 else "train",
        "simulated": "true",
    }


def _write_table(path: str, rows: list[dict[str, str]]) -> None:
    text = io.StringIO()
    table = csv.DictWriter(text, list(rows[0]))
    table.writeheader()
    table.writerows(rows)
    write_file(path, text.getvalue().encode())


def _slabs(scene: Scene) -> Iterator[NDArray[np.uint8]]:
    for start in range(0, scene.shape[0], _SLAB_ROWS):
        yield render(scene, start, start + _SLAB_ROWS)


def _images(scene: Scene) -> Iterator[NDArray[np.uint8]]:
    for slab in _slabs(scene):
        yield from (np.ascontiguousarray(bscan.T) for bscan in slab)


def _write_npy(stem: str, scene: Scene) -> None:
    header = {"descr": "|u1", "fortran_order": False, "shape": tuple(map(int, scene.shape))}
    with writing(f"{stem}.npy") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for slab in _slabs(scene):
            file.write(slab.tobytes())


def _write_tiff(stem: str, scene: Scene) -> None:
    rows, columns, depth = scene.shape
    # A TIFF writer seeks, which an upload cannot.
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder, "stack.tif")
        tifffile.imwrite(
            stack,
            _images(scene),
            shape=(rows, depth, columns),
            dtype=np.uint8,
            photometric="minisblack",
        )
        with stack.open("rb") as whole, writing(f"{stem}.tif") as file:
            copyfileobj(whole, file)


def _write_bscans(stem: str, scene: Scene) -> None:
    fs, path = filesystem(stem)
    surplus = scene.shape[0] + 1
    while fs.isfile(f"{path}/{surplus}.bmp"):  # of an earlier, longer volume
        fs.rm_file(f"{path}/{surplus}.bmp")
        surplus += 1
    for number, image in enumerate(_images(scene), start=1):
        encoded = io.BytesIO()
        Image.fromarray(image).save(encoded, "BMP")
        write_file(f"{stem}/{number}.bmp", encoded.getbuffer())


_WRITERS = (_write_npy, _write_tiff, _write_npy, _write_bscans, _write_npy)
