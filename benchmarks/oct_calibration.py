"""The time that `calibrate` and the OCT studies take on the results of 10,000 scans."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import fsdist
from benchmarks.measuring import Figure, least_seconds
from fsdist.analysis.calibration.thresholds import FOLDS, calibrate_table
from fsdist.analysis.studies.volumes import LEVELS, detection_curves, shake_layers
from fsdist.oct.quality.verdict import EVIDENCE
from fsdist.profile.scanner import BUILT_IN
from testbed import plain_oct

COUNT = 10_000
DEFECTS = ("none",) * 8 + ("tremor", "lifted", "shaken", "pressed")


def figures() -> Iterator[Figure]:
    scanner, rng = BUILT_IN["oct-finger"], np.random.default_rng(0)
    found = [fsdist.assess(fsdist.simulate_volume(*each)[0]) for each in enumerate(DEFECTS)]
    few = pd.DataFrame([{k: v.item() for k, v in each.items() if not v.ndim} for each in found])
    picks = rng.integers(len(few), size=COUNT)
    numbers = few.select_dtypes("number").iloc[picks].reset_index(drop=True)
    scans = numbers * rng.lognormal(0, 0.05, numbers.shape)
    good = few["accepted"].to_numpy()[picks] ^ (rng.random(COUNT) < 0.03)

    def tree() -> None:
        model = DecisionTreeClassifier(max_leaf_nodes=len(EVIDENCE))
        cross_val_predict(model, scans[list(EVIDENCE)], good, cv=FOLDS)
        model.fit(scans[list(EVIDENCE)], good)

    layer = found[0]["outer_depth"].to_numpy()
    calibrating, growing, tracing, shaking, plain = least_seconds(
        lambda: calibrate_table(scans, good, scanner.thresholds, 0.015),
        tree,
        lambda: detection_curves(scans, good),
        lambda: shake_layers([layer] * 10, scanner),
        lambda: plain_oct.qs1(layer - plain_oct.fit_surface(layer)),
        runs=2,
        clock=time.process_time,
    )
    data = f"{COUNT:,} rows varied from {len(few)} simulated scans"
    measured = f"{calibrating:.2f} s; {growing / calibrating:.1f}x as fast as a decision tree"
    yield Figure("`calibrate`, with its cross-validation", measured, "", data)
    yield Figure("`study detection`", f"{tracing:.3f} s", "", data)
    measured = f"{shaking * 5:.2f} s; {plain * 10 * len(LEVELS) / shaking:.0f}x as fast as plain"
    yield Figure("`study shaking`, 50 scans", measured, "", "simulated")
