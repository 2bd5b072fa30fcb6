"""What must hold before a print is judged at all, and before it is called live."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.familiarity import Familiar
from fsdist.liveness.folds import Flags

NO_FINGERPRINT = "the image is no fingerprint: it shows no ridges of skin. Capture the finger."
SEVERAL_FINGERS = (
    "the image shows several fingers, or is pieced together, and one of them could be a spoof. "
    "Give each finger an image of its own."
)
OTHER_SENSOR = (
    "the pixels are unlike those of the sensor that the model was trained on. "
    "Train one for this sensor, or give --any-sensor."
)

# Bits of clarity. Photographs and noise stay below the first, and live prints seldom do; the
# poorest real spoofs have the second. Each other sign of a real print lowers the bar one step.
_LEAST_CLARITY = np.array([2.2, 1.3, -np.inf])
# So much of a live print's distance is the chance of which cells were read, if all that can be are.
_SHARE_OF_CHANCE = 0.6


class Appearance(NamedTuple):
    """What the checks look at, with a row for each print."""

    patterns: Array
    """Those that are turned to the ridges, so that no way of placing a finger is strange."""
    sensor: Array
    """The traits that a sensor leaves."""
    clarity: Array
    ruled: Flags
    several_fingers: Flags
    sample: Array
    """The share of a full sample of cells that the print had room for."""

    def of(self, rows: Flags) -> "Appearance":
        return Appearance._make(field[rows] for field in self)


class Checks(NamedTuple):
    """The checks that need training. A model of release 0.1.0 has neither."""

    sensor: Familiar | None = None
    live: Familiar | None = None

    def is_foreign(self, prints: Appearance) -> Flags:
        """Which prints come from another sensor."""
        if self.sensor is None:
            return np.zeros(len(prints.sensor), bool)
        return self.sensor.strangeness(prints.sensor) > 1

    def unlikeness(self, prints: Appearance) -> Array:
        """Return how unlike the live prints of training each is. Above 1 it cannot be live."""
        if self.live is None:
            return np.zeros(len(prints.patterns))
        return self.live.strangeness(prints.patterns) / chance_factor(prints.sample)

    def causes(self, prints: Appearance, evidence: Array, any_sensor: bool) -> NDArray[np.object_]:
        """Return why each print is declined, or None. `evidence` is its log odds of life."""
        foreign = self.is_foreign(prints)
        from_our_sensor = ~foreign & (self.sensor is not None)
        other_signs = from_our_sensor.astype(int) + ((evidence <= 0) & ~foreign)
        causes = np.full(len(evidence), None, object)
        causes[foreign & (not any_sensor)] = OTHER_SENSOR
        causes[prints.several_fingers] = SEVERAL_FINGERS
        causes[prints.ruled | (prints.clarity < _LEAST_CLARITY[other_signs])] = NO_FINGERPRINT
        return causes


def chance_factor(sample: Array) -> Array:
    """Return how much further from any cloud chance alone puts a small print."""
    return 1 - _SHARE_OF_CHANCE + _SHARE_OF_CHANCE / sample


def held_to_likeness(evidence: Array, unlikeness: Array) -> Array:
    """Give a print beyond the live ones odds against life, which grow with its distance."""
    return np.where(unlikeness > 1, np.minimum(evidence, -np.log(unlikeness.clip(1))), evidence)
