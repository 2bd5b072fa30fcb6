"""How well each method tells live fingers from spoofs, on real prints. It takes 20 minutes."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from natsort import natsorted
from PIL import Image
from scipy.ndimage import gaussian_filter, grey_dilation, grey_erosion

from benchmarks.liveness_baselines import linear_svm, local_phase_quantisation, ridge
from benchmarks.measuring import Figure, real_data
from fsdist.jobs.descriptors import descriptor_of
from fsdist.liveness.classifiers import PAPER_CLASSIFIERS
from fsdist.liveness.folds import grouped_folds
from fsdist.liveness.intervals import share
from fsdist.liveness.training.fitting import Variants, fit_detector
from fsdist.prints.deep.weights import DEFAULT_NETWORK, fetch_network
from fsdist.prints.measures import PAPER_FEATURES, measure_print
from fsdist.prints.texture.variants import VARIANT_COUNT
from fsdist.prints.texture.vectors import print_vector, variant_vectors

TARGETS = {"texture": "98.5%", "deep": "99%"}

# None of these is an alteration that training sees, though some are akin to one.
CHANGES = {
    "more pressure": lambda grey: 0.6 * grey + 0.4 * grey_erosion(grey, 3),
    "less pressure": lambda grey: 0.6 * grey + 0.4 * grey_dilation(grey, 3),
    "moisture": lambda grey: 0.85 * gaussian_filter(grey, 0.55),
    "low contrast": lambda grey: 0.6 * grey + 70,
}


class Prints(NamedTuple):
    images: list[np.ndarray]
    ppi: float
    live: np.ndarray
    groups: np.ndarray


def read_prints(folder, ppi):
    """Names begin with the subject or the finger."""
    files = natsorted(folder.rglob("*.png"))
    return Prints(
        [np.array(Image.open(file).convert("L")) for file in files],
        ppi,
        np.array([file.parent.name == "Live" for file in files]),
        np.array([int(file.stem.partition("_")[0]) for file in files]),
    )


def in_turn(prints):
    """Give each print one of the changes."""
    changes = list(CHANGES.values())
    images = [
        np.rint(changes[number % len(changes)](image.astype(np.float32))).astype(np.uint8)
        for number, image in enumerate(prints.images)
    ]
    return prints._replace(images=images)


class Method:
    """Features, each computed once for a set of prints, and a way to fit them."""

    def __init__(self, describe, vary=None, families=()):
        self._describe, self._vary, self._families = describe, vary, families
        self._known = {}

    def features(self, prints, varied=False):
        key = id(prints.images), varied
        if key not in self._known:
            describe = self._vary if varied else self._describe
            self._known[key] = np.array([describe(image, prints.ppi) for image in prints.images])
        return self._known[key]

    def fit(self, prints, rows, classifier):
        """Return a function that says which rows of features are live."""
        examples = self.features(prints)[rows], prints.live[rows], prints.groups[rows]
        if callable(classifier):
            return classifier(*examples)
        variants = None
        if self._vary:
            stacks = self.features(prints, varied=True)[rows]
            variants = Variants(
                np.concatenate(stacks), np.arange(len(stacks)).repeat(VARIANT_COUNT)
            )
        fit = fit_detector(*examples, classifier, families=self._families, variants=variants)
        return lambda features: fit.detector.evidence(features) > 0


def vector_method(name, network):
    descriptor = descriptor_of(name, network)

    def vectors(make, image, ppi):
        parts = [make(part.describe, image, ppi) for part in descriptor.parts]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    return Method(
        partial(vectors, print_vector), partial(vectors, variant_vectors), descriptor.families
    )


def nine_features(image, ppi):
    return list(map(measure_print(image, ppi).get, PAPER_FEATURES))


def methods():
    lpq = Method(local_phase_quantisation)
    yield "LPQ, linear SVM", lpq, linear_svm
    yield "LPQ, ridge", lpq, ridge
    paper = Method(nine_features)
    for classifier in PAPER_CLASSIFIERS:
        yield f"paper, {classifier}", paper, classifier
    yield "texture", vector_method("texture", {}), "linear"
    if find_spec("torch"):
        yield "deep", vector_method("deep", fetch_network(DEFAULT_NETWORK)), "linear"


def accuracy(right, groups):
    rate = share(right, groups)
    return f"{rate.value:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"


def across_folds(method, classifier, prints, changed, trained_on):
    """Return the accuracy on the prints that each fit left out: as they are, and changed."""
    right, groups = [], []
    for rows in trained_on:
        predict = method.fit(prints, rows, classifier)
        called = [predict(method.features(seen)[~rows]) for seen in (prints, changed)]
        right.append(np.array(called) == prints.live[~rows])
        groups.append(prints.groups[~rows])
    return [accuracy(hits, np.concatenate(groups)) for hits in np.hstack(right)]


def figures() -> Iterator[Figure]:
    if (data := real_data()) is None:
        return
    training = read_prints(data / "prints/biometrika/Training", 500)
    testing = read_prints(data / "prints/biometrika/Testing", 500)
    hiscan = read_prints(data / "prints/hiscan", 1000)
    thirds = grouped_folds(training.live, training.groups, count=3)
    trials = {
        "Biometrika, a third of the fingers against the others": (
            training,
            in_turn(training),
            [thirds == third for third in range(3)],
        ),
        "Hi-Scan, two people against the third": (
            hiscan,
            in_turn(hiscan),
            [hiscan.groups != person for person in np.unique(hiscan.groups)],
        ),
    }
    for name, method, classifier in methods():
        predict = method.fit(training, slice(None), classifier)
        right = predict(method.features(testing)) == testing.live
        fingers = 2 * testing.groups + testing.live
        yield Figure(
            f"{name}: Biometrika, Training against Testing",
            accuracy(right, fingers),
            TARGETS.get(name, ""),
            "real",
        )
        for trial, arguments in trials.items():
            plain, changed = across_folds(method, classifier, *arguments)
            yield Figure(f"{name}: {trial}", plain, data="real")
            yield Figure(
                f"{name}: the same, with pressure, moisture or contrast changed",
                changed,
                data="real, altered",
            )
