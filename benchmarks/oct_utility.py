"""Whether `quality` foretells a match: real prints as spoilt volumes, and NIST's Bozorth3."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import fsdist
from benchmarks.measuring import Figure, real_data
from testbed.captures import IN_AIR, real_prints, with_voxel

FIRST_SEED, COUNT = 300_000, 160  # tuning used seeds below 1,000, and other fingers
MATCHED, UNMATCHED = 40, 15  # scores between the two count for neither
SCANNER = with_voxel(IN_AIR, 30, 30, 8)
SHAPE = (400, 400, 200)  # 12x12 mm
FLAT = {"radius_x_mm": 60, "radius_y_mm": 60, "tilt_x": 0, "tilt_y": 0}  # to fit that depth
HARMS = ("blur", "noise", "lost patches", "partial contact", "jumps")


def figures() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    table = pd.DataFrame(trials(data, range(FIRST_SEED, FIRST_SEED + COUNT), held_out=True))
    table = table[(table["score"] >= MATCHED) | (table["score"] < UNMATCHED)]
    matched = table["score"] >= MATCHED
    about = f"real prints as simulated volumes: {matched.sum()} matched, {(~matched).sum()} not"
    for name, sign, target in (
        ("quality", 1, "0.97"),
        ("qs1", 1, ""),
        ("qs2", 1, ""),
        ("nfiq", -1, ""),
    ):
        area = roc_auc_score(matched, (sign * table[name].astype(float)).fillna(-100))
        yield Figure(
            f"`{name}` against being matched, area under the ROC curve",
            f"{area:.3f}",
            target,
            about,
        )
    for what, among, target in (("cannot", ~matched, "at most 10%"), ("can", matched, "85%")):
        accepted = table["accepted"][among].mean()
        yield Figure(f"Accepted, of those that {what} be matched", f"{accepted:.1%}", target, about)


def trials(data: Path, seeds: range, held_out: bool) -> Iterator[dict[str, Any]]:
    prints = real_prints(data, held_out)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        image, ppi = prints[rng.integers(len(prints))]
        # One harm of any degree, and in every second scan a milder one beside it.
        harms = dict.fromkeys(HARMS, 0.0)
        harms[rng.choice(HARMS)] = rng.random() / 2 * (seed % 2)
        harms[HARMS[seed % len(HARMS)]] = rng.random()
        volume = spoilt_volume(rng, image, ppi, harms)
        found, extracted = fsdist.assess(volume, SCANNER), fsdist.extract_prints(volume, SCANNER)
        original = _minutiae(image, ppi)
        score, better = max(
            (original.compare(_minutiae(extracted[name].values, 500)), name)
            for name in ("outer_print", "inner_print")
        )
        values = {name: each.item() for name, each in found.items() if not each.ndim}
        yield values | harms | {"score": score, "nfiq": _nfiq(extracted[better].values)}


def spoilt_volume(
    rng: np.random.Generator, image: np.ndarray, ppi: float, harms: dict[str, float]
) -> np.ndarray:
    """Render a print with each harm at a degree from 0 (none) to 1 (severe)."""
    blobs = ndimage.gaussian_filter(rng.standard_normal(image.shape), 18)
    kept = ndimage.gaussian_filter(1.0 * (blobs >= np.quantile(blobs, harms["lost patches"])), 2)
    smooth = ndimage.gaussian_filter(image.astype(float), 8)
    seed = int(rng.integers(2**31))
    volume, _ = fsdist.simulate_volume(
        seed, "none", SCANNER, SHAPE, ridges=smooth + kept * (image - smooth), ppi=ppi,
        ridge_blur_um=300 * harms["blur"], jumps=int(40 * harms["jumps"] ** 2), **FLAT,
    )  # fmt: skip
    if harms["partial contact"]:
        y, x = np.ogrid[-1 : 1 : SHAPE[0] * 1j, -1 : 1 : SHAPE[1] * 1j]
        air = np.hypot(y, x) > 1.1 - harms["partial contact"]
        volume[air] = fsdist.simulate_volume(seed, "no_finger", SCANNER, SHAPE)[0][air]
    if share := harms["noise"]:
        for bscan in volume:
            bscan[:] = (1 - share) * bscan + share * rng.integers(0, 256, bscan.shape, np.uint8)
    return volume


def _minutiae(image: np.ndarray, ppi: float) -> Any:
    import nbis

    size = [round(side * 500 / ppi) for side in image.shape[::-1]]
    encoded = io.BytesIO()
    Image.fromarray(image).resize((size[0], size[1])).save(encoded, "PNG")
    return nbis.extract_minutiae(encoded.getvalue(), 500)


def _nfiq(image: np.ndarray) -> int:
    try:
        return int(fsdist.nfiq(image, 500))
    except fsdist.ScanError:
        return 5
