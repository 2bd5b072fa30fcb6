"""A finger before a scanner: the depth and brightness of each layer at each A-scan."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsdist.errors import FsdistError
from fsdist.profile.scanner import Scanner
from fsdist.simulate.oct import motion, pose
from fsdist.simulate.oct.glands import Glands, place_glands
from fsdist.simulate.oct.patterns import Field, Map, ridge_wave, texture
from fsdist.simulate.oct.real_ridges import out_of_focus, ridges_of_print
from fsdist.simulate.oct.traits import MATERIALS, Traits, draw_traits

Shape = tuple[int, int, int]

DEFECTS = ("none", "tremor", "no_finger", "lifted", "shaken", "pressed", "too_small")
FAR = 1e6  # the depth of a layer that is not there
_TOO_SMALL_UM = 240
_DERMIS_IN_VIEW_UM = 300


class Layers(NamedTuple):
    """Maps of depth in voxels, and of level in dB above the noise."""

    glass: Map
    outer: Map
    skin: Map  # the outer layer again, or the wearer's skin under a film
    inner: Map
    glass_db: Map
    outer_db: Map
    skin_db: Map
    epidermis_db: Map
    dermis_db: Map


@dataclass(frozen=True)
class Truth:
    """What a simulated volume shows. Maps have one value for each A-scan, depths in voxels."""

    defect: str
    traits: Traits
    outer_depth: Map  # the peak of the reflection; NaN where no skin can be seen
    inner_depth: Map  # where the dermis begins
    glass_depth: Map
    ridges: Map  # 1 on a crest, -1 in a valley
    inner_ridges: Map  # the same, except under a film
    motion_um: motion.Curve  # g(y)
    sideways_um: Map  # how far along x the skin under each B-scan has moved
    lift_row: int | None
    glands: NDArray[np.intp]  # (gland, 2): y and x

    @property
    def good(self) -> bool:
        return self.defect in ("none", "tremor")


class Scene(NamedTuple):
    seed: int
    shape: Shape
    scanner: Scanner
    layers: Layers
    glands: Glands
    truth: Truth


class _Placement(NamedTuple):
    """Depths in µm."""

    glass: Map
    bulk: Map  # the finger without its ridges
    outer: Map
    motion: motion.Curve
    lift_row: int | None


def possible_defects(scanner: Scanner) -> tuple[str, ...]:
    """Glass stops the finger, so it can be too close only if the glass is in a dead zone."""
    never_pressed = scanner.cover_glass and not scanner.dead_zone_um
    return tuple(defect for defect in DEFECTS if not (defect == "pressed" and never_pressed))


def build_scene(
    seed: int,
    defect: str,
    scanner: Scanner,
    shape: Shape,
    *,
    ridges: ArrayLike | None = None,
    ppi: float = 500,
    **overrides: Any,
) -> Scene:
    """Lay out one scan. A seed gives the same finger whatever the defect."""
    if defect not in possible_defects(scanner):
        raise FsdistError(
            f"{defect} is not a defect of this scanner. "
            f"Choose from {', '.join(possible_defects(scanner))}."
        )
    voxel = scanner.voxel_um
    if defect == "too_small":
        shape = (min(shape[0], max(3, int(_TOO_SMALL_UM / voxel.y))), shape[1], shape[2])
    of_traits, of_ridges, of_pose, of_motion, of_tissue = np.random.default_rng(seed).spawn(5)
    traits = draw_traits(of_traits)
    traits = replace(traits, thickness_um=min(traits.thickness_um, 0.3 * shape[2] * voxel.z))
    traits = replace(traits, **overrides)

    still = _field(shape, scanner)
    field = still
    if traits.jumps or (defect == "shaken" and scanner.cover_glass):
        slip_y, slip_x = np.array(motion.slip_um(of_motion, shape[0], traits), "f4")[:, :, None]
        field = Field(still.y + slip_y, still.x, slip_x)
    if ridges is None:
        ridges = ridge_wave(of_ridges, field, traits)
    else:
        ridges = ridges_of_print(ridges, ppi, field)
    ridges = inner_ridges = out_of_focus(ridges, traits.ridge_blur_um, still)
    if traits.fake == "film":
        inner_ridges = ridge_wave(of_ridges, field, draw_traits(of_ridges))

    valleys = _valley_depth(of_tissue, field, ridges, traits) * (1 - traits.wear)
    valleys += 1.5 * texture(of_tissue, field, 250)
    placed = _place(of_pose, of_motion, defect, scanner, shape, still, field, valleys, traits)
    layers = _layers(of_tissue, scanner, field, placed, inner_ridges, traits)

    seen = (layers.outer >= 0) & (layers.outer < shape[2] - 1)
    seen &= layers.outer_db - traits.roll_off_db_per_mm * placed.outer / 1000 > traits.black_db + 6
    crests = seen & (inner_ridges > 0.8) & (traits.fake != "solid")
    glands = place_glands(of_tissue, crests, voxel, traits)
    truth = Truth(
        defect,
        traits,
        outer_depth=np.where(seen, layers.outer, np.nan),
        inner_depth=np.where(seen & (layers.inner < shape[2] - 1), layers.inner, np.nan),
        glass_depth=np.where(layers.glass < shape[2], layers.glass, np.nan),
        ridges=ridges,
        inner_ridges=inner_ridges,
        motion_um=placed.motion,
        sideways_um=-field.slip_x[:, 0],
        lift_row=placed.lift_row,
        glands=glands.centres,
    )
    return Scene(seed, shape, scanner, layers, glands, truth)


def _field(shape: Shape, scanner: Scanner) -> Field:
    y = (np.arange(shape[0], dtype=np.float32) - (shape[0] - 1) / 2) * scanner.voxel_um.y
    x = (np.arange(shape[1], dtype=np.float32) - (shape[1] - 1) / 2) * scanner.voxel_um.x
    return Field(y[:, None], x, np.zeros((shape[0], 1), np.float32))


def _valley_depth(rng: np.random.Generator, field: Field, ridges: Map, traits: Traits) -> Map:
    """Return µm below the crests. Ridges are broad and uneven, and valleys narrow."""
    height = traits.ridge_height_um * (1 + 0.12 * texture(rng, field, 1500))
    return height * np.clip((1 - ridges) / 2, 0, 1) ** 1.3


def _place(
    rng: np.random.Generator,
    of_motion: np.random.Generator,
    defect: str,
    scanner: Scanner,
    shape: Shape,
    still: Field,
    field: Field,
    valleys: Map,
    traits: Traits,
) -> _Placement:
    depth_um = shape[2] * scanner.voxel_um.z
    y_um = np.arange(shape[0]) * scanner.voxel_um.y
    moved = motion.drift_um(of_motion, y_um) * (0.3 if scanner.cover_glass else 1)
    if defect == "tremor":
        moved += motion.tremor_um(of_motion, y_um, traits)
    if defect == "shaken" and not scanner.cover_glass:
        moved += motion.shaking_um(of_motion, y_um, traits)
    by_row = moved.astype(np.float32)[:, None]

    if scanner.cover_glass:
        glass = pose.cover_glass(rng, still, traits) + by_row
        gap = pose.gap_to_glass(rng, field, traits)
        squeeze = traits.flattening * traits.ridge_height_um * (1 - traits.wear)
        bulk = glass + gap
        outer = glass + np.maximum(gap + valleys - squeeze, 0)
    else:
        glass = np.full(valleys.shape, FAR, np.float32)
        bulk = pose.free_finger(rng, field, traits) + by_row
        outer = bulk + valleys

    nearest = float(min(outer.min(), glass.min()))
    needed_um = float(np.ptp(outer)) + traits.thickness_um + _DERMIS_IN_VIEW_UM
    shift = pose.safe_top_um(scanner.dead_zone_um, depth_um, needed_um, traits) - nearest
    if defect == "pressed":
        reach = traits.pressed_um
        if scanner.cover_glass:
            reach = min(reach, 0.7 * scanner.dead_zone_um)
        shift = scanner.dead_zone_um - reach - float(np.quantile(outer, 0.02))

    away, lift_row = np.zeros(shape[0]), None
    if defect == "no_finger":
        away += FAR
    if defect == "lifted":
        rows = np.flatnonzero((outer < nearest + 0.3 * depth_um).mean(axis=1) > 0.3)
        lift_row = int(np.quantile(rows, traits.lift_at)) if len(rows) else shape[0] // 2
        away += motion.lifting_um(of_motion, shape[0], lift_row, depth_um)
    finger_shift = (shift + away).astype(np.float32)[:, None]
    return _Placement(glass + shift, bulk + finger_shift, outer + finger_shift, moved, lift_row)


def _layers(
    rng: np.random.Generator,
    scanner: Scanner,
    field: Field,
    placed: _Placement,
    inner_ridges: Map,
    traits: Traits,
) -> Layers:
    voxel = scanner.voxel_um
    inner_valleys = _valley_depth(rng, field, inner_ridges, traits)
    skin, under = placed.outer, placed.bulk
    if traits.fake == "film":
        under = under + traits.film_um * (1 + 0.1 * texture(rng, field, 4000))
        skin = under + inner_valleys / 2
    papillae = texture(rng, field, 170)
    inner = under + traits.thickness_um * (1 + 0.04 * texture(rng, field, 4000))
    inner += (
        traits.inner_relief * inner_valleys + 7 * papillae + (FAR if traits.fake == "solid" else 0)
    )

    # A slope sends light away from the lens, and the skin below it is dimmer too.
    slope = np.abs(np.diff(placed.outer, axis=1, append=placed.outer[:, -1:])) / voxel.x
    turned_away = np.minimum(slope, 1.2)
    # Skin on the glass matches its index, so both reflect less there than across a gap of air.
    touching = np.exp(-np.clip((placed.outer - placed.glass) / 4, 0, 30)) * scanner.cover_glass
    tissue = traits.epidermis_db + texture(rng, field, 2000) - 4 * turned_away
    surface = tissue + traits.surface_db + 1.5 * texture(rng, field, 300) - 8 * turned_away
    glass = traits.epidermis_db + traits.glass_db + texture(rng, field, 6000)
    dermis = tissue + traits.dermis_db + traits.inner_ridge_db / 2 * inner_ridges
    dermis += 1.2 * texture(rng, field, 350) - papillae
    skin_db = tissue + traits.film_gap_db + 3 * texture(rng, field, 1200)
    if traits.fake == "solid":
        skin = skin + FAR
    if traits.fake:
        surface += MATERIALS[traits.material][0] / 3
    maps = (
        *(depth / voxel.z for depth in (placed.glass, placed.outer, skin, inner)),
        glass - 7 * touching,
        surface - 7 * touching,
        skin_db,
        tissue,
        dermis,
    )
    return Layers(*(np.ascontiguousarray(each, np.float32) for each in maps))
