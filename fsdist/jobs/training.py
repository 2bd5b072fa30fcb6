"""The job that turns a store's labelled scans into a model."""

import math
import time
from dataclasses import dataclass
from typing import Unpack, cast

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.descriptors import Columns, Vectors, add_steps, descriptor_of, require_deep_extra
from fsdist.liveness.card import Card, Method
from fsdist.liveness.classifiers import CLASSIFIERS, PAPER_CLASSIFIERS
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.fitting import Variants
from fsdist.liveness.learning import fit_model
from fsdist.liveness.model import Model
from fsdist.liveness.model_file import require_room_for_model, save_model
from fsdist.liveness.rates import Rates
from fsdist.liveness.training_set import require_both_labels, training_set
from fsdist.locations import Location
from fsdist.prints.deep.weights import DEFAULT_NETWORK, fetch_network, network_title
from fsdist.prints.texture.variants import VARIANT_COUNT
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_optics
from fsdist.store.selection import select

_METHODS = {"prints": ("texture", "deep", "paper"), "oct": ("signs",)}


@dataclass
class Training:
    """What `train` did. After a dry run there is only the summary."""

    summary: Summary
    card: Card | None = None
    validated: Rates | None = None
    """The rates on held-out folds."""
    validated_touches: Rates | None = None


def train(
    store: Location,
    model: Location,
    *,
    where: str | None = None,
    method: str | None = None,
    classifier: str | None = None,
    network: Location | None = None,
    pool_sensors: bool = False,
    include_test: bool = False,
    **options: Unpack[RunOptions],
) -> Training:
    """Train on the labelled scans that meet `where`, and write the file `model`.

    `method` is texture (the default), deep or paper; an OCT store has only signs. `classifier` is
    for paper and signs. `network` is for deep: a name on the Hugging Face hub, or a folder.
    The test split and copies of its images are left out unless `include_test` is set.
    """
    started = time.perf_counter()
    source = Store.open(store)
    method, classifier = _settled(source, method, classifier, network)
    require_room_for_model(model)
    with Run(**options) as run:
        table, digests = run.table(source), run.contents(source).catalog["_digest"]
        wanted = select(table, where).index
        if where is not None and wanted.empty:
            raise FsdistError(f"No scan meets the condition {where}.")
        chosen, lists, notes = training_set(
            table, wanted, digests, pool_sensors=pool_sensors, include_test=include_test
        )
        scans = _spread(chosen.index, run.limit)
        summary = Summary("train", run.dry_run, len(scans), lists=lists, notes=notes)
        summary.left = len(chosen) - len(scans)
        name = str(network or DEFAULT_NETWORK)
        weights = fetch_network(name) if method == "deep" else {}
        descriptor = descriptor_of(method, weights)
        add_steps(summary, descriptor.compute(run, source, scans))
        if run.dry_run:
            return Training(summary)
        features, variants, usable = _examples(run, source, descriptor, chosen.loc[scans], summary)

    identity = descriptor.identity.model_copy(
        update={"network": network_title(name) if weights else None}
    )
    optics = stored_optics(source) if source.kind == "oct" else None
    fitted = fit_model(
        usable, features, identity, classifier, descriptor.families, variants, optics
    )
    save_model(
        Model(fitted.card, fitted.detectors, frozenset(digests[usable.index]), weights), model
    )
    summary.notes += fitted.notes
    summary.seconds = time.perf_counter() - started
    return Training(summary, fitted.card, fitted.validated, fitted.validated_touches)


def _settled(
    store: Store, method: str | None, classifier: str | None, network: Location | None
) -> tuple[Method, str]:
    """Fill in the defaults, and refuse options that would be ignored."""
    methods = _METHODS[store.kind]
    implied = "deep" if network else "paper" if classifier else None
    method = method or (implied if implied in methods else methods[0])
    if method not in methods:
        raise FsdistError(
            f"--method {method} does not fit this store. Choose from: {', '.join(methods)}."
        )
    if network and method != "deep":
        raise FsdistError("--network is for --method deep only.")
    if method == "deep":
        require_deep_extra()
    if method in ("texture", "deep"):
        if classifier:
            raise FsdistError(f"--classifier is for --method paper; {method} has its own.")
        return cast(Method, method), "linear"
    if classifier not in (None, *PAPER_CLASSIFIERS):
        raise FsdistError(f"--classifier must be one of {', '.join(PAPER_CLASSIFIERS)}.")
    return cast(Method, method), classifier or "svm"


def _spread(scans: pd.Index, most: int | None) -> pd.Index:
    """Take scans from all over: the first few would have only one label."""
    return scans[np.linspace(0, len(scans) - 1, min(len(scans), most or len(scans))).astype(int)]


def _examples(
    run: Run, store: Store, descriptor: Vectors | Columns, chosen: pd.DataFrame, summary: Summary
) -> tuple[Array, Variants | None, pd.DataFrame]:
    """Return the features of the scans that have any, their variants, and their rows."""
    usable = chosen[~chosen.index.isin(summary.failed)]
    causes = [f"{scan}: {cause}" for scan, cause in list(summary.failed.items())[:1]]
    require_both_labels(usable, causes and [f"{len(summary.failed):,} failed, such as", *causes])
    features = descriptor.read(run, store, usable.index)
    if isinstance(descriptor, Columns):
        measured = np.isfinite(features).any(axis=1)
        if not measured.all():
            summary.lists["Left out, as nothing could be measured"] = usable.index[
                ~measured
            ].tolist()
        require_both_labels(usable[measured], ["In the others nothing could be measured."])
        return features[measured], None, usable[measured]
    # Many prints are variety enough, so variants only fill the room that they leave.
    room = math.ceil((CLASSIFIERS["linear"].most_rows - len(usable)) / VARIANT_COUNT)
    if room <= 0:
        return features, None, usable
    varied = _spread(usable.index, room)
    add_steps(summary, descriptor.compute(run, store, varied, variants=True))
    varied = varied[~varied.isin(summary.failed)]
    return features, descriptor.read_variants(run, store, usable.index, varied), usable
