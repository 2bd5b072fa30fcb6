"""How the finger moves while the scanner works its way along y."""

import numpy as np
from numpy.typing import NDArray

from fsdist.simulate.oct.traits import Traits

Curve = NDArray[np.floating]

RIDGE_DEPTH_UM = 30 * 2500 / 512  # the paper's Fd_max
GRID_ROW_UM = 60  # equation 10 counts rows of 3x3 columns
SCAN_UM_PER_SECOND = 4000 / 2.24


def shaking_um(rng: np.random.Generator, y_um: Curve, traits: Traits) -> Curve:
    """Sousedik and Busch (2014), equation 10, with its fine term read in one of three ways."""
    row = y_um / GRID_ROW_UM
    fine = {"smooth": row, "stepped": np.floor(row), "jittery": np.arange(len(row), dtype=float)}
    return (
        traits.shake
        * RIDGE_DEPTH_UM
        * (_smooth_uniform(rng, row / 10) + 0.25 * _smooth_uniform(rng, fine[traits.shaking]))
    )


def tremor_um(rng: np.random.Generator, y_um: Curve, traits: Traits) -> Curve:
    if not traits.tremor_hz:
        return traits.tremor_um * rng.uniform(-1, 1, len(y_um))
    cycles = traits.tremor_hz * y_um / SCAN_UM_PER_SECOND
    swell = 0.85 + 0.3 * _smooth_uniform(rng, cycles / 3)
    return (
        traits.tremor_um * swell * np.sin(2 * np.pi * (cycles + _smooth_uniform(rng, cycles / 4)))
    )


def drift_um(rng: np.random.Generator, y_um: Curve) -> Curve:
    """No finger is quite still: the pulse moves it, and the scanner jitters."""
    pulse = np.sin(2 * np.pi * (rng.uniform(1, 1.5) * y_um / SCAN_UM_PER_SECOND + rng.random()))
    return rng.uniform(0, 3) * pulse + rng.normal(0, rng.uniform(0, 0.8), len(y_um))


def slip_um(rng: np.random.Generator, rows: int, traits: Traits) -> tuple[Curve, Curve]:
    """Return the moves along y and x of a finger that slips in jerks: `jumps`, or one to three."""
    slip = np.zeros(rows, complex)
    margin = 0.25 if traits.jumps <= 3 else 0.05
    for start in rng.uniform(margin, 1 - margin, traits.jumps or rng.integers(1, 4)) * rows:
        done = np.clip((np.arange(rows) - int(start)) / rng.integers(1, 5), 0, 1)
        heading = rng.choice([0, np.pi]) + rng.uniform(-0.6, 0.6)
        slip += traits.slip_um * np.exp(1j * heading) * done
    slip -= slip.mean()
    return slip.imag, slip.real


def lifting_um(rng: np.random.Generator, rows: int, lift_row: int, depth_um: float) -> Curve:
    """The finger speeds away from `lift_row` on, and is out of range within eight B-scans."""
    gone = np.clip((np.arange(rows) - lift_row + 1) / rng.integers(1, 9), 0, 1)
    return 2 * depth_um * gone**2


def _smooth_uniform(rng: np.random.Generator, at: Curve) -> Curve:
    """The paper's SUR: uniform in (-0.5, 0.5) at whole numbers, and a cubic between them."""
    whole = at.astype(int)
    knots = rng.uniform(-0.5, 0.5, whole.max() + 4)
    a, b, c, d = (knots[whole + offset] for offset in range(4))
    t = at - whole
    return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
