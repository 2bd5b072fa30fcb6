"""The verdict's errors with default thresholds, on scans that played no part in tuning."""

from collections.abc import Iterable, Iterator
from itertools import cycle

import numpy as np
import pandas as pd

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.analysis.studies.volumes import detection_curves
from fsdist.profile.scanner import BUILT_IN, Scanner
from testbed import phantoms, real_volumes

FIRST_SEED = 200_000  # tuning used seeds below 1,000
GOOD = ("none", "tremor")
_TURNS = [each for defect in phantoms.DEFECTS for each in ("none", defect)]


def figures() -> Iterator[Figure]:
    paper = BUILT_IN["oct-finger"]
    glass = paper.model_copy(update={"cover_glass": True})
    for scanner, count in ((paper, 1000), (glass, 500)):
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
        yield Figure(what, f"{hits.mean():.1%} ({hits.sum()} of {len(hits)})", target, data)
    by_score = detection_curves(table, good.to_numpy()).summary.set_index("score")
    measured = f"{by_score.loc['qs1', 'found_at_3%']:.1%}"
    yield Figure("Bad scans that `qs1` alone finds at 3% rejected", measured, "", data)
