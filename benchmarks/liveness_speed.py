"""How long the spoof detectors take for a print, on one core."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fsdist
from benchmarks.liveness_baselines import local_binary_patterns
from benchmarks.measuring import Figure, least_seconds, real_data
from fsdist.analysis.studies.prints.running import run_studies
from fsdist.prints.deep.descriptor import describe_with
from fsdist.prints.deep.weights import DEFAULT_NETWORK, fetch_network
from fsdist.prints.texture.vectors import texture_of, vector_by
from fsdist.variables.prints import PAPER_FEATURES

timed = partial(least_seconds, runs=3, clock=time.process_time)


def each(function, images):
    return lambda: [function(image) for image in images]


def against(ours, theirs, count):
    return (
        f"{theirs / ours:.1f}x ({1000 * ours / count:.0f} against {1000 * theirs / count:.0f} ms)"
    )


def whole_job(files, images, size) -> Figure:
    """Time `detect` from stored pixels to the published table, on a worker in this process."""
    from testbed.clients import in_process_client

    with (
        tempfile.TemporaryDirectory() as scratch,
        in_process_client() as client,
    ):
        store, model = Path(scratch, "store"), Path(scratch, "model")
        count = fsdist.ingest_prints(files, store, ppi=500, client=client).scans
        fsdist.train(store, model, limit=40, client=client)
        ours, theirs = timed(
            partial(fsdist.detect, store, model, force=True, client=client),
            each(local_binary_patterns, images),
        )
    ratio = against(ours / count, theirs / len(images), 1)
    return Figure(
        f"`detect` with `texture`, the whole job, {size}, against local binary patterns",
        ratio,
        "4x",
        "real",
    )


def study() -> Figure:
    """Time conditions of `study prints` against scikit-learn's search of the same settings."""
    rng = np.random.default_rng(0)
    live, subjects = np.arange(1000) % 2 == 0, np.arange(1000) // 50
    features = rng.normal(size=(1000, 9)) + 0.7 * live[:, None]
    table = pd.DataFrame(features, map(str, range(1000)), PAPER_FEATURES)
    table = table.assign(label=np.where(live, "live", "spoof"), subject=subjects)
    table["ppi"], table["pressure"] = 500, np.where(subjects % 2, "normal", "high")
    choices = {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.1, 0.5, 2.5]) / 9}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), choices, cv=GroupKFold())

    def plain():
        for rows in (subjects % 2 == 0, subjects % 2 == 1):
            search.fit(features[rows], live[rows], groups=subjects[rows])

    ours, theirs = timed(partial(run_studies, table, ["pressure"]), plain)
    what = "`study prints`, a condition of 500 prints, against scikit-learn's grid search"
    return Figure(what, against(ours, theirs, 2), data="simulated")


def figures() -> Iterator[Figure]:
    yield study()
    if (data := real_data()) is None:
        return
    for folder, ppi, count in (("biometrika/Training", 500, 12), ("hiscan", 1000, 4)):
        files = sorted((data / "prints" / folder).rglob("*.png"))
        images = [
            np.array(Image.open(file).convert("L"))
            for file in files[:: len(files) // count][:count]
        ]
        size = "x".join(map(str, images[0].shape[::-1]))
        texture = each(partial(texture_of, ppi=ppi), images)
        ours, theirs = timed(texture, each(local_binary_patterns, images))
        yield Figure(
            f"`texture` features and checks, {size}, against local binary patterns",
            against(ours, theirs, count),
            data="real",
        )
        if ppi == 500:
            yield whole_job(data / "prints" / folder, images, size)
        if find_spec("torch"):
            from fsdist.prints.deep.resnet import ResNet

            network = fetch_network(DEFAULT_NETWORK)
            deep = each(partial(vector_by, partial(describe_with, network), ppi=ppi), images)
            bare = each(ResNet(network).activations, [image.astype(np.float32) for image in images])
            *ours, theirs = timed(texture, deep, bare)
            yield Figure(
                f"`deep` features, {size}, against one pass of the bare network's three stages",
                against(sum(ours), theirs, count),
                data="real",
            )
