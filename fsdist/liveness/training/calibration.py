"""The threshold and the scale of liveness, from scores that a classifier gave to unseen fingers."""

from statistics import NormalDist

import numpy as np

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import Calibration
from fsdist.liveness.folds import Flags

# However cleanly the folds separate, a typical print is given odds of about 150 to 1 at most.
_MOST_EVIDENCE = 5.0
# A detector no better than chance still ranks, but all its answers stay near 50.
_LEAST_EVIDENCE = 0.01
_BLUR = 0.5  # of each label's deviation
_ROOM_FOR_LIVE = 3.0  # deviations
_STRICTEST = 5 / 8  # of the way from the mean spoof to the mean live finger


def calibrate(
    scores: Array, live: Flags, trust: float = 1.0, bpcer: float | None = None
) -> Calibration:
    """Move the threshold from 0, by `trust`, to where both errors are equally likely.

    Tomorrow's live fingers will be like today's, but its spoofs may not be. So where the live
    scores leave room to spare, the threshold rises into it. With `bpcer` it lies where that
    share of live scans is refused.
    """
    lives, spoofs = scores[live], scores[~live]
    spread = float(scores.std()) or 1.0
    gap = lives.mean() - spoofs.mean()
    strict = min(lives.mean() - _ROOM_FOR_LIVE * lives.std(), spoofs.mean() + _STRICTEST * gap)
    threshold = max(trust * _equal_errors(lives, spoofs, spread), strict)
    if bpcer is not None:
        threshold = _refusing(lives, bpcer)
    variance = max((lives.var() + spoofs.var()) / 2, gap**2 / (2 * _MOST_EVIDENCE), 1e-12)
    return Calibration(float(threshold), float(max(gap / variance, _LEAST_EVIDENCE / spread)))


def _refusing(lives: Array, share: float) -> float:
    """Of n scores and a new one, the new one is the k-th lowest with a chance of 1 in n + 1."""
    if share * (len(lives) + 1) >= 1:
        return float(np.quantile(lives, share, method="weibull"))
    # Too few to show so rare an error, so the tail below the lowest is taken for a normal one.
    further = NormalDist().inv_cdf(1 / (len(lives) + 1)) - NormalDist().inv_cdf(share)
    return float(lives.min() - further * lives.std())


def _equal_errors(lives: Array, spoofs: Array, spread: float) -> float:
    """Blur each score first: a count of errors would rest on the one or two worst prints."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    live_blur, spoof_blur = (_BLUR * max(part.std(), 0.1 * spread) for part in (lives, spoofs))

    def excess_refused(threshold: float) -> float:
        refused = ndtr((threshold - lives) / live_blur).mean()
        return refused - ndtr((spoofs - threshold) / spoof_blur).mean()

    scores = np.concatenate([lives, spoofs])
    return brentq(excess_refused, scores.min() - spread, scores.max() + spread)
