"""The threshold and the scale of liveness, from scores that a classifier gave to unseen fingers."""

import numpy as np

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import Calibration
from fsdist.liveness.folds import Flags

# However cleanly the folds separate, a typical print is given odds of no more than 150 to 1.
_MOST_EVIDENCE = 5.0
# A detector no better than chance still ranks, but all its answers stay near 50.
_LEAST_EVIDENCE = 0.01
_BLUR = 0.5  # of each label's deviation


def calibrate(scores: Array, live: Flags, trust: float = 1.0) -> Calibration:
    """Put the threshold where live and spoof errors are equally likely, or `trust` of the way.

    Counting errors would leave it to the one or two worst prints, or anywhere in an empty gap.
    So each score is first blurred in proportion to the spread of its label.
    """
    from scipy.special import ndtr

    lives, spoofs = scores[live], scores[~live]
    spread = scores.std() or 1.0
    live_blur, spoof_blur = (_BLUR * max(part.std(), 0.1 * spread) for part in (lives, spoofs))
    low, high = scores.min() - spread, scores.max() + spread
    for _ in range(40):
        threshold = (low + high) / 2
        refused = ndtr((threshold - lives) / live_blur).mean()
        accepted = ndtr((spoofs - threshold) / spoof_blur).mean()
        low, high = (threshold, high) if refused < accepted else (low, threshold)
    gap = lives.mean() - spoofs.mean()
    variance = max((lives.var() + spoofs.var()) / 2, abs(gap) ** 2 / (2 * _MOST_EVIDENCE), 1e-12)
    return Calibration(
        float(trust * threshold), float(np.maximum(gap / variance, _LEAST_EVIDENCE / spread))
    )
