"""A scene to voxels: reflections in dB, speckle, and the scanner's faults and grey scale."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.simulate.oct.glands import DUCT_RADIUS_UM, Glands
from fsdist.simulate.oct.patterns import Map
from fsdist.simulate.oct.scene import Layers, Scene
from fsdist.simulate.oct.traits import MATERIALS

SPOT_UM = 9  # the beam's deviation, over which speckle is alike
_SPECKLE_BLOCK = (8, 251, 1024)
_EPIDERMIS_LOSS_DB_PER_MM = 4
_LINE_WIDTH = 5  # in deviations; a reflection is 54 dB down there


class _Optics(NamedTuple):
    """Lengths are in voxels, and losses in dB a voxel."""

    blur: float
    gain: float
    black_db: float
    roll_off: float
    epidermis_loss: float
    dermis_loss: float
    material_db: float
    material_loss: float
    mirror_db: float
    mirror_depth: float
    duct_y: float
    duct_x: float


def render(scene: Scene, start: int = 0, stop: int | None = None) -> NDArray[np.uint8]:
    """Return the B-scans from `start` to `stop`. They do not depend on how a volume is cut."""
    rows, columns, depth = scene.shape
    stop = rows if stop is None else min(stop, rows)
    voxel, traits = scene.scanner.voxel_um, scene.truth.traits
    speckle = _speckle_db(voxel.y, voxel.x, max(2 * depth, _SPECKLE_BLOCK[2]))
    optics, noise = _optics(scene), _noise_db(scene)
    slab = np.empty((stop - start, columns, depth), np.uint8)
    for y in range(start, stop):
        block, within = divmod(y, len(speckle))
        of_block = np.random.default_rng([scene.seed, 1, block])
        from_x, from_z = of_block.integers(0, [speckle.shape[1], speckle.shape[2] - depth])
        of_row = np.random.default_rng([scene.seed, 2, y])
        faulty = of_row.random(columns) < traits.faulty_share
        faults = np.where(faulty, of_row.choice([-60, 18, 30, 50], columns), 0).astype(np.float32)
        _render_bscan(
            slab[y - start], y, scene.layers, scene.glands, optics, noise, faults,
            speckle[within], from_x, from_z,
        )  # fmt: skip
    return slab


def _optics(scene: Scene) -> _Optics:
    voxel, traits = scene.scanner.voxel_um, scene.truth.traits
    per_voxel = voxel.z / 1000
    material_db, material_loss = MATERIALS[traits.material]
    values = (
        max(traits.blur_um / voxel.z, 0.8),
        traits.gain,
        traits.black_db,
        traits.roll_off_db_per_mm * per_voxel,
        _EPIDERMIS_LOSS_DB_PER_MM * per_voxel,
        traits.dermis_loss_db_per_mm * per_voxel,
        material_db,
        material_loss * per_voxel,
        traits.mirror_db,
        max(scene.scanner.dead_zone_um, 120) / voxel.z,
        DUCT_RADIUS_UM / voxel.y,
        DUCT_RADIUS_UM / voxel.x,
    )
    return _Optics(*map(float, values))


def _noise_db(scene: Scene) -> Map:
    """The noise rises through the dead zone, to a bright line at z = 0."""
    z = np.arange(scene.shape[2])
    dead_zone = max(scene.scanner.dead_zone_um / scene.scanner.voxel_um.z, 1)
    return np.maximum(24 - 9 * z, 12 * (1 - z / dead_zone)).clip(0).astype(np.float32)


@lru_cache(maxsize=4)
def _speckle_db(voxel_y_um: float, voxel_x_um: float, depth: int) -> Map:
    """Return a block of fully developed speckle, which each run of B-scans enters at random."""
    shape = (*_SPECKLE_BLOCK[:2], depth)
    wave = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    for axis, spot in enumerate((SPOT_UM / voxel_y_um, SPOT_UM / voxel_x_um, 0.45), start=1):
        side = float(np.exp(-0.5 / spot**2))
        wave += side * (np.roll(wave, 1, axis) + np.roll(wave, -1, axis))
    power = (wave**2).sum(axis=0)
    return 10 * np.log10(power / power.mean() + 1e-4)


@kernel(fastmath=True)
def _render_bscan(
    bscan: NDArray[np.uint8],
    y: int,
    layers: Layers,
    glands: Glands,
    optics: _Optics,
    noise: Map,
    faults: Map,
    speckle: Map,
    from_x: int,
    from_z: int,
) -> None:
    columns, depth = bscan.shape
    # What lies above z = 0 folds back into the volume, so the profile starts a depth earlier.
    profile = np.empty(2 * depth, np.float32)
    level = profile[depth:]
    gain, black, roll_off = np.float32(optics.gain), np.float32(optics.black_db), optics.roll_off
    fading = (np.arange(depth) * roll_off).astype(np.float32)
    for x in range(columns):
        profile[:] = -100
        _draw_finger(profile, depth, y, x, layers, glands, optics)
        _draw_line(profile, depth + layers.glass[y, x], layers.glass_db[y, x], optics.blur)
        nearest = min(layers.outer[y, x], layers.glass[y, x])
        if nearest < 0:
            for z in range(1, depth):
                level[z] = max(level[z], profile[depth - z])
        if nearest < depth:
            # The first reflection has a faint mirror image, which wanders near z = 0.
            mirror = abs(nearest / 2 % optics.mirror_depth - optics.mirror_depth / 2) * 1.6
            _draw_line(level, mirror, layers.epidermis_db[y, x] + optics.mirror_db - 6, optics.blur)
        dropped, streak = min(faults[x], np.float32(0)), max(faults[x], np.float32(0))
        grain, out = speckle[(from_x + x) % len(speckle), from_z:], bscan[x]
        for z in range(depth):
            db = max(level[z] - fading[z] + dropped, noise[z] + streak) + grain[z]
            grey = min(max((db - black) * gain, np.float32(3)), np.float32(255))
            out[z] = np.uint8(np.int32(grey))


@kernel(fastmath=True)
def _draw_finger(
    profile: Map, origin: int, y: int, x: int, layers: Layers, glands: Glands, optics: _Optics
) -> None:
    outer, skin = origin + layers.outer[y, x], origin + layers.skin[y, x]
    inner, end = origin + layers.inner[y, x], float(len(profile))
    tissue, lost = layers.epidermis_db[y, x], 0.0
    if skin > outer:
        _draw_slope(profile, outer, skin, tissue + optics.material_db, optics.material_loss)
        lost = (skin - outer) * optics.material_loss / 2
    _draw_slope(profile, skin, inner, tissue - lost, optics.epidermis_loss)
    gland = glands.nearest[y, x]
    if gland >= 0:
        path = glands.paths[gland]
        for z in range(max(0, int(skin) + 1), int(min(inner, end))):
            step = min(int((z - skin) / (inner - skin) * len(path)), len(path) - 1)
            off = ((y - path[step, 0]) / optics.duct_y) ** 2
            off += ((x - path[step, 1]) / optics.duct_x) ** 2
            profile[z] += glands.level_db[gland] * max(0.0, 1 - off**2)
    # The dermis is a cloud of scatterers, which sets in over a few voxels.
    dermis = layers.dermis_db[y, x] - lost - (inner - skin) * optics.epidermis_loss
    onset, above = 2 * optics.blur, tissue - lost - (inner - skin) * optics.epidermis_loss
    _draw_slope(profile, inner - onset, inner + onset, above, (above - dermis) / (2 * onset))
    _draw_slope(profile, inner + onset, end, dermis, optics.dermis_loss)
    if skin > outer:
        _draw_line(profile, skin, layers.skin_db[y, x] - lost, optics.blur)
    _draw_line(profile, outer, layers.outer_db[y, x], optics.blur)


@kernel(fastmath=True)
def _draw_slope(profile: Map, start: float, stop: float, db: float, loss: float) -> None:
    first = max(0, int(start) + 1)
    part = profile[first : max(0, int(stop) + 1)]
    top, step = np.float32(db - (first - start) * loss), np.float32(loss)
    for z in range(len(part)):
        part[z] = top - np.float32(z) * step


@kernel(fastmath=True)
def _draw_line(profile: Map, at: float, db: float, blur: float) -> None:
    """A Gaussian reflection is a parabola in dB."""
    reach, bend = _LINE_WIDTH * blur, 2.17 / blur**2
    for z in range(max(0, int(at - reach)), min(len(profile), int(at + reach) + 1)):
        profile[z] = max(profile[z], db - bend * (z - at) ** 2)
