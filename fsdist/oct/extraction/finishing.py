"""The finishing step: the samples of a whole volume to its prints, glands and scalar results."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Mask
from fsdist.oct.extraction import signs
from fsdist.oct.extraction.filters import Map, median_of_three_rows
from fsdist.oct.extraction.glands import find_glands
from fsdist.oct.extraction.motion import Motion, find_motion
from fsdist.oct.extraction.prints import Canvas, as_print, inner_ridges, outer_ridges
from fsdist.oct.extraction.sampling import Samples, spans_in_voxels
from fsdist.profile.scanner import Scanner

METHOD_VERSION = 1

_CELLS_FOR_MOTION = 200  # more tell no more of a B-scan's place


class Extraction(NamedTuple):
    outer_print: NDArray[np.uint8]
    inner_print: NDArray[np.uint8]
    skin_mask: Mask
    finger_motion: Map  # g(y) in µm for each B-scan
    gland_y: Map  # in voxels
    gland_x: Map
    repaired: bool
    gland_count: float
    gland_density: float
    inner_layer_strength: float
    extra_layer_strength: float
    print_agreement: float


def finish_extraction(
    samples: Samples, shape: tuple[int, ...], scanner: Scanner, repair: bool = True
) -> Extraction:
    voxel = scanner.voxel_um
    field_um = (shape[0] * voxel.y, shape[1] * voxel.x)
    on_skin = np.isfinite(samples.outer_depth)
    motion = _motion(samples, scanner, repair)

    def height_um(depth: Map) -> Map:
        return median_of_three_rows(motion.level.astype(np.float32)[:, None] - depth * voxel.z)

    canvas = Canvas(on_skin, field_um)
    inner = inner_ridges(
        canvas, height_um(samples.inner_depth), median_of_three_rows(samples.inner_brightness)
    )
    outer, clarity = outer_ridges(
        canvas,
        height_um(samples.outer_depth),
        median_of_three_rows(samples.outer_brightness),
        inner,
        scanner.cover_glass,
    )

    glands_um = find_glands(samples.upper_epidermis, samples.lower_epidermis, field_um)
    area_mm2 = float(on_skin.mean()) * field_um[0] * field_um[1] / 1e6
    inner_layer, extra_layer = signs.layer_strengths(samples.profiles, spans_in_voxels(scanner))
    gland_count = len(glands_um) if area_mm2 else np.nan
    return Extraction(
        outer_print=as_print(outer, canvas.skin),
        inner_print=as_print(inner, canvas.skin),
        skin_mask=canvas.skin,
        finger_motion=motion.moved.astype(np.float32),
        gland_y=glands_um[:, 0] / voxel.y - 0.5,
        gland_x=glands_um[:, 1] / voxel.x - 0.5,
        repaired=motion.repaired,
        gland_count=float(gland_count),
        gland_density=gland_count / (area_mm2 or np.nan),
        inner_layer_strength=inner_layer,
        extra_layer_strength=extra_layer,
        print_agreement=signs.agreement(outer, inner, canvas.skin, clarity),
    )


def _motion(samples: Samples, scanner: Scanner, repair: bool) -> Motion:
    some = np.s_[:, :: 1 + samples.outer_depth.shape[1] // _CELLS_FOR_MOTION]
    outer = samples.outer_depth[some]
    spacing = samples.inner_depth[some] - outer
    cues = (samples.inner_brightness[some], samples.outer_brightness[some], spacing)
    return find_motion(outer * scanner.voxel_um.z, cues, scanner.voxel_um.y, repair)
