"""Write NIST's minutiae of a few simulated prints, which the tests hold NFIQ to.

Run `python -m benchmarks.nfiq_fixture`. The pixels are kept too, so the simulator may change.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.nfiq_baseline import nist_extraction
from fsdist.prints.nfiq import nfiq
from fsdist.simulate.prints.fingers import make_finger, make_person
from fsdist.simulate.prints.touches import press

FIXTURE = Path(__file__).parents[1] / "tests/prints/nfiq/nist.npz"

# Blotches, as a share of the ridges' contrast. Poor prints are what reach the rarer rules.
_BLOTCHES = (0.0, 0.3, 0.5, 0.7, 1.0)


def main() -> None:
    arrays = {}
    for number, blotches in enumerate(_BLOTCHES):
        rng = np.random.default_rng(number)
        image = press(rng, make_finger(rng, make_person(rng)), 500, frames=1).frames[0]
        noise = ndimage.gaussian_filter(rng.standard_normal(image.shape), 1.3)
        worn = image + blotches * noise / noise.std() * (image.max() - image.mean())
        # Few grey levels keep the file small, and odd sides leave part of a block.
        image = (worn.clip(0, 255).astype(np.uint8) // 32 * 36)[20 + number : -15, 9 : -8 - number]
        found = nist_extraction(image)().get()
        rows = [(m.x(), m.y(), m.angle(), m.kind().value, m.reliability()) for m in found]
        arrays |= {f"image{number}": image, f"minutiae{number}": np.array(sorted(rows))}
        # NIST's library has no network, so this is our own class, kept against accidents.
        arrays[f"class{number}"] = np.array(nfiq(image))
    np.savez_compressed(FIXTURE, **arrays)


if __name__ == "__main__":
    main()
