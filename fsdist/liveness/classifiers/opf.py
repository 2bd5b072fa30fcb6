"""The supervised optimum-path forest of Papa, Falcão and Suzuki (2009)."""

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights, squared_distances
from fsdist.liveness.folds import Flags, Numbers


def fit(features: Array, live: Flags) -> Weights:
    """Give each row the cost of its best path from a prototype: that path's longest step.

    Prototypes are the ends of those edges of the minimum spanning tree that join the labels.
    """
    parents, _ = _grow(features, np.arange(len(live)) == 0, paths=False)
    prototypes = live != live[parents]
    prototypes[parents[prototypes]] = True
    _, costs = _grow(features, prototypes, paths=True)
    # The tree joins every row to a prototype of its own label at the least cost.
    return {"vectors": features, "costs": costs, "votes": np.where(live, 1.0, -1.0)}


def score(weights: Weights, features: Array) -> Array:
    """Compare the best paths that each label offers. The sign is the forest's decision."""
    steps = np.sqrt(squared_distances(features, weights["vectors"]))
    offers = np.maximum(steps, weights["costs"])
    live, spoof = (
        offers.min(axis=1, where=sign * weights["votes"] > 0, initial=offers.max())
        for sign in (1, -1)
    )
    return (spoof - live) / (spoof + live + 1e-12)


def _grow(features: Array, roots: Flags, paths: bool) -> tuple[Numbers, Array]:
    """Prim's algorithm. With `paths`, a row costs its path's longest step, not its last."""
    parents = np.arange(len(features))
    costs = np.where(roots, 0, np.inf)
    waiting = np.ones(len(features), bool)
    for _ in features:
        row = np.where(waiting, costs, np.inf).argmin()
        waiting[row] = False
        offers = np.linalg.norm(features - features[row], axis=1)
        if paths:
            offers = np.maximum(offers, costs[row])
        better = waiting & (offers < costs)
        parents[better], costs[better] = row, offers[better]
    return parents, costs


CLASSIFIER = Classifier(
    fit,
    score,
    [{}],
    {"vectors": ("rows", "features"), "costs": ("rows",), "votes": ("rows",)},
    most_rows=8_000,
)
