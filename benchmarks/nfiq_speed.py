"""NFIQ on one core, against the minutia extraction of NIST's C code."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.measuring import Figure, least_seconds, real_data
from benchmarks.nfiq_baseline import nist_extraction
from fsdist.prints.images import Grey, as_grey
from fsdist.prints.nfiq import nfiq


def figures() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    paths = sorted(data.glob("prints/biometrika/Training/**/*.png"))[::20]
    small = [as_grey(Image.open(path)) for path in paths]
    yield _against_nist("NFIQ, 312x372", small, "4x")
    paths = sorted(data.glob("nfiq/nist_wsq_ref/*.png"))[:4]
    large = [as_grey(Image.open(path)) for path in paths]
    large = [_tiled(image, 1000) for image in large]
    yield _against_nist("NFIQ, tiled or cropped to 1000x1000", large)


def _against_nist(what: str, images: list[Grey], target: str = "") -> Figure:
    seconds = [
        least_seconds(partial(nfiq, image), nist_extraction(image), clock=time.process_time)
        for image in images
    ]
    ours, theirs = 1000 * np.mean(seconds, axis=0)
    measured = f"{theirs / ours:.1f}x NIST's C code ({ours:.1f} ms against {theirs:.0f})"
    return Figure(what, measured, target, f"{len(images)} real prints")


def _tiled(image: Grey, side: int) -> Grey:
    return np.pad(image, (0, side), mode="symmetric")[:side, :side].copy()
