"""How well prints, motion repair, sweat glands and the signs of a fake come out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.simulate.oct.volume import simulate_volume
from testbed.extraction import ALONG_X, correlation, marked_glands
from testbed.real_volumes import SCANNER, real_bscans

# The method was tuned on seeds below 2000.
SEEDS = range(2000, 2060)
ON_GLASS = {"scanner": "zjut-eifd", "shape": (400, 400, 300)}
GLAND_REACH_UM = 100
LAYERS = ("outer", "inner")


def figures() -> Iterator[Figure]:
    yield from _prints("Good scans", LAYERS, "0.9")
    yield from _prints("Good scans, ridges along x", LAYERS, "0.9", **ALONG_X)
    yield from _prints("Good scans on glass", LAYERS, "0.9", **ON_GLASS)
    yield from _prints("Worn skin", ("inner",), "0.85", wear=1)
    yield from _prints("Shaken scans", LAYERS, "0.85", defect="shaken")
    yield from _prints("Shaken scans, ridges along x", LAYERS, "0.85", defect="shaken", **ALONG_X)
    yield _simulated_glands()
    if data := real_data():
        yield from real_glands(data)


def _prints(what: str, layers: tuple[str, ...], target: str, **options: Any) -> Iterator[Figure]:
    repairs = (True, False) if "defect" in options else (True,)
    scores = np.empty((len(SEEDS), len(repairs), len(layers)))
    repaired = 0
    for scan, seed in enumerate(SEEDS):
        volume, truth = simulate_volume(seed, **options)
        for index, repair in enumerate(repairs):
            found = fsdist.extract_prints(volume, options.get("scanner"), repair=repair)
            scores[scan, index] = [correlation(found[f"{x}_print"], truth.ridges) for x in layers]
            repaired += bool(found["repaired"])
    data = f"{len(SEEDS)} simulated"
    for index, layer in enumerate(layers):
        measured = f"{scores[:, 0, index].mean():.2f} (worst {scores[:, 0, index].min():.2f})"
        if len(repairs) > 1:
            measured += f"; {scores[:, 1, index].mean():.2f} without repair"
        yield Figure(f"{what}: {layer} print against the true ridges", measured, target, data)
    yield Figure(f"{what}: repaired", f"{repaired} of {len(SEEDS)}", data=data)


def _simulated_glands() -> Figure:
    found, true = [], []
    for seed in SEEDS:
        volume, truth = simulate_volume(seed)
        glands = fsdist.extract_prints(volume)
        places = np.stack([glands["gland_y"], glands["gland_x"]], axis=1)
        near = np.linalg.norm(places[:, None] - truth.glands, axis=2) * 20 < GLAND_REACH_UM
        found += near.any(axis=0).tolist()
        true += near.any(axis=1).tolist()
    measured = f"{np.mean(found):.1%} of {len(found):,}; {1 - np.mean(true):.0%} of finds are false"
    return Figure("Sweat glands found", measured, data=f"{len(SEEDS)} simulated")


def real_glands(data: Path) -> Iterator[Figure]:
    x = fsdist.extract_prints(real_bscans(data), SCANNER)["gland_x"].to_numpy()
    inside = np.array([(x >= mark.start) & (x < mark.stop) for mark in marked_glands(data)])
    hits, others = inside.any(axis=1), x[~inside.any(axis=0)]
    real = "10 real B-scans"
    yield Figure("Marked sweat glands found", f"{hits.sum()} of {len(hits)}", "80%", real)
    yield Figure(
        "Other finds", f"{len(others)}, at x = {others.round().astype(int).tolist()}", "", real
    )
