"""Where the finger and the cover glass lie in the volume. Depths are in µm."""

import numpy as np

from fsdist.simulate.oct.patterns import Field, Map, texture
from fsdist.simulate.oct.traits import Traits

# Good scans keep this far from the dead zone, so that their label is beyond doubt.
CLEARANCE_UM = 50


def free_finger(rng: np.random.Generator, field: Field, traits: Traits) -> Map:
    """Return the smooth shape of a finger in air."""
    x, y = field.across, field.y
    dome = x**2 / (2000 * traits.radius_x_mm) + y**2 / (2000 * traits.radius_y_mm)
    return dome + traits.tilt_x * x + traits.tilt_y * y + 5 * texture(rng, field, 5000)


def cover_glass(rng: np.random.Generator, field: Field, traits: Traits) -> Map:
    """Return the glass, which the scanner's optics make look curved."""
    bow = (field.x**2 + field.y**2) / (2000 * rng.uniform(60, 250))
    return bow + (traits.tilt_x * field.x + traits.tilt_y * field.y) / 4


def gap_to_glass(rng: np.random.Generator, field: Field, traits: Traits) -> Map:
    """Return how far the finger is from the glass: 0 on an oval patch, and growing round it."""
    height, width = max(float(np.ptp(field.y)), 4000), max(float(np.ptp(field.x)), 4000)
    y = (field.y / height - rng.uniform(-0.12, 0.12)) / (traits.contact * rng.uniform(1, 1.3))
    x = (field.across / width - rng.uniform(-0.12, 0.12)) / traits.contact
    radius = np.hypot(y, x) + 0.02 * texture(rng, field, 4000)
    beyond_um = np.maximum(radius - 1, 0) * traits.contact * min(height, width)
    return beyond_um * rng.uniform(0.05, 0.2) + beyond_um**2 / (1000 * traits.radius_x_mm)


def safe_top_um(dead_zone_um: float, depth_um: float, needed_um: float, traits: Traits) -> float:
    """Return the depth of the nearest point of a well-placed finger that needs so much room."""
    nearest = dead_zone_um + CLEARANCE_UM
    farthest = min(0.4 * depth_um, depth_um - needed_um)
    return nearest + traits.standoff * max(0, farthest - nearest)
