"""Random scanners: what another instrument would make of a clean, logarithmic volume.

Each artefact is added as light, in units of the power of the dermis. The skin stays where it is,
so the truth about the clean volume holds for the result.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from fsdist.simulate.oct.patterns import Map
from fsdist.simulate.oct.scene import Scene

Scale = Literal["log", "amplitude", "power"]

_CLEAR_UM = 120  # of air between the skin or its glass and a window or padding above it
_DERMIS_UM = 300  # of the dermis is never padded away


class View(NamedTuple):
    """What a scanner must know of a clean volume so as to leave its skin in sight."""

    voxel_z_um: float
    grey_per_db: float
    dermis_grey: float
    top_um: float  # the nearest skin or glass
    bottom_um: float  # the deepest point of the inner layer


class Line(NamedTuple):
    """A line or band of light across every B-scan."""

    depth_um: float
    width_um: float  # a deviation
    db: float
    fading_db: float = 0  # from the middle of the B-scan to its ends
    tilt_um: float = 0  # the same
    bow_um: float = 0
    speckled: bool = False


@dataclass(frozen=True)
class Quirks:
    """One scanner. Levels are in dB above the dermis, and the defaults change next to nothing."""

    seed: int = 0
    lines: tuple[Line, ...] = ()  # fixed patterns, and the faces of a window
    noise_db: tuple[float, float] = (-60, -60)  # at the top and the bottom of the range
    blur_um: float = 0  # along z; it turns the surface into a thick band
    ghost_db: float | None = None  # a copy of the scene at another depth
    ghost_um: float = 0
    mirror_db: float | None = None  # a copy that is upside down
    mirror_um: float = 0  # the depth about which it is turned
    vignetting_db: float = 0
    flicker_db: float = 0  # from one B-scan to the next
    saturated_share: float = 0  # of the A-scans
    hot_share: float = 0  # of the voxels; in a signed type as many again are missing
    valid_um: tuple[float, float] = (0, np.inf)  # the depths outside are padded
    missing: float = 0  # what padding and missing voxels hold
    scale: Scale = "log"
    black_db: float = -30  # of the logarithmic scale
    white_db: float = 35
    dtype: str = "uint8"
    white: float = 255  # the value at `white_db`
    offset: float = 0


def rescan(volume: NDArray[np.uint8], scene: Scene, **overrides: Any) -> NDArray[Any]:
    """Return a scene's volume from the scanner that its seed draws. `overrides` fix `Quirks`."""
    view = view_of(scene)
    return through_scanner(volume, draw_quirks(scene.seed, view, scene.shape[2], **overrides), view)


def view_of(scene: Scene) -> View:
    """Describe a simulated scene."""
    traits, layers, voxel_um = scene.truth.traits, scene.layers, scene.scanner.voxel_um.z
    depth = scene.shape[2]
    skin = np.minimum(layers.outer, depth)
    dermis_db = float(np.median(layers.dermis_db - layers.epidermis_db)) + traits.epidermis_db
    reached_mm = min(float(np.median(layers.inner)), depth) * voxel_um / 1000
    lost_db = traits.roll_off_db_per_mm * reached_mm + 4 * traits.thickness_um / 1000
    return View(
        voxel_um,
        traits.gain,
        (dermis_db - lost_db - traits.black_db) * traits.gain,
        float(min(skin.min(), layers.glass.min())) * voxel_um,
        float(min(layers.inner.max(), depth)) * voxel_um,
    )


def draw_quirks(seed: int, view: View, depth: int, **overrides: Any) -> Quirks:
    """Draw a scanner for A-scans of `depth` voxels. It has about a third of the artefacts."""
    rng = np.random.default_rng([seed, 11])
    between, depth_um = rng.uniform, depth * view.voxel_z_um

    def sometimes(value: Any, otherwise: Any = 0, share: float = 0.3) -> Any:
        return value if rng.random() < share else otherwise

    noise_db, slope_db = between(-22, -7), between(0, 12) * rng.choice([-1, 1])
    at_skin = min(view.bottom_um / depth_um, 1)
    quirks = Quirks(
        seed=seed,
        lines=(
            *sometimes(_fixed_lines(rng, depth_um), (), 0.45),
            *sometimes(_fixed_bands(rng, view, depth_um), (), 0.45),
            *sometimes(_window(rng, view), ()),
        ),
        noise_db=(noise_db - slope_db * at_skin, noise_db + slope_db * (1 - at_skin)),
        blur_um=sometimes(between(5, 16)),
        ghost_db=sometimes(between(-32, -18), None, 0.2),
        ghost_um=between(250, 1200) * rng.choice([-1, 1]),
        mirror_db=sometimes(between(-32, -18), None, 0.2),
        mirror_um=between(0.2, 0.8) * depth_um,
        vignetting_db=sometimes(between(1, 5)),
        flicker_db=sometimes(between(0.2, 1)),
        saturated_share=sometimes(between(0.001, 0.02)),
        hot_share=sometimes(10 ** between(-6, -4)),
        valid_um=(
            sometimes(rng.random() * (view.top_um - _CLEAR_UM), 0, 0.15),
            sometimes(view.bottom_um + _DERMIS_UM + between(0, 600), np.inf, 0.2),
        ),
        black_db=noise_db - between(0, 25),
        white_db=between(18, 45),
    )
    return replace(quirks, **{**_number_format(rng), **overrides})


def through_scanner(
    slab: NDArray[np.uint8], quirks: Quirks, view: View, first_row: int = 0
) -> NDArray[Any]:
    """Return the B-scans from `first_row` on as the scanner gives them, however they are cut."""
    columns, depth = slab.shape[1:]
    z_um, across = np.arange(depth) * view.voxel_z_um, np.linspace(-1, 1, columns)[:, None]
    power_of = _power((np.arange(256) - view.dermis_grey) / view.grey_per_db)
    steady, speckled = np.zeros((2, columns, depth), np.float32)
    speckled += _power(np.linspace(*quirks.noise_db, depth))
    for line in quirks.lines:
        off = z_um - line.depth_um - line.tilt_um * across - line.bow_um * across**2
        width_um = max(line.width_um, 0.6 * view.voxel_z_um)
        light = speckled if line.speckled else steady
        light += _power(line.db - line.fading_db * across**2 - 2.17 * (off / width_um) ** 2)
    lit = _power(-quirks.vignetting_db * across**2)
    padded = (z_um < quirks.valid_um[0]) | (z_um > quirks.valid_um[1])

    out = np.empty(slab.shape, quirks.dtype)
    for row, bscan in enumerate(slab):
        rng = np.random.default_rng([quirks.seed, 12, first_row + row])
        power = power_of[bscan] * (lit * _power(rng.normal(0, quirks.flicker_db)))
        if quirks.blur_um:
            power = gaussian_filter1d(power, quirks.blur_um / view.voxel_z_um)
        power += _copies(power, quirks, view) + steady
        power += speckled * rng.standard_exponential(power.shape, np.float32)
        out[row] = _numbers(power, quirks)
        _spoil(rng, out[row], quirks)
    out[..., padded] = quirks.missing
    return out


def _fixed_lines(rng: np.random.Generator, depth_um: float) -> list[Line]:
    between = rng.uniform
    return [
        Line(between(0, depth_um), between(3, 12), between(-10, 6), between(0, 3) ** 2)
        for _ in range(rng.integers(1, 12))
    ]


def _fixed_bands(rng: np.random.Generator, view: View, depth_um: float) -> list[Line]:
    """A band that outshone the dermis where it crosses it would leave no inner layer to find."""
    bands = []
    for _ in range(rng.integers(1, 4)):
        at_um, width_um = rng.uniform(0, depth_um), rng.uniform(20, 120)
        crosses = view.top_um - 2 * width_um < at_um < view.bottom_um + 2 * width_um
        db = rng.uniform(-12, -4 if crosses else 4)
        bands.append(Line(at_um, width_um, db, rng.uniform(0, 3) ** 2, speckled=rng.random() < 0.5))
    return bands


def _window(rng: np.random.Generator, view: View) -> list[Line]:
    """One or two faces above the skin, level or tilted, and often brighter than it."""
    tilt_um, bow_um = rng.uniform([-80, 0], [80, 60]) * (rng.random() < 0.6)
    lowest_um = view.top_um - _CLEAR_UM - abs(tilt_um) - bow_um
    return [
        Line(at_um, rng.uniform(4, 11), rng.uniform(5, 30), rng.uniform(0, 3), tilt_um, bow_um)
        for at_um in lowest_um * rng.random(rng.integers(1, 3) if lowest_um > 0 else 0)
    ]


def _number_format(rng: np.random.Generator) -> dict[str, Any]:
    """Draw a grey scale, and a type with enough levels for it."""
    scale = ("log", "log", "amplitude", "power")[rng.integers(4)]
    types = ("float32", "float64", "uint16", "int16", "uint8", "uint8")
    dtype = types[rng.integers({"log": 6, "amplitude": 5, "power": 3}[scale])]
    chosen: dict[str, Any] = {"scale": scale, "dtype": dtype}
    if dtype.startswith("float"):
        white = 10 ** rng.uniform(-3, 3 if scale == "log" else 9)
        offset = -white * rng.uniform(0, 2) if scale == "log" else 0
        missing = rng.choice([0, np.nan, -9999])
        return {**chosen, "white": white, "offset": offset, "missing": missing}
    if scale != "log":  # whoever saves a linear scale in few levels lets the surface saturate
        chosen["white_db"] = rng.uniform(12, 26)
    twelve_bits = dtype != "uint8" and scale != "power" and rng.random() < 0.5
    white = 4095 if twelve_bits else np.iinfo(dtype).max
    return {**chosen, "white": white, "missing": -9999 if dtype == "int16" else 0}


def _copies(power: Map, quirks: Quirks, view: View) -> Map:
    """Return the ghost and the mirror image of a B-scan."""
    z, copies = np.arange(power.shape[1]), np.zeros_like(power)
    for db, source in (
        (quirks.ghost_db, z - round(quirks.ghost_um / view.voxel_z_um)),
        (quirks.mirror_db, round(2 * quirks.mirror_um / view.voxel_z_um) - z),
    ):
        if db is not None:
            inside = (source >= 0) & (source < len(z))
            copies += power.take(source, axis=1, mode="clip") * (inside * _power(db))
    return copies


def _numbers(power: Map, quirks: Quirks) -> Map:
    if quirks.scale == "log":
        level = (10 * np.log10(power) - quirks.black_db) / (quirks.white_db - quirks.black_db)
    else:
        level = (power / _power(quirks.white_db)) ** (0.5 if quirks.scale == "amplitude" else 1)
    if np.dtype(quirks.dtype).kind == "f":
        return level * np.float32(quirks.white) + np.float32(quirks.offset)
    return np.rint(level.clip(0, 1) * np.float32(quirks.white))


def _spoil(rng: np.random.Generator, bscan: NDArray[Any], quirks: Quirks) -> None:
    """Saturate some A-scans, and give some voxels values far outside the range."""
    bscan[rng.random(len(bscan)) < quirks.saturated_share] = quirks.white + quirks.offset
    hot = 1e4 * quirks.white if bscan.dtype.kind == "f" else np.iinfo(bscan.dtype).max
    for value in (hot, quirks.missing):
        count = rng.poisson(quirks.hot_share * bscan.size)
        bscan.flat[rng.integers(bscan.size, size=count)] = value


def _power(db: Any) -> Map:
    return np.exp(np.float32(np.log(10) / 10) * np.maximum(db, -200).astype(np.float32))
