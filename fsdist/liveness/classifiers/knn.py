"""A vote of the k nearest neighbours, the nearer counting more."""

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights, squared_distances
from fsdist.liveness.folds import Flags


def fit(features: Array, live: Flags, neighbours: int) -> Weights:
    return {
        "vectors": features,
        "votes": np.where(live, 1.0, -1.0),
        "neighbours": np.array(float(neighbours)),
    }


def score(weights: Weights, features: Array) -> Array:
    distances = np.sqrt(squared_distances(features, weights["vectors"]))
    count = int(np.clip(weights["neighbours"], 1, distances.shape[1]))
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    nearness = 1 / (np.take_along_axis(distances, nearest, axis=1) + 1e-6)
    return (nearness * weights["votes"][nearest]).sum(axis=1) / nearness.sum(axis=1)


CLASSIFIER = Classifier(
    fit,
    score,
    [{"neighbours": count} for count in (15, 7, 3, 1)],
    {"vectors": ("rows", "features"), "votes": ("rows",), "neighbours": ()},
    most_rows=20_000,
)
