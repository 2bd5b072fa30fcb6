"""From eleven figures on blocks and minutiae to the class, by NIST's trained network."""

import tomllib
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.nfiq.maps.quality import BEST_QUALITY

WORST_CLASS = 5

_RELIABILITY_STEPS = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
_LEAST_MINUTIAE = 6

# Single precision, as NIST has it.
_TRAINED = {
    name: np.array(values, np.float32)
    for name, values in tomllib.loads(
        (files(__package__) / "network.toml").read_text(encoding="utf-8")
    ).items()
}


def network_inputs(
    quality: NDArray[np.int8], reliability: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Count the foreground blocks, the minutiae, the reliable ones, and each quality's share."""
    blocks = np.bincount(quality.ravel(), minlength=BEST_QUALITY + 1)[1:]
    foreground = blocks.sum()
    reliable = (reliability > _RELIABILITY_STEPS[:, None]).sum(axis=1)
    shares = blocks / max(foreground, 1)
    return np.array([foreground, len(reliability), *reliable, *shares], np.float32)


def classify(inputs: NDArray[np.float32]) -> int:
    foreground, minutiae = inputs[:2]
    if foreground == 0 or minutiae < _LEAST_MINUTIAE:
        return WORST_CLASS
    return 1 + int(class_scores(inputs).argmax())


def class_scores(inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the network's confidence in each of the five classes, from 0 to 1."""
    standard = (inputs - _TRAINED["input_mean"]) / _TRAINED["input_deviation"]
    hidden = _activation(_TRAINED["hidden_weights"] @ standard + _TRAINED["hidden_bias"])
    return _activation(_TRAINED["output_weights"] @ hidden + _TRAINED["output_bias"])


def _activation(total: NDArray[np.float32]) -> NDArray[np.float32]:
    return (1 + np.sin(total / 2)) / 2
