"""The paper's classifier: a support vector machine with a Gaussian kernel."""

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights, squared_distances
from fsdist.liveness.folds import Flags


def fit(features: Array, live: Flags, cost: float, sharpness: float) -> Weights:
    """`sharpness` is the kernel's gamma times the number of features."""
    from sklearn.svm import SVC

    gamma = sharpness / features.shape[1]
    machine = SVC(C=cost, gamma=gamma, class_weight="balanced").fit(features, live)
    return {
        "vectors": machine.support_vectors_,
        "votes": machine.dual_coef_[0],
        "offset": np.array(machine.intercept_[0]),
        "gamma": np.array(gamma),
    }


def score(weights: Weights, features: Array) -> Array:
    nearness = np.exp(-weights["gamma"] * squared_distances(features, weights["vectors"]))
    return nearness @ weights["votes"] + weights["offset"]


CLASSIFIER = Classifier(
    fit,
    score,
    [
        {"cost": cost, "sharpness": sharpness}
        for sharpness in (0.1, 0.5, 2.5)
        for cost in (1, 10, 100)
    ],
    {"vectors": ("rows", "features"), "votes": ("rows",), "offset": (), "gamma": ()},
    most_rows=10_000,
)
