"""How near the layers come to the labels of real B-scans, and to simulated truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.analysis.studies.volumes import shake_layers
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scanners import rescan
from fsdist.simulate.oct.scene import Truth, build_scene
from testbed import plain_oct
from testbed.artefacts import UNSEEN
from testbed.phantoms import phantom
from testbed.real_volumes import IN_AIR, against_labels, in_air_volume, real_bscans

FIRST_SEED = 100_000  # training and tuning used seeds below 20,000
SCANS = 40
RANDOM_SCANNERS = 100
PAPER = BUILT_IN["oct-finger"]
GLASS = PAPER.model_copy(update={"cover_glass": True})


def figures() -> Iterator[Figure]:
    if data := real_data():
        yield from _real(data)
    yield from _simulated()
    yield from _random_scanners()
    yield from _unseen_artefacts()


def _real(data: Path) -> Iterator[Figure]:
    found = fsdist.assess(real_bscans(data), "zjut-eifd")
    inside, error = against_labels(found.outer_depth.values, found.inner_depth.values, data)
    plain_inside, plain_error = against_labels(*plain_oct.candidates(real_bscans(data), 9.3), data)
    used = "real, one finger, used in tuning"
    measured = f"{inside:.1%} (plain: {plain_inside:.1%})"
    yield Figure("Outer layer within the labelled band", measured, "99%", used)
    measured = f"{error:.2f} voxels (plain: {plain_error:.1f})"
    yield Figure("Inner layer's mean error", measured, "2.7", used)
    for name in IN_AIR:
        volume, scanner, outer, inner = in_air_volume(data, name)
        found = fsdist.assess(volume, scanner)
        near = (
            np.abs(found.outer_depth.values - outer) <= 10,
            np.abs(found.inner_depth.values - inner) <= 16,
        )
        yield Figure(
            f"In air, {name}: columns with the outer layer within 10 voxels, the inner within 16",
            " / ".join(f"{each.mean():.0%}" for each in near),
            "95% / 80%",
            "real, model-labelled, looked at in design",
        )


def _simulated() -> Iterator[Figure]:
    seeds = range(FIRST_SEED, FIRST_SEED + SCANS)

    def simulated(seed: int, on_glass: bool) -> tuple[np.ndarray, np.ndarray]:
        volume, truth = fsdist.simulate_volume(seed, scanner=GLASS if on_glass else PAPER)
        return volume, truth.outer_depth

    def plainer(seed: int, on_glass: bool) -> tuple[np.ndarray, np.ndarray]:
        return phantom(seed, glass=on_glass)

    for name, make in {"simulated": simulated, "phantoms": plainer}.items():
        for scanner in (PAPER, GLASS):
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
    correlation = shake_layers(layers, PAPER).summary["correlation"][0]
    yield Figure("Added shaking against mean `qs1`", f"{correlation:.2f}", "near -0.96", used)


def _shares_right(found: xr.Dataset, truth: Truth) -> tuple[float, float]:
    """Return the share of columns with the outer layer within 3 voxels, and the inner within 10."""
    shares = []
    for name, voxels in (("outer_depth", 3), ("inner_depth", 10)):
        true = getattr(truth, name)[1::3, 1::3][: found.sizes["y"], : found.sizes["x"]]
        shares.append(np.mean(np.abs(found[name].values - true)[np.isfinite(true)] <= voxels))
    return shares[0], shares[1]


def _random_scanners() -> Iterator[Figure]:
    for scanner in (PAPER, GLASS):
        shares, same = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + RANDOM_SCANNERS):
            scene = build_scene(seed, "none", scanner, PAPER_SHAPE)
            clean = render(scene)
            found = fsdist.assess(rescan(clean, scene), scanner)
            shares.append(_shares_right(found, scene.truth))
            same.append(found.accepted == fsdist.assess(clean, scanner).accepted)
        where = "under glass" if scanner.cover_glass else "in air"
        used = f"{RANDOM_SCANNERS} simulated"
        outer, inner = np.transpose(shares)
        yield Figure(
            f"Random scanners {where}: scans with the outer layer within 3 voxels in 97% of "
            "columns, and with the inner within 10 in 90%",
            f"{np.mean(outer >= 0.97):.0%} / {np.mean(inner >= 0.9):.0%} "
            f"(of all columns: {outer.mean():.1%} / {inner.mean():.1%})",
            "99%",
            used,
        )
        yield Figure("The same: verdict as on a clean scanner", f"{np.mean(same):.0%}", "99%", used)


def _unseen_artefacts() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    for scanner in (PAPER, GLASS):
        scans = [
            fsdist.simulate_volume(FIRST_SEED + index, "none", scanner, (15, 200, 512))
            for index in range(10)
        ]
        shares = {
            name: np.mean(
                [_shares_right(fsdist.assess(add(v, rng), scanner), t) for v, t in scans], 0
            )
            for name, add in UNSEEN.items()
        }
        outer, inner = np.transpose(list(shares.values()))
        worst = min(shares, key=lambda name: shares[name].min())
        yield Figure(
            f"{len(shares)} kinds of artefact left out of training"
            + ", under glass" * scanner.cover_glass
            + ": columns with the outer / the inner layer right",
            f"{outer.mean():.1%} / {inner.mean():.1%} (worst, {worst}: {shares[worst].min():.0%})",
            "97% / 90%",
            "10 simulated",
        )
