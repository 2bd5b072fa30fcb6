"""A multilayer perceptron with one hidden layer."""

import warnings

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights
from fsdist.liveness.folds import Flags


def fit(features: Array, live: Flags, units: int, penalty: float) -> Weights:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (units,), "tanh", solver="lbfgs", alpha=penalty, max_iter=150, random_state=0
    )
    # The held-out folds judge the network, whether or not its loss has come to rest.
    # Studies fit in threads, so the filter stays: taking it away again would be a race.
    warnings.filterwarnings("ignore", "lbfgs failed to converge", module="sklearn.neural_network")
    network.fit(features, live)
    return {
        "hidden": network.coefs_[0],
        "hidden_offsets": network.intercepts_[0],
        "output": network.coefs_[1][:, 0],
        "offset": np.array(network.intercepts_[1][0]),
    }


def score(weights: Weights, features: Array) -> Array:
    hidden = np.tanh(features @ weights["hidden"] + weights["hidden_offsets"])
    return hidden @ weights["output"] + weights["offset"]


CLASSIFIER = Classifier(
    fit,
    score,
    [{"units": units, "penalty": penalty} for units in (5, 16) for penalty in (1, 0.1)],
    {
        "hidden": ("features", "units"),
        "hidden_offsets": ("units",),
        "output": ("units",),
        "offset": (),
    },
    most_rows=50_000,
)
