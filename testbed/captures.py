"""Captures to judge: good ones with real ridges, and unusable ones of many kinds."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage

from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.simulate.oct.volume import simulate_volume

IN_AIR = BUILT_IN["oct-finger"]
ON_GLASS = IN_AIR.model_copy(update={"cover_glass": True})

Capture = tuple[np.ndarray, Scanner]


def real_prints(data: Path, held_out: bool) -> list[tuple[np.ndarray, float]]:
    """Return prints with dark ridges, and their ppi. Thresholds were set on those not held out."""
    fingers = (
        ("106", "107", "108", "109", "110") if held_out else ("101", "102", "103", "104", "105")
    )
    contact = [p for p in data.glob("prints/fvc2002/DB[123]*/*") if p.name.startswith(fingers)]
    from_oct = data.glob("oct/more-prints/*" if held_out else "oct/published-prints/*")
    return [
        (np.asarray(Image.open(path).convert("L")), 569 if "DB2" in path.parent.name else 500)
        for path in sorted([*contact, *from_oct], key=lambda path: (path.stem[::-1], path))
    ]


def with_voxel(scanner: Scanner, y: float, x: float, z: float) -> Scanner:
    facts = scanner.model_dump(include={"cover_glass", "dead_zone_um"})
    return Scanner.model_validate(facts | {"voxel_um": {"y": y, "x": x, "z": z}})


def not_finger(path: Path, voxel_x_um: float, rows: int = 200) -> Capture:
    """Return a volume whose B-scans differ as far as the file allows, and else by noise."""
    if path.suffix == ".tif":
        bscans = tifffile.imread(path).transpose(0, 2, 1)
    else:
        bscans = np.asarray(Image.open(path).convert("L")).T[None]
    share = max(1, round(20 / voxel_x_um))
    width = bscans.shape[1] // share
    volume = np.stack(
        [bscans[y // share % len(bscans), y % share :: share][:width] for y in range(rows)]
    )
    if len(bscans) * share < 4:
        gain = np.random.default_rng(0).standard_gamma(4, volume.shape, np.float32) / 4
        volume = np.minimum(volume * gain, 255).astype(np.uint8)
    voxel_um = {"y": 20, "x": share * voxel_x_um, "z": 5.75}
    return volume, Scanner.model_validate({"voxel_um": voxel_um, "cover_glass": False})


def not_fingers(data: Path) -> Iterator[Capture]:
    """Only two of them have a known spacing of A-scans."""
    for path in sorted((data / "oct/not-fingers").iterdir()):
        yield not_finger(path, 2 if path.stem in ("forearm", "silicone") else 10)


class _Bench:
    """Makes the variants of one simulated finger."""

    def __init__(self, seed: int, scanner: Scanner, traits: dict[str, Any]) -> None:
        self.seed, self.scanner, self.traits = seed, scanner, traits
        self.rng = np.random.default_rng([seed, 14])

    def finger(self, defect: str = "none", **traits: Any) -> np.ndarray:
        return simulate_volume(self.seed, defect, self.scanner, **self.traits | traits)[0]

    def skin_with(self, pattern: np.ndarray) -> np.ndarray:
        return self.finger(ridges=pattern, ppi=500)

    def noise(self, *sigmas: float) -> np.ndarray:
        return ndimage.gaussian_filter(self.rng.standard_normal((200, 200)), sigmas)

    def noisy(self, volume: np.ndarray, deviation: int) -> np.ndarray:
        reach = round(deviation * 3**0.5)
        noise = self.rng.integers(-reach, reach + 1, volume.shape, np.int16)
        return np.clip(volume + noise, 0, 255).astype(np.uint8)


def _too_deep(bench: _Bench) -> np.ndarray:
    traits = bench.traits | {"thickness_um": 550, "radius_x_mm": 30, "tilt_x": 0, "tilt_y": 0}
    volume, truth = simulate_volume(bench.seed, "none", bench.scanner, **traits)
    kept = int(np.nanmin(truth.inner_depth)) - 5
    air = bench.finger("no_finger")[..., ::-1][..., np.arange(512 - kept) % 150]
    return np.concatenate([air, volume[..., :kept]], axis=2)


def _jumps(bench: _Bench) -> np.ndarray:
    volume = bench.finger()
    for row in bench.rng.integers(20, 180, bench.rng.integers(2, 12)):
        volume[row:] = np.roll(
            volume[row:], bench.rng.choice([-1, 1]) * bench.rng.integers(8, 40), 1
        )
    return volume


def _mirrored(bench: _Bench) -> np.ndarray:
    volume = bench.finger()
    volume[1::2] = volume[1::2, ::-1]
    return volume


def _blanks(bench: _Bench) -> np.ndarray:
    volume, lost = bench.finger(), bench.rng.random(200) < bench.rng.uniform(0.2, 0.5)
    volume[lost] = 0 if bench.seed % 4 < 2 else bench.finger("no_finger")[lost]
    return volume


def _scrap(bench: _Bench) -> np.ndarray:
    y, x = np.ogrid[-100:100, -100:100]
    return np.where((np.hypot(y, x) < 38)[..., None], bench.finger(), bench.finger("no_finger"))


# Each kind with the defects that explain it. The verdict was designed on these.
UNUSABLE: dict[str, tuple[Callable[[_Bench], np.ndarray], tuple[str, ...]]] = {
    "solid block": (lambda b: b.finger(fake="solid", wear=1), ("no_inner_layer", "no_finger")),
    "solid cast with ridges": (lambda b: b.finger(fake="solid"), ("no_inner_layer",)),
    "out of focus": (lambda b: b.finger(ridge_blur_um=400), ("no_ridges",)),
    "one B-scan repeated": (lambda b: b.finger()[[100] * 200], ("stalled",)),
    "the same with noise": (lambda b: b.noisy(b.finger()[[100] * 200], 4), ("stalled",)),
    "one A-scan repeated": (lambda b: b.finger()[:, [100] * 200], ("stalled", "no_finger")),
    "too deep": (_too_deep, ("too_deep",)),
    "sideways jumps": (_jumps, ("shaken",)),
    "alternate B-scans mirrored": (_mirrored, ("scrambled",)),
    "B-scans shuffled": (lambda b: b.rng.permutation(b.finger()), ("scrambled", "shaken")),
    "upside down": (lambda b: b.finger()[..., ::-1], ("upside_down",)),
    "grey scale inverted": (lambda b: 255 - b.finger(), ("inverted",)),
    "x and z swapped": (lambda b: b.finger().transpose(0, 2, 1), ("wrong_axes",)),
    "y and z swapped": (lambda b: b.finger().transpose(2, 1, 0), ("wrong_axes",)),
    "voxels 2.5 times the stated size": (
        lambda b: simulate_volume(
            b.seed, "none", with_voxel(b.scanner, 50, 50, 4.88), radius_x_mm=30, **b.traits
        )[0],
        ("wrong_voxel_size",),
    ),
    "blank B-scans": (_blanks, ("dropouts",)),
    "a scrap of skin": (_scrap, ("partial", "no_finger", "lifted")),
    "bumpy skin without ridges": (lambda b: b.skin_with(b.noise(2, 2)), ("no_ridges",)),
}


def unusable(kind: str, seed: int, **traits: Any) -> Capture:
    """Return a capture of one kind. Odd seeds have a cover glass."""
    scanner = ON_GLASS if seed % 2 else IN_AIR
    return UNUSABLE[kind][0](_Bench(seed, scanner, traits)), scanner
