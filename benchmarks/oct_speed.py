"""The speed of `assess` on one core, against the paper's method in plain NumPy and SciPy."""

import time
from collections.abc import Iterator

import numpy as np

import fsdist
from benchmarks.measuring import Figure, least_seconds
from fsdist.profile.scanner import BUILT_IN
from testbed import plain_oct


def figures() -> Iterator[Figure]:
    paper = BUILT_IN["oct-finger"]
    glass = paper.model_copy(update={"cover_glass": True})
    volume, _ = fsdist.simulate_volume(0)
    on_glass, _ = fsdist.simulate_volume(0, scanner=glass)
    deep, floats = volume.astype(np.uint16) * 16, volume.astype(np.float32)
    calls = {
        "`assess`, 200x200x512": lambda: fsdist.assess(volume),
        "the same with a cover glass": lambda: fsdist.assess(on_glass, glass),
        "the same in 16 bits": lambda: fsdist.assess(deep),
        "the same in 32-bit floats": lambda: fsdist.assess(floats),
    }
    plain, *seconds = least_seconds(
        lambda: plain_oct.assess(volume), *calls.values(), runs=20, clock=time.process_time
    )
    for what, taken, target in zip(calls, seconds, ("15x", "15x", "12x", "8x"), strict=True):
        measured = f"{plain / taken:.1f}x plain ({1e3 * taken:.1f} ms against {1e3 * plain:.0f})"
        yield Figure(what, measured, target, "simulated")
