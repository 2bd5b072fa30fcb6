"""All nine features of a print, against NIST's minutia extraction alone.

NIST's code is made for 500 ppi, so it is given finer prints already reduced, which is less work.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.measuring import Figure, least_seconds, real_data
from benchmarks.nfiq_baseline import nist_extraction
from fsdist.prints.features import print_features
from fsdist.prints.images import Grey, as_grey, resample
from fsdist.simulate.prints.files import subject_prints

_PRINTS = 6


def _prints(folder: str, ppi: int) -> list[Grey]:
    if data := real_data():
        paths = sorted((data / "prints" / folder).rglob("*.png"))
        return [as_grey(Image.open(path)) for path in paths[:: len(paths) // _PRINTS]]
    return [image for _, image in subject_prints(1, 0, 1, [ppi], ["normal"])]


def figures() -> Iterator[Figure]:
    for folder, ppi in (("biometrika/Training", 500), ("hiscan", 1000)):
        prints = _prints(folder, ppi)
        seconds = [
            least_seconds(
                partial(print_features, image, ppi),
                nist_extraction(resample(image, ppi, 500)),
                runs=5,
                clock=time.process_time,
            )
            for image in prints
        ]
        ours, nists = 1000 * np.mean(seconds, axis=0)
        rows, columns = prints[0].shape
        yield Figure(
            f"All nine features, {columns}x{rows} at {ppi} ppi, against NIST's minutiae",
            f"{nists / ours:.1f}x ({ours:.1f} ms against {nists:.0f})",
            "2x",
            "real" if real_data() else "simulated",
        )
