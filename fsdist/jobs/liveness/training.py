"""The job that turns a store's labelled scans into a model."""

import time
from dataclasses import dataclass
from typing import Unpack, cast

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.liveness.descriptors import (
    Descriptor,
    descriptor_of,
    require_deep_extra,
    turned_patterns,
)
from fsdist.jobs.liveness.materials import select_with_live
from fsdist.liveness.card import Card, Method
from fsdist.liveness.classifiers import PAPER_CLASSIFIERS
from fsdist.liveness.model import Model
from fsdist.liveness.model_file import require_room_for_model, save_model
from fsdist.liveness.rates import Rates, require_share
from fsdist.liveness.training.fitting import Variants
from fsdist.liveness.training.learning import Examples, fit_model
from fsdist.liveness.training.limits import Altered
from fsdist.liveness.training.training_set import require_both_labels, training_set
from fsdist.locations import Location
from fsdist.prints.deep.weights import DEFAULT_NETWORK, fetch_network, network_title
from fsdist.prints.texture.variants import COPY_COUNT, VARIANT_COUNT
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_optics

_METHODS = {"prints": ("texture", "deep", "paper"), "oct": ("signs",)}

# Many prints are variety enough, so variants only fill the room that they leave.
_ENOUGH_ROWS = 5000
_FEW_PRINTS = 200  # so few get more variants each
_LEAST_VARIED = 100  # prints, whose altered copies the checks need


@dataclass
class Training:
    """What `train` did. After a dry run there is only the summary."""

    summary: Summary
    card: Card | None = None
    validated: Rates | None = None
    """The rates on held-out folds."""
    validated_touches: Rates | None = None


@takes_run_options
def train(
    store: Location,
    model: Location,
    *,
    where: str | None = None,
    method: str | None = None,
    classifier: str | None = None,
    network: Location | None = None,
    bpcer: float | None = None,
    pool_sensors: bool = False,
    include_test: bool = False,
    **options: Unpack[RunOptions],
) -> Training:
    """Train a spoof detector on labelled scans, and validate it on held-out fingers.

    Parameters
    ----------
    store : path or URL
        A store whose scans have a `label`, live or spoof.
    model : path or URL
        The file to write.
    where : str, optional
        An SQL condition that chooses the scans. One on `material` chooses among the spoofs.
    method : {"texture", "deep", "paper", "signs"}, optional
        By default texture for prints. OCT volumes have only signs.
    classifier : {"svm", "mlp", "knn", "opf"}, optional
        For paper and signs. By default svm.
    network : str or path, optional
        For deep: a ResNet's name on the Hugging Face hub, or its folder.
    bpcer : float, optional
        The share of live scans that may be called spoofs, such as 0.01. By default the threshold
        lies where both errors are rare.
    pool_sensors : bool
        Allow several sensors or resolutions.
    include_test : bool
        Train on the test split and on copies of its images too.
    **options

    Returns
    -------
    Training
        The summary, the model's card, and its error rates on held-out folds.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=3, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> fsdist.train("store", "model").card.training.materials
    {'latex': 8, 'silicone': 8}
    """
    started = time.perf_counter()
    source = Store.open(store)
    method, classifier = _settled(source, method, classifier, network)
    if bpcer is not None:
        require_share(bpcer)
    require_room_for_model(model)
    with Run(**options) as run:
        table, digests = run.table(source), run.contents(source).catalog["_digest"]
        wanted = select_with_live(table, where).index
        chosen, lists, notes = training_set(
            table, wanted, digests, pool_sensors=pool_sensors, include_test=include_test
        )
        if len(unread := chosen.index.difference(run.contents(source).readable.index)):
            lists["Left out, as their ingest failed"] = unread.tolist()
            chosen = chosen.drop(unread)
        scans = _spread(chosen.index, run.limit)
        summary = Summary("train", run.dry_run, len(scans), lists=lists, notes=notes)
        summary.left, summary.unread = len(chosen) - len(scans), len(unread)
        name = str(network or DEFAULT_NETWORK)
        weights = fetch_network(name) if method == "deep" else {}
        descriptor = descriptor_of(method, weights)
        measured = descriptor.compute(run, source, scans, summary)
        if run.dry_run:
            return Training(summary)
        examples = _examples(run, source, descriptor, chosen.loc[measured], summary)
        # A source that is read in place has its digest only now.
        trained_on = run.contents(source).catalog["_digest"][examples.table.index]

    identity = descriptor.identity.model_copy(
        update={"network": network_title(name) if weights else None}
    )
    optics = stored_optics(source) if source.kind == "oct" else None
    fitted = fit_model(examples, identity, classifier, descriptor.families, optics, bpcer)
    save_model(
        Model(fitted.card, fitted.detectors, frozenset(trained_on), weights, fitted.checks), model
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
    run: Run, store: Store, descriptor: Descriptor, scans: pd.DataFrame, summary: Summary
) -> Examples:
    """Read the features of those of `scans` that are fit to learn from, and of their variants."""
    causes = [f"{scan}: {cause}" for scan, cause in list(summary.failed.items())[:1]]
    require_both_labels(scans, causes and [f"{len(summary.failed):,} failed, such as", *causes])
    features, looks = descriptor.described(descriptor.read(run, store, scans.index))
    unfit = {"nothing could be measured": ~np.isfinite(features).any(axis=1)}
    if looks:
        unfit["they are no fingerprints"] = looks.ruled
        unfit["they show several fingers"] = looks.several_fingers
    left_out = {f"Left out, as {why}": scans.index[rows].tolist() for why, rows in unfit.items()}
    left_out = {heading: names for heading, names in left_out.items() if names}
    if left_out:
        summary.lists |= left_out
        fit = ~np.logical_or.reduce(list(unfit.values()))
        scans, features, looks = scans[fit], features[fit], looks and looks.of(fit)
        require_both_labels(scans, [f"{why}: {len(names):,}." for why, names in left_out.items()])
    if looks is None:
        return Examples(scans, features)

    room = (_ENOUGH_ROWS - len(scans)) // VARIANT_COUNT if descriptor.families else 0
    varying = descriptor.of_variants(
        among_few=bool(descriptor.families) and len(scans) <= _FEW_PRINTS
    )
    varied = varying.compute(run, store, _spread(scans.index, max(room, _LEAST_VARIED)), summary)
    if varied.empty:
        raise FsdistError(f"No print's variants could be measured: {min(summary.failed.values())}")
    found, rows = varying.read(run, store, varied), scans.index.get_indexer(varied)
    patterns = turned_patterns(found[0]["vector"][:, :COPY_COUNT])
    altered = Altered(patterns, found[0]["sensor_traits"], rows)
    variants = None
    if descriptor.families:
        stacks = varying.features(found)
        variants = Variants(stacks.reshape(-1, stacks.shape[-1]), rows.repeat(stacks.shape[1]))
    return Examples(scans, features, variants, looks, altered)
