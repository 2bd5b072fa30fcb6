"""The features of each method: computed once as a job, kept in the store, and read as a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash

from fsdist.errors import DamagedData, FsdistError
from fsdist.liveness.card import Features, Method
from fsdist.liveness.classifiers.classifier import Array, Family
from fsdist.liveness.fitting import Variants
from fsdist.measure import Measure
from fsdist.prints.deep.weights import Network
from fsdist.prints.texture import descriptor as texture
from fsdist.prints.texture.vectors import Describe, print_vector, variant_vectors
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.packs import Row
from fsdist.store.scans import read_arrays
from fsdist.variables.extraction import FAKE_SIGNS
from fsdist.variables.prints import PAPER_FEATURES

NETWORK_VOTE = 0.5  # of the texture's: the network needs more fingers to learn from


class Part(NamedTuple):
    """A stretch of a feature vector that one step computes."""

    name: str
    settings: dict[str, Any]
    describe: Describe
    family: Family

    def step(self, variants: bool) -> Measure:
        return Measure(
            f"{self.name}-variants" if variants else self.name,
            partial(_row, variant_vectors if variants else print_vector, self.describe),
            version=self.settings,
            kind="prints",
            auxiliary=variants,
        )


@dataclass(frozen=True)
class Vectors:
    """Features that are kept as arrays, since they are too many for the table."""

    method: Method
    parts: tuple[Part, ...]

    @property
    def families(self) -> tuple[Family, ...]:
        return tuple(part.family for part in self.parts)

    @property
    def identity(self) -> Features:
        versions = {part.name: part.settings["method"] for part in self.parts}
        return Features(
            method=self.method,
            versions=versions,
            length=sum(family.length for family in self.families),
        )

    def compute(
        self, run: Run, store: Store, scans: pd.Index, variants: bool = False
    ) -> list[Summary]:
        summaries = []
        for part in self.parts:
            summaries.append(measure_scans(run, store, part.step(variants), scans))
            scans = scans[~scans.isin(summaries[-1].failed)]
        return summaries

    def read(self, run: Run, store: Store, scans: pd.Index, variants: bool = False) -> Array:
        """Return a row for each of `scans`, or with `variants` a stack of rows."""
        parts = []
        for part in self.parts:
            step = part.step(variants)
            rows = run.contents(store).rows(step.name).loc[scans]
            try:
                arrays = dict(read_arrays(store, rows))
            except DamagedData as error:
                raise FsdistError(
                    f"Stored features are damaged: {error}. Give --force to compute them again."
                ) from None
            parts.append(np.stack([arrays[scan]["vector"] for scan in scans]))
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def read_variants(self, run: Run, store: Store, scans: pd.Index, varied: pd.Index) -> Variants:
        """Return the variants of `varied`, as copies of rows of `scans`."""
        stacks = self.read(run, store, varied, variants=True)
        rows = scans.get_indexer(varied).repeat(stacks.shape[1])
        return Variants(stacks.reshape(len(rows), -1), rows)


@dataclass(frozen=True)
class Columns:
    """Features that are result variables."""

    identity: Features
    measure: Callable[[Run, Store, pd.Index], Summary]
    families: tuple[Family, ...] = ()

    def compute(self, run: Run, store: Store, scans: pd.Index) -> list[Summary]:
        return [self.measure(run, store, scans)]

    def read(self, run: Run, store: Store, scans: pd.Index) -> Array:
        (step,) = self.identity.versions
        rows = run.contents(store).rows(step)
        return rows.reindex(index=scans, columns=self.identity.names).to_numpy(float)


def descriptor_of(method: Method, network: Network) -> Vectors | Columns:
    match method:
        case "texture":
            return Vectors(method, (_texture(),))
        case "deep":
            return Vectors(method, (_texture(), _network(network)))
        case "paper":
            return _paper()
        case "signs":
            return _signs()


def require_deep_extra() -> None:
    if not (find_spec("torch") and find_spec("huggingface_hub")):
        raise FsdistError("The deep method needs an extra: pip install 'fsdist[deep]'.")


def add_steps(summary: Summary, steps: list[Summary]) -> None:
    """Count the work of computing features as part of the step that needed them."""
    for step in steps:
        summary.failed = step.failed | summary.failed
        summary.bytes = max(summary.bytes, step.bytes)
        summary.worker_memory = max(summary.worker_memory, step.worker_memory)
        summary.tasks += step.tasks


def _row(
    vectors: Callable[..., np.ndarray], describe: Describe, pixels: np.ndarray, ppi: float
) -> Row:
    return {"vector": vectors(describe, pixels, ppi)}


def _texture() -> Part:
    settings = {"method": texture.METHOD_VERSION}
    return Part("texture", settings, texture.describe_texture, Family(texture.LENGTH))


def _network(network: Network) -> Part:
    require_deep_extra()
    from fsdist.prints.deep import descriptor as deep

    hasher = xxhash.xxh3_64()
    for _, array in sorted(network.items()):
        hasher.update(array.tobytes())
    try:
        length = deep.length_of(network)
    except (KeyError, ValueError) as error:
        raise FsdistError(f"The model's network is damaged ({error}). Train it again.") from None
    settings = {"method": deep.METHOD_VERSION, "weights": hasher.hexdigest()}
    return Part(
        "network", settings, partial(deep.describe_with, network), Family(length, NETWORK_VOTE)
    )


def _paper() -> Columns:
    from fsdist.prints.measures import FEATURES

    return Columns(
        _named("paper", FEATURES, PAPER_FEATURES),
        lambda run, store, scans: measure_scans(run, store, FEATURES, scans),
    )


def _signs() -> Columns:
    from fsdist.jobs.extraction import extract_volumes
    from fsdist.oct.extraction.volume import EXTRACT

    return Columns(_named("signs", EXTRACT, FAKE_SIGNS), extract_volumes)


def _named(method: Method, step: Measure, names: tuple[str, ...]) -> Features:
    versions = {step.name: step.settings["method"]}
    return Features(method=method, versions=versions, length=len(names), names=list(names))
