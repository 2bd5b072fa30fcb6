"""Ridge regression on the labels, for thousands of features."""

import numpy as np

from fsdist.liveness.classifiers.classifier import Array, Classifier, Weights
from fsdist.liveness.folds import Flags


def fit(features: Array, live: Flags, penalty: float) -> Weights:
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
    return {"slopes": slopes, "offset": np.array(-centre @ slopes)}


def score(weights: Weights, features: Array) -> Array:
    return features @ weights["slopes"] + weights["offset"]


CLASSIFIER = Classifier(
    fit, score, [{"penalty": 3e-5}], {"slopes": ("features",), "offset": ()}, most_rows=16_000
)
