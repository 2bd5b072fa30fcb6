"""Ridge regression on the labels, for thousands of features."""

from collections.abc import Iterable, Iterator

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights
from fsdist.liveness.folds import Flags

_INTERCEPT = 0.3  # of a row's typical length: so large a constant feature is hardly penalised


def fit(features: Array, live: Flags, penalty: float) -> Weights:
    return next(fit_each(features, live, penalty, [np.ones_like(live)]))


def fit_each(
    features: Array, live: Flags, penalty: float, subsets: Iterable[Flags]
) -> Iterator[Weights]:
    """Fit to each subset of centred rows. Their products, most of the work, are made once.

    Both labels weigh alike. `penalty` is relative to the variance of all features together.
    """
    from scipy.linalg import cho_factor, cho_solve

    roots = np.sqrt(np.where(live, 0.5 / live.sum(), 0.5 / (~live).sum())).astype(features.dtype)
    target = np.where(live, roots, -roots)
    design = np.empty((len(features), features.shape[1] + 1), features.dtype)
    np.multiply(features, roots[:, None], out=design[:, :-1])
    variance = float(np.einsum("ij,ij->i", design[:, :-1], design[:, :-1]).sum()) or 1.0
    constant = _INTERCEPT * variance**0.5
    design[:, -1] = constant * roots
    is_wide = len(design) < design.shape[1]
    products = design @ design.T if is_wide else design.T @ design

    def solve(gram: Array, right: Array) -> Array:
        gram[np.diag_indices_from(gram)] += penalty * variance
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, right, check_finite=False)

    for rows in subsets:
        if is_wide:
            loads = np.zeros_like(target)
            loads[rows] = solve(products[rows].compress(rows, axis=1), target[rows])
            slopes = loads @ design
        else:
            others = design[~rows]
            slopes = solve(products - others.T @ others, (target * rows) @ design)
        yield {"slopes": slopes[:-1], "offset": np.array(float(slopes[-1]) * constant)}


def score(weights: Weights, features: Array) -> Array:
    return features @ weights["slopes"] + weights["offset"]


CLASSIFIER = Classifier(
    fit,
    score,
    [{"penalty": 1e-5}],
    {"slopes": ("features",), "offset": ()},
    most_rows=12_000,
    # Its own boundary is already balanced, and a few people make a noisy estimate of another.
    threshold_trust=0.5,
)
