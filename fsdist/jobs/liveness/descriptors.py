"""The features of each method: measured once, kept in the store, and read as a matrix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import ArrayLike

from fsdist.errors import DamagedData, FsdistError
from fsdist.liveness.card import Features, Method
from fsdist.liveness.checks import Appearance
from fsdist.liveness.classifiers.classifier import Array, Family
from fsdist.liveness.model import Model
from fsdist.measure import Measure
from fsdist.prints.deep.weights import DEFAULT_NETWORK, Network, fetch_network
from fsdist.prints.images import as_grey, resample
from fsdist.prints.texture import descriptor as patterns
from fsdist.prints.texture import scattering, vectors
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.scans import read_arrays
from fsdist.store.folder import Store

# The most that a family's opinion weighs beside that of the patterns, which err least alone.
_SCATTERING_VOTE, _NETWORK_VOTE = 0.5, 0.75
_VARIANTS_VERSION = 2

Arrays = Mapping[str, np.ndarray]


class Source(NamedTuple):
    """A measure that gives features, as an array `vector` or as `columns` of the table."""

    measure: Measure
    vary: Callable[..., Arrays] | None = None
    """Gives a print's variants a row each."""
    columns: Sequence[str] = ()

    def of_image(self, image: ArrayLike, ppi: float) -> Arrays:
        found = self.measure(image, ppi=ppi)
        return {"vector": np.array([found[n] for n in self.columns])} if self.columns else found

    def read(self, run: Run, store: Store, scans: pd.Index) -> Arrays:
        """Return each array with a row for each of `scans`."""
        rows = run.contents(store).rows(self.measure.name).loc[scans]
        if self.columns:
            return {"vector": rows.reindex(columns=list(self.columns)).to_numpy(float)}
        try:
            arrays = dict(read_arrays(store, rows))
        except DamagedData as error:
            raise FsdistError(
                f"Stored features are damaged: {error}. Give --force to compute them again."
            ) from None
        return {name: np.stack([arrays[scan][name] for scan in scans]) for name in arrays[scans[0]]}

    def resampled_to(self, ppi: float) -> "Source":
        """Return the source that measures prints at `ppi`, and keeps that beside their own."""
        name, function = f"{self.measure.name}-at-{ppi:.0f}", partial(_resampled, self, ppi)
        version = self.measure.settings | {"ppi": ppi}
        return Source(Measure(name, function, version=version, kind="prints", auxiliary=True))

    def of_variants(self, among_few: bool) -> "Source":
        assert self.vary
        name, function = f"{self.measure.name}-variants", partial(self.vary, among_few=among_few)
        version = self.measure.settings | {"variants": _VARIANTS_VERSION, "among_few": among_few}
        return Source(Measure(name, function, version=version, kind="prints", auxiliary=True))


class Part(NamedTuple):
    """A stretch of a source's vector that a classifier is given."""

    source: int
    start: int
    family: Family


class Described(NamedTuple):
    features: Array
    appearance: Appearance | None


@dataclass(frozen=True)
class Descriptor:
    """How a method's features are made. For prints, the first source is the texture."""

    identity: Features
    sources: tuple[Source, ...]
    parts: tuple[Part, ...]

    @property
    def families(self) -> tuple[Family, ...]:
        """What the linear classifier fits apart. Named features are for the others."""
        return () if self.identity.names else tuple(part.family for part in self.parts)

    def resampled_to(self, ppi: float) -> "Descriptor":
        """Return the descriptor that resamples prints first, unless `ppi` is 0."""
        if not ppi:
            return self
        return replace(self, sources=tuple(source.resampled_to(ppi) for source in self.sources))

    def of_variants(self, among_few: bool) -> "Descriptor":
        """Return the descriptor that gives each print a stack of rows, one for each variant."""
        sources = tuple(source.of_variants(among_few) for source in self.sources if source.vary)
        return replace(self, sources=sources)

    def compute(self, run: Run, store: Store, scans: pd.Index, summary: Summary) -> pd.Index:
        """Measure what `scans` lack, as part of `summary`'s step. Return those that succeed."""
        for source in self.sources:
            step = measure_scans(run, store, source.measure, scans)
            scans = scans[~scans.isin(step.failed)]
            summary.failed = step.failed | summary.failed
            summary.bytes = max(summary.bytes, step.bytes)
            summary.worker_memory = max(summary.worker_memory, step.worker_memory)
            summary.tasks += step.tasks
        return scans

    def read(self, run: Run, store: Store, scans: pd.Index) -> list[Arrays]:
        return [source.read(run, store, scans) for source in self.sources]

    def of_image(self, image: ArrayLike, ppi: float) -> list[Arrays]:
        """Return what `read` would for a store of this one print."""
        found = [source.of_image(image, ppi) for source in self.sources]
        return [{name: array[None] for name, array in arrays.items()} for arrays in found]

    def features(self, found: list[Arrays]) -> Array:
        stretches = [
            found[source]["vector"][..., start : start + family.length]
            for source, start, family in self.parts
        ]
        return np.concatenate(stretches, -1, dtype=float if self.identity.names else np.float32)

    def described(self, found: list[Arrays]) -> Described:
        features, texture = self.features(found), found[0]
        if "checks" not in texture:
            return Described(features, None)
        clarity, ruled, several, sample = texture["checks"].T
        looks = Appearance(
            turned_patterns(texture["vector"]),
            texture["sensor_traits"],
            clarity,
            ruled > 0,
            several > 0,
            sample,
        )
        return Described(features, looks)


def turned_patterns(vectors: np.ndarray) -> Array:
    """Return the part of texture vectors by which a print is like or unlike the live ones."""
    return vectors.take(patterns.TURNED, axis=-1).astype(np.float32)


def descriptor_of(method: Method, network: Network, with_scattering: bool = True) -> Descriptor:
    texture = Source(vectors.TEXTURE, vectors.texture_of_variants)
    if method == "signs":
        from fsdist.oct.extraction.volume import EXTRACT
        from fsdist.variables.extraction import FAKE_SIGNS

        return _of_columns(method, Source(EXTRACT, columns=FAKE_SIGNS))
    if method == "paper":
        from fsdist.prints.measures import FEATURES
        from fsdist.variables.prints import PAPER_FEATURES

        return _of_columns(method, texture, Source(FEATURES, columns=PAPER_FEATURES))
    sources, parts = [texture], [Part(0, 0, Family(patterns.LENGTH))]
    versions = {"texture": patterns.METHOD_VERSION}
    if with_scattering:
        parts.append(Part(0, patterns.LENGTH, Family(scattering.LENGTH, _SCATTERING_VOTE)))
        versions["scattering"] = scattering.METHOD_VERSION
    if method == "deep":
        source, length = _network(network)
        sources.append(source)
        parts.append(Part(1, 0, Family(length, _NETWORK_VOTE)))
        versions["network"] = source.measure.settings["method"]
    length = sum(part.family.length for part in parts)
    identity = Features(method=method, versions=versions, length=length)
    return Descriptor(identity, tuple(sources), tuple(parts))


def descriptor_for(model: Model) -> Descriptor:
    """Return the features that `model` was trained on, if this version still makes them."""
    card = model.card
    wanted = card.features.model_copy(update={"network": None})
    descriptor = descriptor_of(wanted.method, model.network, "scattering" in wanted.versions)
    if descriptor.identity != wanted:
        raise FsdistError(
            f"The model was made by {card.written_by}, whose {wanted.method} features "
            "differ from those of this version. Train it again."
        )
    return descriptor


def compute_features(run: Run, store: Store, method: Method, scans: pd.Index | None) -> Summary:
    """Give `scans`, or all, the vectors of `texture` or of `deep` with its default network."""
    if method == "deep":
        require_deep_extra()
    descriptor = descriptor_of(method, fetch_network(DEFAULT_NETWORK) if method == "deep" else {})
    *earlier, summary = (measure_scans(run, store, s.measure, scans) for s in descriptor.sources)
    for step in earlier:
        summary.failed |= step.failed
    return summary


def require_deep_extra() -> None:
    if not (find_spec("torch") and find_spec("huggingface_hub")):
        raise FsdistError("The deep method needs an extra: pip install 'fsdist[deep]'.")


def _of_columns(method: Method, *sources: Source) -> Descriptor:
    """The last source has the features. They change with it, and with all that it builds on."""
    measure, _, names = sources[-1]
    settings = measure.settings
    versions = {measure.name: settings.pop("method"), **settings}
    identity = Features(method=method, versions=versions, length=len(names), names=list(names))
    return Descriptor(identity, sources, (Part(len(sources) - 1, 0, Family(len(names))),))


def _network(network: Network) -> tuple[Source, int]:
    require_deep_extra()
    from fsdist.prints.deep import descriptor as deep

    hasher = xxhash.xxh3_64()
    for _, array in sorted(network.items()):
        hasher.update(array.tobytes())
    try:
        length = deep.length_of(network)
    except (KeyError, ValueError) as error:
        raise FsdistError(f"The model's network is damaged ({error}). Train it again.") from None
    version: dict[str, Any] = {"method": deep.METHOD_VERSION, "weights": hasher.hexdigest()}
    describe = partial(deep.describe_with, network)
    own = Measure("network", partial(vectors.vector_by, describe), version=version, kind="prints")
    return Source(own, partial(vectors.variant_vectors_by, describe)), length


def _resampled(source: Source, to_ppi: float, image: ArrayLike, ppi: float) -> Arrays:
    return source.of_image(resample(as_grey(image), ppi, to_ppi), to_ppi)
