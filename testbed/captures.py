"""Captures to judge: good ones with real ridges, and unusable ones of many kinds."""

from collections.abc import Callable, Iterator
from functools import cache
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


@cache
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

    def another(self) -> np.ndarray:
        """Return other ridges in the same pose."""
        return self.finger(ridges=None, ridge_angle=self.rng.uniform(0, np.pi), ridge_bend=0.6)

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


def _where(rows: np.ndarray, these: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None, None], these, others)


def _reshaped(bench: _Bench) -> np.ndarray:
    """A raw file read with a few A-scans too few in each B-scan."""
    width = int(bench.rng.integers(170, 195))
    return bench.finger().reshape(-1, 512)[: 200 * width].reshape(200, width, 512)


def _out_of_step(bench: _Bench) -> np.ndarray:
    z = (np.arange(512) + bench.rng.integers(-40, 40, (200, 200, 1))) % 512
    return np.take_along_axis(bench.finger(), z, axis=2)


_ROWS = np.arange(200)
_WEAVE = np.cos(_ROWS * 0.6) + np.cos(_ROWS * 0.6)[:, None]

# These were written after the design was done. Only the weave has changed it since.
UNFORESEEN: dict[str, Callable[[_Bench], np.ndarray]] = {
    "B-scans sorted as text": lambda b: b.finger()[sorted(_ROWS, key=lambda row: str(row + 1))],
    "two fingers interleaved": lambda b: _where(_ROWS % 2 == 0, b.finger(), b.another()),
    "two fingers spliced": lambda b: _where(_ROWS // 50 % 2 == 0, b.finger(), b.another()),
    "each B-scan four times": lambda b: b.finger()[75 + _ROWS // 4],
    "runs of B-scans dropped": lambda b: b.finger(shape=(330, 200, 512))[_ROWS + _ROWS // 20 * 13],
    "every second B-scan offset": lambda b: _where(
        _ROWS % 2 == 0, volume := b.finger(), np.roll(volume, 12, axis=1)
    ),
    "B-scans of noise": lambda b: _where(
        b.rng.random(200) < 0.3, b.noisy(np.full((200, 200, 512), 128), 70), b.finger()
    ),
    "A-scans shuffled": lambda b: b.finger()[:, b.rng.permutation(200)],
    "A-scans out of step": _out_of_step,
    "wrong width of a raw file": _reshaped,
    "bytes swapped": lambda b: (b.finger().astype("u2") * 199).byteswap(),
    "saturated": lambda b: np.minimum(b.finger().astype("u2") * 40 + 200, 255).astype("u1"),
    "drowned in noise": lambda b: b.noisy(b.finger() // 16 + 120, 60),
    "skin wrapped round the range": lambda b: np.roll(volume := b.finger(), -_surface(volume), 2),
    "woven fabric": lambda b: b.skin_with(_WEAVE),
    "wrinkled skin": lambda b: b.skin_with(b.noise(1.5, 7)),
    "fine grating": lambda b: b.finger(ridge_period_um=150, ridge_bend=0),
    "coarse grooves": lambda b: b.finger(ridge_period_um=1400, ridge_bend=0),
    "tape on smooth skin": lambda b: b.finger(
        fake="film", wear=1, inner_relief=0, inner_ridge_db=0
    ),
    "two layers of gel": lambda b: b.finger(wear=1, inner_relief=0, inner_ridge_db=0),
}


def _surface(volume: np.ndarray) -> int:
    """Return a depth just under the middle of the skin."""
    return 25 + int(volume[80:120, 80:120, 10:].mean(axis=(0, 1)).argmax())


def unusable(kind: str, seed: int, **traits: Any) -> Capture:
    """Return a capture of one kind. Odd seeds have a cover glass."""
    scanner = ON_GLASS if seed % 2 else IN_AIR
    make = UNFORESEEN[kind] if kind in UNFORESEEN else UNUSABLE[kind][0]
    return make(_Bench(seed, scanner, traits)), scanner
