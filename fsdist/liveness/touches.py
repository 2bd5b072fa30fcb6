"""Touches: several frames of one placing of a finger, which get one decision."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from natsort import index_natsorted

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.folds import Flags, Numbers, folders_of, numbered

# Numbers of touches may restart with any of these.
_SAME_IN_A_TOUCH = [
    *("touch", "subject", "finger", "impression", "session", "pressure"),
    *("sensor", "ppi", "label", "material", "split"),
]


class Touches(NamedTuple):
    numbers: Numbers
    """Each row's touch, from 0. A print on its own is a touch of one frame."""
    first: Numbers
    """The row of each touch's first frame."""
    last: Numbers

    @property
    def moving(self) -> Flags:
        """Which touches have more than one frame."""
        return self.first != self.last

    def mean(self, values: Array) -> Array:
        """Average the rows of each touch, passing over what is missing."""
        means = pd.DataFrame(values).groupby(self.numbers).mean().to_numpy()
        return means.reshape(len(self.first), *values.shape[1:])

    def change(self, features: Array) -> Array:
        """Return each touch's last frame less its first. Sweat spreads; a cast stays as it is."""
        return features[self.last] - features[self.first]


def touches_of(table: pd.DataFrame) -> Touches:
    """Join rows by `touch`, or by `subject` and `finger` where they have a `frame`.

    A frame that comes twice shows that they are several touches. Folders may tell those apart;
    otherwise their prints stand alone.
    """
    known = table.reindex(columns=["touch", "frame", "subject", "finger"]).notna()
    joined = known["touch"] | (known["frame"] & known["subject"] & known["finger"])
    alone = -1 - np.arange(len(table))
    if not joined.any():
        return Touches(*[np.arange(len(table))] * 3)
    frames = pd.to_numeric(table.reindex(columns=["frame"])["frame"], errors="coerce").to_numpy(
        float
    )
    numbers = np.where(joined, numbered(table, _SAME_IN_A_TOUCH), alone)
    by_folder = numbered(table.assign(_folder=folders_of(table)), [*_SAME_IN_A_TOUCH, "_folder"])
    unsure = joined & (np.isnan(frames) | _repeats_a_frame(numbers, frames))
    numbers = np.where(unsure, by_folder + len(table), numbers)
    numbers = pd.factorize(np.where(_repeats_a_frame(numbers, frames), alone, numbers))[0]
    by_name = (
        np.argsort(index_natsorted(table.index.tolist())) if np.isnan(frames).any() else -alone
    )
    order = np.lexsort((by_name, frames, numbers))
    ends = np.bincount(numbers).cumsum()
    return Touches(numbers, order[np.r_[0, ends[:-1]]], order[ends - 1])


def touch_features(features: Array, touches: Touches) -> Array:
    """Return a row for each touch: the mean of its frames, and their change (NaN for one frame)."""
    change = np.where(touches.moving[:, None], touches.change(features), np.nan)
    return np.hstack([touches.mean(features), change])


def _repeats_a_frame(numbers: Numbers, frames: Array) -> Flags:
    repeated = pd.DataFrame({"touch": numbers, "frame": frames}).duplicated() & ~np.isnan(frames)
    return np.isin(numbers, numbers[repeated])
