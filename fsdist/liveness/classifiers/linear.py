"""Ridge regression on the labels, for thousands of features."""

from collections.abc import Sequence

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Family, Weights
from fsdist.liveness.folds import Flags


def fit(features: Array, live: Flags, penalty: float, families: Sequence[Family] = ()) -> Weights:
    """Fit each family alone, and add their scores. Fitted together, one would lean on the other."""
    families = families or [Family(features.shape[1])]
    parts = np.split(features, np.cumsum([family.length for family in families])[:-1], axis=1)
    votes = [family.vote / sum(other.vote for other in families) for family in families]
    fits = [(vote, *_ridge(part, live, penalty)) for vote, part in zip(votes, parts, strict=True)]
    return {
        "slopes": np.concatenate([vote * slopes for vote, slopes, _ in fits]),
        "offset": np.array(sum(vote * offset for vote, _, offset in fits)),
    }


def _ridge(features: Array, live: Flags, penalty: float) -> tuple[Array, float]:
    """Weigh both labels alike. `penalty` is relative to the variance of all features together."""
    from scipy.linalg import cho_factor, cho_solve

    shares = np.where(live, 0.5 / live.sum(), 0.5 / (~live).sum()).astype(features.dtype)
    centre = shares @ features
    roots = np.sqrt(shares)
    design = features - centre
    design *= roots[:, None]
    target = np.where(live, roots, -roots)
    wide = len(design) < design.shape[1]
    gram = design @ design.T if wide else design.T @ design
    gram[np.diag_indices_from(gram)] += penalty * (np.trace(gram) or 1)
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    slopes = cho_solve(factor, target) @ design if wide else cho_solve(factor, target @ design)
    return slopes, float(-centre @ slopes)


def score(weights: Weights, features: Array) -> Array:
    return features @ weights["slopes"] + weights["offset"]


CLASSIFIER = Classifier(
    fit,
    score,
    [{"penalty": 3e-5}],
    {"slopes": ("features",), "offset": ()},
    most_rows=12_000,
    # Its own boundary is already balanced, and a few people make a noisy estimate of another.
    threshold_trust=0.5,
)
