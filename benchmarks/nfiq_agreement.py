"""How often NFIQ agrees with NIST's code on real prints."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import Figure, real_data
from benchmarks.nfiq_baseline import nist_extraction
from fsdist.prints.images import Grey, as_grey, resample
from fsdist.prints.nfiq import nfiq
from fsdist.prints.nfiq.stages import PPI, analyse

_PPI_OF_FOLDER = {"prints/biometrika": 500, "prints/hiscan": 1000, "pores": 1200, "files": 500}
_SUFFIXES = {".png", ".bmp", ".tif", ".jpg"}


def figures() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    with (data / "nfiq/reference.csv").open() as table:
        same_class = [
            nfiq(Image.open(data / "nfiq" / row["file"])) == int(row["nfiq"])
            for row in csv.DictReader(table)
        ]
    yield _share("NFIQ class equals that of NIST's program", same_class, "all")
    same_minutiae = [has_nists_minutiae(image) for image in _other_prints(data)]
    yield _share("Every minutia and its reliability equal NIST's", same_minutiae, "99%")


def has_nists_minutiae(grey: Grey) -> bool:
    found = analyse(grey)
    ours = sorted(zip(found.minutiae["x"], found.minutiae["y"], found.reliability, strict=True))
    theirs = sorted((one.x(), one.y(), one.reliability()) for one in nist_extraction(grey)().get())
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=0, atol=1e-9)


def _other_prints(data: Path) -> Iterator[Grey]:
    for folder, ppi in _PPI_OF_FOLDER.items():
        for path in sorted((data / folder).rglob("*")):
            if path.suffix in _SUFFIXES:
                yield resample(as_grey(Image.open(path)), ppi, PPI)


def _share(what: str, agreed: list[bool], target: str) -> Figure:
    return Figure(what, f"{sum(agreed)} of {len(agreed)} images", target, "real")
