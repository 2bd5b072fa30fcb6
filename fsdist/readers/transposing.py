"""Copying between arrays whose axes lie in different orders."""

import numpy as np


def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    target[...] = source
