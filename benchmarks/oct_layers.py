"""How near the layers come to the labels of real B-scans, and to simulated truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.analysis.studies.volumes import shake_layers
from fsdist.profile.scanner import BUILT_IN
from testbed import plain_oct
from testbed.phantoms import phantom
from testbed.real_volumes import read_bscans, real_bscans

FIRST_SEED = 100_000  # tuning used seeds below 1,000
SCANS = 40


def figures() -> Iterator[Figure]:
    if data := real_data():
        yield from _real(data)
    yield from _simulated()


def against_labels(outer: np.ndarray, inner: np.ndarray, data: Path) -> tuple[float, float]:
    """Return the share of columns in the outer band, give or take 1, and the inner mean error."""
    centres = np.s_[1 : 3 * len(outer) : 3, 1::3]
    band = read_bscans(data / "oct/labels/outer")[centres] > 0
    top, bottom = band.argmax(axis=2), band.shape[2] - 1 - band[..., ::-1].argmax(axis=2)
    line = read_bscans(data / "oct/labels/inner")[centres].argmax(axis=2)
    return np.mean((outer >= top - 1) & (outer <= bottom + 1)), np.abs(inner - line).mean()


def _real(data: Path) -> Iterator[Figure]:
    found = fsdist.assess(real_bscans(data), "zjut-eifd")
    inside, error = against_labels(found.outer_depth.values, found.inner_depth.values, data)
    plain_inside, plain_error = against_labels(*plain_oct.candidates(real_bscans(data), 9.3), data)
    used = "real, one finger, used in tuning"
    measured = f"{inside:.1%} (plain: {plain_inside:.1%})"
    yield Figure("Outer layer within the labelled band", measured, "97%", used)
    measured = f"{error:.2f} voxels (plain: {plain_error:.1f})"
    yield Figure("Inner layer's mean error", measured, "3.5", used)


def _simulated() -> Iterator[Figure]:
    paper = BUILT_IN["oct-finger"]
    glass = paper.model_copy(update={"cover_glass": True})
    seeds = range(FIRST_SEED, FIRST_SEED + SCANS)

    def simulated(seed: int, on_glass: bool) -> tuple[np.ndarray, np.ndarray]:
        volume, truth = fsdist.simulate_volume(seed, scanner=glass if on_glass else paper)
        return volume, truth.outer_depth

    def plainer(seed: int, on_glass: bool) -> tuple[np.ndarray, np.ndarray]:
        return phantom(seed, glass=on_glass)

    for name, make in {"simulated": simulated, "phantoms": plainer}.items():
        for scanner in (paper, glass):
            errors = []
            for seed in seeds:
                volume, truth = make(seed, scanner.cover_glass)
                found = fsdist.assess(volume, scanner).outer_depth.values
                errors.append(np.nanmean(np.abs(found - truth[1:-2:3, 1:-2:3])))
            what = "Outer layer's mean error" + ", under glass" * scanner.cover_glass
            measured = f"{np.mean(errors):.2f} voxels (median scan: {np.median(errors):.2f})"
            yield Figure(what, measured, "0.6", f"{SCANS} {name}")

    scans = [fsdist.assess(fsdist.simulate_volume(seed)[0]) for seed in seeds]
    layers = [scan.outer_depth.values for scan in scans]
    d_outer = np.array([scan.d_outer for scan in scans])
    plain = np.array([np.nanmean(np.abs(each - plain_oct.fit_surface(each))) for each in layers])
    used = f"{SCANS} simulated"
    yield Figure("`d_outer`", f"{d_outer.mean():.2f} ± {d_outer.std():.2f}", "near 3.06", used)
    ratios = d_outer / plain
    measured = f"{ratios.mean():.2f}x (worst scan: {ratios.max():.3f}x)"
    yield Figure("Distance to the points, against the plain fit's", measured, "1x", used)
    correlation = shake_layers(layers, paper).summary["correlation"][0]
    yield Figure("Added shaking against mean `qs1`", f"{correlation:.2f}", "near -0.96", used)
