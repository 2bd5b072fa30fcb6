"""The verdict's errors with default thresholds, on scans that played no part in tuning."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.analysis.studies.volumes import detection_curves
from fsdist.profile.scanner import BUILT_IN, Scanner
from testbed import captures, phantoms, real_volumes

FIRST_SEED = 400_000  # tuning used seeds below 1,000
GOOD = ("none", "tremor")
_TURNS = [each for defect in phantoms.DEFECTS for each in ("none", defect)]


def figures() -> Iterator[Figure]:
    yield from unusable_captures()
    yield from good_scans()
    yield from four_defects()


def unusable_captures(each: int = 8) -> Iterator[Figure]:
    """Half of them lie on glass, and with real data half have real ridges."""
    for what, kinds, target in (
        ("of the kinds that the verdict was designed on", captures.UNUSABLE, "none"),
        ("of kinds left out of the design", captures.UNFORESEEN, "5%"),
    ):
        defects = {
            kind: [
                fsdist.assess(*captures.unusable(kind, seed, **_ridges(seed))).defect.item()
                for seed in range(FIRST_SEED + each * index, FIRST_SEED + each * (index + 1))
            ]
            for index, kind in enumerate(kinds)
        }
        accepted = Counter(kind for kind in kinds for name in defects[kind] if name in GOOD)
        count, data = each * len(kinds), f"{len(kinds)} kinds, simulated"
        which = "".join(f"; {kind}: {number}" for kind, number in accepted.items())
        measured = f"{accepted.total()} of {count}{which}"
        yield Figure(f"Unusable captures accepted, {what}", measured, target, data)
        if kinds is captures.UNUSABLE:
            named = sum(
                name in captures.UNUSABLE[kind][1] for kind in kinds for name in defects[kind]
            )
            yield Figure("Their cause named", f"{named} of {count}", "", data)
    if folder := real_data():
        areas = [fsdist.assess(*each).usable_area_mm2 for each in captures.not_fingers(folder)]
        measured = f"{np.count_nonzero(areas)} of {len(areas)}"
        yield Figure("Other things with any usable area", measured, "none", "real, tuned on")


def good_scans(count: int = 320) -> Iterator[Figure]:
    """Every mixture of glass, real ridges, worn skin and a random scanner."""
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        scanner = captures.ON_GLASS if seed % 2 else captures.IN_AIR
        traits = _ridges(seed) | {"wear": seed // 8 % 4 == 0, "random_scanner": seed // 4 % 2 == 0}
        found = fsdist.assess(fsdist.simulate_volume(seed, "none", scanner, **traits)[0], scanner)
        rows.append(
            (not found.accepted, "ridges" in traits, traits["wear"], traits["random_scanner"])
        )
    rejected, *kinds = np.array(rows).T
    groups = {"": np.ones(count, bool), ", drawn ridges on a clean scanner": ~kinds[0] & ~kinds[2]}
    groups |= zip((", real ridges", ", worn skin", ", random scanners"), kinds, strict=True)
    for what, among in groups.items():
        if among.any():
            yield Figure(f"Good scans rejected{what}", _share(rejected[among]), "1%", "simulated")


def _ridges(seed: int) -> dict[str, Any]:
    if not (data := real_data()) or seed // 2 % 2:
        return {}
    prints = captures.real_prints(data, held_out=True)
    return dict(zip(("ridges", "ppi"), prints[seed * 7 // 4 % len(prints)], strict=True))


def _share(hits: np.ndarray | pd.Series) -> str:
    return f"{hits.mean():.1%} ({hits.sum()} of {len(hits)})"


def four_defects() -> Iterator[Figure]:
    paper = BUILT_IN["oct-finger"]
    glass = paper.model_copy(update={"cover_glass": True})
    for scanner, count in ((paper, 400), (glass, 200)):
        scans = (
            (
                fsdist.simulate_volume(seed, defect, scanner, tremor_um=3 * paper.voxel_um.z)[0],
                defect,
            )
            for seed, defect in _plan(count)
        )
        yield from _errors(scans, scanner, f"{count} simulated" + " on glass" * scanner.cover_glass)
    for scanner in (paper, glass):
        scans = (
            (phantoms.phantom(seed, defect, scanner.cover_glass)[0], defect)
            for seed, defect in _plan(200)
        )
        yield from _errors(scans, scanner, "200 phantoms" + " on glass" * scanner.cover_glass)
    if data := real_data():
        scans = real_volumes.real_volumes(data, 120, FIRST_SEED)
        yield from _errors(scans, real_volumes.SCANNER, "120 built from real B-scans")


def _plan(count: int) -> Iterator[tuple[int, str]]:
    return zip(range(FIRST_SEED, FIRST_SEED + count), cycle(_TURNS))


def _errors(
    scans: Iterable[tuple[np.ndarray, str]], scanner: Scanner, data: str
) -> Iterator[Figure]:
    rows = []
    for volume, truth in scans:
        found = fsdist.assess(volume, scanner)
        rows.append({name: v.item() for name, v in found.items() if not v.ndim} | {"truth": truth})
    table = pd.DataFrame(rows)
    good, rejected, truth = table["truth"].isin(GOOD), ~table["accepted"], table["truth"]
    tremor = table["defect"] == "tremor"
    for what, hits, target in (
        ("Bad scans rejected", rejected[~good], "99%"),
        ("Empty scans rejected", rejected[truth == "no_finger"], "all"),
        ("Good scans rejected", rejected[good], "1.5%"),
        ("The right defect named", (table["defect"] == truth)[truth != "none"], "95%"),
        ("A tremor of 3 voxels named", tremor[truth == "tremor"], "95%"),
        ("Tremor named in steady scans", tremor[truth == "none"], "2%"),
    ):
        yield Figure(what, _share(hits), target, data)
    by_score = detection_curves(table, good.to_numpy()).summary.set_index("score")
    measured = f"{by_score.loc['qs1', 'found_at_3%']:.1%}"
    yield Figure("Bad scans that `qs1` alone finds at 3% rejected", measured, "", data)
