"""NIST's own minutiae of simulated prints, as `python -m benchmarks.nfiq_fixture` recorded them."""

from pathlib import Path

import numpy as np
import pytest

from fsdist.prints.nfiq.stages import analyse


@pytest.mark.parametrize("number", range(5))
def test_every_minutia_equals_nists_and_the_class_is_as_it_was(number):
    with np.load(Path(__file__).with_name("nist.npz")) as nist:
        image, expected, nfiq = (nist[f"{name}{number}"] for name in ("image", "minutiae", "class"))
    found = analyse(image)
    x, y, direction, kind = (found.minutiae[field] for field in ("x", "y", "direction", "kind"))
    degrees = (90 - 11.25 * direction) % 360
    ours = sorted(zip(x, y, degrees, 2 - kind, found.reliability, strict=True))
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)
    assert found.nfiq == nfiq
