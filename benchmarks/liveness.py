"""How well each method tells live fingers from spoofs that it has not seen, on real prints.

`deep` takes most of its 20 minutes.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import fsdist
from benchmarks.liveness_baselines import linear_svm, lpq_with_variants, ridge
from benchmarks.measuring import Figure, real_data
from fsdist.liveness.classifiers import PAPER_CLASSIFIERS
from fsdist.liveness.intervals import share

TARGETS = {
    ("texture", "Biometrika"): "97%",
    ("deep", "Biometrika"): "98.5%",
    ("texture", "Hi-Scan"): "99%",
    ("deep", "Hi-Scan"): "99%",
}


def stored(data, scratch):
    """Return a store for each sensor. Names begin with the finger, or with the subject."""
    stores = {"Biometrika": Path(scratch, "biometrika"), "Hi-Scan": Path(scratch, "hiscan")}
    fsdist.ingest_prints(
        data / "prints/biometrika", stores["Biometrika"], ppi=500, pattern="{finger}_{impression}"
    )
    fsdist.ingest_prints(
        data / "prints/hiscan",
        stores["Hi-Scan"],
        ppi=1000,
        pattern="{subject}_{finger}_{impression}",
    )
    return stores


def table_of(store):
    table = fsdist.query(store, "SELECT * FROM scans").set_index("scan")
    group = table["subject" if "subject" in table else "finger"]
    return table.assign(group=group.astype(int), live=table["label"] == "live")


def trials(stores):
    """Yield a sensor, a title, and for each fit the scans to train on and to test on."""

    def each_left_out(folds):
        return [(folds.index[folds != k], folds.index[folds == k]) for k in folds.unique()]

    table = table_of(stores["Biometrika"])
    training = table[table["split"] == "train"]
    # The casts' numbers come in five runs of 40, probably one for each material.
    runs = (training["group"] % 5).where(training["live"], (training["group"] - 1) // 40)
    yield "Biometrika", "a fifth of the fingers and a run of casts left out", each_left_out(runs)
    alike = each_left_out(look_alikes(stores["Biometrika"], training))
    yield "Biometrika", "fingers and casts that look alike left out", alike
    test = table.index[table["split"] == "test"]
    yield "Biometrika", "Training against Testing", [(training.index, test)]
    yield "Hi-Scan", "each person left out", each_left_out(table_of(stores["Hi-Scan"])["group"])


def look_alikes(store, table):
    """Put each finger and each cast into one of five clusters of its label, by its patterns."""
    from sklearn.cluster import KMeans

    fsdist.features(store, method="texture")
    vectors = fsdist.open_features(store, "texture").sel(scan=table.index.tolist())
    patterns = pd.DataFrame(vectors[:, :7484].values.astype(float), table.index)
    clusters = []
    for _, part in table.groupby("live"):
        means = patterns.loc[part.index].groupby(part["group"]).mean()
        found = KMeans(5, n_init=3, random_state=0).fit_predict(means)
        clusters.append(part["group"].map(pd.Series(found, means.index)))
    return pd.concat(clusters)


def among(scans):
    return f"scan IN ({', '.join(map(repr, scans))})"


def by_fsdist(options, store, train, test):
    """Return each test scan's prediction, which is missing if it was declined."""
    model = store.with_suffix(".model")
    fsdist.train(store, model, where=among(train), **options)
    fsdist.detect(store, model, where=among(test))
    return table_of(store)["prediction"][test].to_numpy()


def by_lpq(classifier, known, store, train, test):
    table = table_of(store)
    if store not in known:
        prints = fsdist.open_prints(store)
        known[store] = {
            scan: lpq_with_variants(prints.sel(scan=scan).values, ppi, among_few=len(table) <= 200)
            for scan, ppi in table["ppi"].items()
        }
    stacks = np.array([known[store][scan] for scan in train])
    live, groups = (table.loc[train, name].repeat(stacks.shape[1]) for name in ("live", "group"))
    predict = classifier(np.concatenate(stacks), live.to_numpy(), groups.to_numpy())
    return np.where(predict(np.array([known[store][scan][0] for scan in test])), "live", "spoof")


def methods():
    known = {}
    yield "LPQ, linear SVM", partial(by_lpq, linear_svm, known)
    yield "LPQ, ridge", partial(by_lpq, ridge, known)
    for classifier in PAPER_CLASSIFIERS:
        yield f"paper, {classifier}", partial(by_fsdist, {"classifier": classifier})
    yield "texture", partial(by_fsdist, {})
    if find_spec("torch"):
        yield "deep", partial(by_fsdist, {"method": "deep"})


def accuracy(method, store, splits):
    """A print that is declined counts as wrong."""
    said = np.concatenate([method(store, *split) for split in splits])
    tested = table_of(store).loc[np.concatenate([test for _, test in splits])]
    rate = share(said == tested["label"].to_numpy(), tested["group"].to_numpy())
    return f"{rate.value:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"


def figures() -> Iterator[Figure]:
    if (data := real_data()) is None:
        return
    with tempfile.TemporaryDirectory() as scratch:
        stores = stored(data, scratch)
        chosen = list(trials(stores))
        for name, method in methods():
            for sensor, title, splits in chosen:
                measured = accuracy(method, stores[sensor], splits)
                target = TARGETS.get((name, sensor), "")
                yield Figure(f"{name}: {sensor}, {title}", measured, target, "real")
