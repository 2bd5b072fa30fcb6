"""Small weighted linear fits within kernels, where a call to NumPy would cost more than the fit."""

from fsdist.oct.compiled import Curve, step


@step
def fit_terms(terms: Curve, weights: Curve, targets: Curve, damping: float, work: Curve) -> None:
    """Fit terms (term, point) to targets. The last row of `work` (term + 1, term) gets the result.

    `damping` is added to the diagonal of the normal equations, and must be positive.
    """
    count = len(terms)
    for i in range(count + 1):
        row = terms[i] if i < count else targets
        for j in range(min(i + 1, count)):
            total = damping if i == j else 0.0
            for point in range(len(weights)):
                total += weights[point] * row[point] * terms[j, point]
            # The factors L D L^T, with L D under the diagonal and 1 / D on it.
            for k in range(j):
                total -= work[i, k] * work[j, k] * work[k, k]
            work[i, j] = 1 / max(total, damping) if i == j else total
    for i in range(count - 1, -1, -1):
        work[count, i] *= work[i, i]
        for k in range(i):
            work[count, k] -= work[i, k] * work[count, i]
