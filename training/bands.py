"""Bands of three B-scans to train on, each from a random scanner.

Some show the plausible fingers of `fsdist.simulate`. A network would learn that model's habits, so
in most every trait is drawn on its own, over a range that reaches the edge of what can be seen.
Levels are in dB above the dermis, and lengths in µm.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from fsdist.oct.compiled import Map
from fsdist.profile.scanner import Scanner, VoxelSize
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scanners import Line, Quirks, View, draw_quirks, rescan, through_scanner
from fsdist.simulate.oct.scene import build_scene

ABSENT, UNCLEAR = -1.0, np.nan  # in place of a depth
_GREY_PER_DB, _DERMIS_GREY = 2.8, 126
_TEXTURE = (1024, 2048)


class Band(NamedTuple):
    voxels: NDArray[Any]
    voxel: VoxelSize
    cover_glass: bool
    depths_um: Map  # (layer, A-scan): the outer layer, the inner layer and the glass


class _Dice:
    """Random numbers, and random curves along one B-scan."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 13])
        self.between = self.rng.uniform
        self.voxel = VoxelSize(y=20, x=self.between(14, 32), z=self.ratio(4, 13))
        self.x = np.arange(-1, 1, self.voxel.x / self.ratio(900, 4000))[:, None]
        self.half_um = len(self.x) * self.voxel.x / 2
        self.x = (self.x * self.half_um).astype(np.float32)
        self.depth_um = self.ratio(1800, 5000)
        self.z = np.arange(0, self.depth_um, self.voxel.z, dtype=np.float32)

    def ratio(self, least: float, most: float) -> float:
        return float(np.exp(self.between(np.log(least), np.log(most))))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def wave(self, length_um: float) -> Map:
        """Return a smooth curve with a deviation of 1."""
        rates = self.rng.uniform(0.4, 1.6, 4) * 2 * np.pi / length_um
        return np.sin(self.x * rates + self.rng.uniform(0, 7, 4)).sum(1, keepdims=True) / 2**0.5

    def patch(self, texture: Map) -> Map:
        top, left = self.rng.integers(np.subtract(_TEXTURE, (len(self.x), len(self.z))))
        return texture[top : top + len(self.x), left : left + len(self.z)]


def draw_band(seed: int) -> Band:
    """Draw a finger, a fake or nothing, in air or under glass, and a scanner to see it with."""
    dice = _Dice(seed)
    return _plausible(dice, seed) if dice.chance(0.35) else _far_fetched(dice, seed)


def _plausible(dice: _Dice, seed: int) -> Band:
    choose, cover_glass = dice.rng.choice, dice.chance(0.55)
    # The simulator keeps a block of speckle for each lateral size and great depth that it meets.
    voxel, depth = VoxelSize(y=20, x=choose([15, 20, 30]), z=dice.voxel.z), min(len(dice.z), 512)
    scanner = Scanner(voxel_um=voxel, cover_glass=cover_glass, dead_zone_um=choose([10, 150]))
    scene = build_scene(
        seed,
        str(choose(["none", "tremor", "no_finger", "pressed"], p=[0.77, 0.1, 0.1, 0.03])),
        scanner,
        (3, len(dice.x), depth),
        fake=choose([None, "solid", "film"], p=[0.8, 0.1, 0.1]),
        wear=float(dice.chance(0.1)),
        thickness_um=min(dice.ratio(100, 1250), 0.5 * depth * voxel.z),
    )
    voxels = rescan(render(scene), scene) if dice.chance(0.8) else render(scene)
    depths = np.abs([scene.layers.outer, scene.layers.inner, scene.layers.glass]).mean(axis=1)
    seen = np.isfinite([scene.truth.outer_depth, scene.truth.inner_depth, scene.truth.glass_depth])
    depths_um = np.where(seen[:, 1], depths * dice.voxel.z, UNCLEAR)
    return Band(voxels, voxel, cover_glass, np.where(depths < depth, depths_um, ABSENT))


def _far_fetched(dice: _Dice, seed: int) -> Band:
    between, z = dice.between, dice.z
    cover_glass, has_finger, solid = dice.chance(0.5), dice.chance(0.9), dice.chance(0.07)
    thickness = min(dice.ratio(95, 1300), 0.55 * dice.depth_um)
    phase = dice.x * np.cos(between(0, np.pi / 2)) * 2 * np.pi / between(330, 700)
    ridges = np.sin(phase + between(0, 7) + between(0, 1) * dice.wave(3000))
    glass, bulk, outer = _pose(dice, cover_glass, thickness, ridges)
    inner = bulk + thickness * (1 + between(0, 0.15) * dice.wave(3500))
    inner += between(0, 45) * (1 - ridges) + between(0, 14) * dice.wave(250)
    inner = np.maximum(inner, outer + 75).astype(np.float32)

    slope = np.minimum(np.abs(np.gradient(outer, dice.voxel.x, axis=0)), 1.5)
    lit_db = between(0, 1.5) * dice.wave(2000) - between(0, 7) * slope
    lit_db -= between(0, 5) * np.maximum(outer - outer.min(), 0) / 1000
    surface_db = between(-1, 7) if dice.chance(0.25) else between(4, 26)
    surface_db += lit_db + between(0, 2.5) * dice.wave(300) - between(0, 8) * slope
    tissue = _tissue(dice, outer, inner, ridges, solid) * _power(lit_db)
    widest_um = min(thickness / 7, 18 if cover_glass else 70)
    scattered = tissue + _surface(dice, outer, surface_db, widest_um)
    if outer.min() < 0 and dice.chance(0.5):  # what lies above the top folds back into view
        scattered += _line(z, -outer, 8, surface_db)
        outer = np.abs(outer)
    # The skin may end within the field, and debris or a caption may lie anywhere.
    edge = between(-1, 1) * dice.half_um if dice.chance(0.08) else np.inf
    has_finger = has_finger & (dice.x * dice.rng.choice([-1, 1]) < edge)
    scattered = scattered * has_finger + _debris(dice)
    if cover_glass:
        touching = has_finger * np.exp(-np.abs(outer - glass) / 5)
        glass_db = between(-2, 30) + between(0, 2) * dice.wave(1500) - between(0, 8) * touching
        scattered += _line(z, glass, between(4, 14), glass_db)
    scattered += _near_the_top(dice, outer)

    top_um = min(outer.min(), glass.min()) if cover_glass else outer.min()
    view = View(dice.voxel.z, _GREY_PER_DB, _DERMIS_GREY, top_um, float(np.median(inner)) + 100)
    quirks = _harsher(dice, draw_quirks(seed, view, len(z)), view)
    voxels = through_scanner(_speckled(dice, scattered), quirks, view)
    if voxels.dtype == np.uint8 and dice.chance(0.4):
        voxels = _retouched(dice, voxels)

    def labelled(depth: Map, db: Map, there: Any, room_um: float) -> Map:
        noise_db = np.interp(depth, (0, dice.depth_um), quirks.noise_db)
        margin = db - np.maximum(noise_db, quirks.black_db if quirks.scale == "log" else -99)
        room = min(dice.depth_um, quirks.valid_um[1]) - depth
        label = np.where((margin > 2) & (room > room_um), np.maximum(depth, 0), UNCLEAR)
        return np.where((margin < -12) | (room < 0) | ~there, ABSENT, label)[:, 0]

    depths = (
        labelled(outer, np.minimum(surface_db, lit_db + 6), has_finger, 150),
        labelled(inner, lit_db, has_finger & (not solid), 90),
        labelled(glass, np.full_like(glass, 9), cover_glass & (glass > 0), 0),
    )
    return Band(voxels, dice.voxel, cover_glass, np.array(depths, np.float32))


def _pose(dice: _Dice, cover_glass: bool, thickness: float, ridges: Map) -> tuple[Map, Map, Map]:
    """Return the depths of the glass, of the finger without its ridges, and of its surface."""
    between, x = dice.between, dice.x
    curved = not dice.chance(0.12)
    valleys = between(0, 90) * ((1 - ridges) / 2) ** 1.3 * (not dice.chance(0.2))
    glass = curved * (between(-0.07, 0.07) * x + x**2 / dice.ratio(4e4, 8e5))
    if cover_glass:
        beyond = np.abs(x - between(-1, 1) * dice.half_um) - between(0, 2) * dice.half_um
        beyond = np.maximum(beyond, 0)
        gap = beyond * between(0, 0.3) + beyond**2 / dice.ratio(1000, 20_000)
        bulk = glass + gap + dice.chance(0.2) * dice.ratio(30, 900)
        outer = np.maximum(bulk + valleys - between(0.2, 0.9) * valleys.max(), glass)
    else:
        bulk = curved * (between(-0.2, 0.2) * x + x**2 / dice.ratio(4000, 60_000))
        bulk += curved * between(0, 20) * dice.wave(1500)
        outer = bulk + valleys
    farthest = max(dice.depth_um - thickness - (0 if dice.chance(0.1) else 500), 100)
    top = between(-200, 50) if dice.chance(0.06) else between(50, farthest)
    shift = top - (glass if cover_glass else outer).min()
    return np.float32(glass + shift), np.float32(bulk + shift), np.float32(outer + shift)


def _surface(dice: _Dice, outer: Map, db: Map, widest_um: float) -> Map:
    """A sharp line, or a thick band that may trail off into the epidermis."""
    if dice.chance(0.6):
        return _line(dice.z, outer, dice.between(4, min(15, widest_um)), db)
    width = dice.between(10, widest_um) * np.exp(0.2 * dice.wave(700))
    db = db * np.minimum(1, 20 / width) + dice.between(0, 3) * dice.patch(_lumps())
    under = dice.z - outer
    trail = _power(db - dice.between(1, 12) - np.abs(under) * dice.ratio(1.5, 6) / widest_um)
    return np.maximum(_line(dice.z, outer, width, db), trail * (under > 0))


def _tissue(dice: _Dice, outer: Map, inner: Map, ridges: Map, solid: bool) -> Map:
    between = dice.between
    under, within = dice.z - outer, dice.z - inner
    if solid:
        return _power(between(-12, 4) - dice.ratio(3, 35) * np.abs(under) / 1000) * (under > 0)
    epidermis_db = -40 if dice.chance(0.12) else -dice.ratio(2.5, 20)
    epidermis = _power(epidermis_db + between(-2, 7) * np.abs(within).clip(0, 500) / 1000)
    for _ in range(dice.rng.poisson(between(0, 1.2) * dice.half_um / 500)):
        duct = np.exp(-(((dice.x - dice.rng.choice(dice.x)) / between(15, 60)) ** 2))
        coils = 1 + np.sin(dice.z / between(10, 40) + between(0, 7))
        epidermis += (duct * _power(between(-8, 2))).astype(np.float32) * coils
    if dice.chance(0.12) and epidermis_db > -15 and (inner - outer).min() > 250:
        # A thin fake, and the skin that wears it.
        film = between(0.25, 0.7) * (inner - outer).mean() + between(0, 15) * dice.wave(480)
        epidermis *= _power((under < film) * between(-5, 11))
        epidermis += _line(under, film, between(5, 11), between(-6, 13) + 3 * dice.wave(1200))
    dermis_db = between(0, 4.5) * ridges + between(0, 2) * dice.wave(dice.ratio(250, 1500))
    dermis_db = dermis_db.astype(np.float32) + between(0, 2) * dice.patch(_lumps())
    if dice.chance(0.3):  # the dermis as a bright sheet, with the epidermis' level under it
        width = between(18, 60)
        fading = _power(-between(3, 25) * np.maximum(within, 0) / 1000)
        return (epidermis * fading + _line(within, 1.2 * width, width, dermis_db)) * (under > 0)
    onset = (0.5 + within / dice.ratio(15, 150)).clip(0, 1)
    dermis_db -= dice.ratio(5, 50) * np.maximum(within - between(0, 200), 0) / 1000
    epidermis_db = 10 * np.log10(epidermis)
    return _power(epidermis_db + onset * (dermis_db - epidermis_db)) * (under > 0)


def _debris(dice: _Dice) -> Map:
    light = np.zeros((len(dice.x), len(dice.z)), np.float32)
    for _ in range(dice.rng.integers(1, 6) * dice.chance(0.1)):
        x, z = dice.rng.integers(light.shape)
        width, height = dice.ratio(40, 900) / dice.voxel.x, dice.ratio(15, 120) / dice.voxel.z
        light[x : x + round(width), z : z + round(height)] = _power(dice.between(-5, 35))
    return light


def _near_the_top(dice: _Dice, outer: Map) -> Map:
    """The line at zero delay, its glare, and a wandering mirror image."""
    light = _power(dice.between(-20, 25) - dice.z * dice.ratio(0.3, 3))
    light = light + _power(dice.between(-30, 3) - dice.z * dice.ratio(0.03, 0.2))
    if dice.chance(0.5):
        mirror = np.abs(outer / 2 % 140 - 70) * 1.6
        light = light + _line(dice.z, mirror, dice.between(5, 11), dice.between(-25, 2))
    return light


def _harsher(dice: _Dice, quirks: Quirks, view: View) -> Quirks:
    """Add a comb of lines, a black that cuts into the skin, or the linear scale of few levels."""
    between = dice.between
    if dice.chance(0.2):
        start, stop = np.sort(between(0, dice.depth_um, 2))
        comb = [
            Line(between(start, stop), between(3, 10), between(-14, -2), between(0, 3))
            for _ in range(dice.rng.integers(10, 30))
        ]
        quirks = replace(quirks, lines=(*quirks.lines, *comb))
    if dice.chance(0.2):
        quirks = replace(quirks, black_db=between(-18, -5))
    if dice.chance(0.15):
        quirks = replace(quirks, dtype="uint8", white=255, offset=0, missing=0)
        if dice.chance(0.75):
            return replace(quirks, scale="amplitude", white_db=between(6, 36))
        return replace(quirks, scale="power", white_db=between(4, 20))
    return quirks


def _retouched(dice: _Dice, voxels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Add lines, bands and a ramp to the grey levels themselves, as a scanner's software may."""
    between, spread = dice.between, np.ptp(np.quantile(voxels[0, ::8], (0.2, 0.95)))
    added = between(-0.7, 0.7) * (dice.z / dice.depth_um - 0.5)
    for _ in range(dice.rng.integers(6)):
        width = dice.ratio(4, 120)
        added += between(0, min(1.2, 0.3 + 20 / width)) * _line(
            dice.z, between(0, dice.depth_um), width, 0
        )
    return (voxels + np.float32(spread) * added).clip(0, 255).astype(np.uint8)


def _speckled(dice: _Dice, power: Map) -> NDArray[np.uint8]:
    """Return three B-scans in grey, each with its own speckle, and perhaps shaken."""
    grey = _DERMIS_GREY + _GREY_PER_DB * 10 * np.log10(power + np.float32(1e-9), dtype=np.float32)
    speckle = _speckle_grey(dice.rng.choice([0.4, 0.7, 1.2]), dice.chance(0.25))
    moves = dice.rng.normal(0, dice.chance(0.2) * dice.ratio(5, 40) / dice.voxel.z, 3)
    rows = (np.arange(len(dice.z)) - np.rint(moves - moves.mean())[:, None]).astype(int)
    bscans = [grey.take(row, axis=1, mode="clip") + dice.patch(speckle) for row in rows]
    return np.clip(bscans, 0, 255).astype(np.uint8)


@cache
def _speckle_grey(grain: float, averaged: bool) -> Map:
    """Return speckle with a mean of 0 dB. Some scanners average several B-scans."""
    wave = np.random.default_rng(0).standard_normal((8 if averaged else 2, *_TEXTURE), np.float32)
    db = 10 * np.log10((gaussian_filter(wave, (0, grain / 2, grain)) ** 2).sum(axis=0))
    return _GREY_PER_DB * (db - db.mean())


@cache
def _lumps() -> Map:
    lumps = gaussian_filter(np.random.default_rng(1).standard_normal(_TEXTURE, np.float32), (3, 6))
    return lumps / lumps.std()


def _line(z: Map, at: Any, width: Any, db: Any) -> Map:
    off = (z - np.float32(at)) / np.float32(width)
    return _power(np.float32(db) - np.float32(2.17) * off * off)


def _power(db: Any) -> Map:
    return np.exp(np.float32(np.log(10) / 10) * np.maximum(db, -200).astype(np.float32))
