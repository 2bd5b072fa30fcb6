"""The finishing step: the samples of a whole volume to its prints, glands and scalar results."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Mask
from fsdist.oct.extraction import signs
from fsdist.oct.extraction.glands import find_glands
from fsdist.oct.extraction.prints import Canvas, as_print, inner_ridges, outer_ridges
from fsdist.oct.extraction.repair import repair_samples
from fsdist.oct.extraction.sampling import Samples, spans_in_voxels
from fsdist.oct.filters import Map, median_of_three_rows, quantile
from fsdist.oct.ridges import find_ridges
from fsdist.profile.scanner import Scanner

METHOD_VERSION = 2

_AIR = 0.1  # the share of places above the skin that is darker than air, by chance


class Extraction(NamedTuple):
    outer_print: NDArray[np.uint8]
    inner_print: NDArray[np.uint8]
    skin_mask: Mask
    finger_motion: Map  # g(y) in µm for each B-scan
    sideways_motion: Map
    gland_y: Map  # in voxels
    gland_x: Map
    repaired: bool
    gland_count: float
    gland_density: float
    inner_layer_strength: float
    extra_layer_strength: float
    print_agreement: float


def finish_extraction(
    samples: Samples, stalled: Mask, shape: tuple[int, ...], scanner: Scanner, repair: bool = True
) -> Extraction:
    """`stalled` marks the B-scans that show no new skin, and so no ridges."""
    voxel = scanner.voxel_um
    field_um = (shape[0] * voxel.y, shape[1] * voxel.x)
    mended = repair_samples(samples, field_um, scanner, repair)
    samples = mended.samples
    on_skin = np.isfinite(samples.outer_depth)
    canvas = Canvas(on_skin, field_um)

    air = np.nan_to_num(quantile(samples.profiles[..., 0], _AIR))
    maps = [
        samples.outer_depth * np.float32(-voxel.z),
        samples.outer_brightness - air,
        samples.inner_depth * np.float32(-voxel.z),
        samples.inner_brightness - air,
    ]
    images = np.stack([canvas.image(median_of_three_rows(each)) for each in maps])
    inner = inner_ridges(canvas, images[2], images[3])
    outer, clarity = outer_ridges(canvas, images[0], images[1], inner, scanner.cover_glass)

    layered = canvas.image(samples.layered) > 0.5
    swept = canvas.image(np.broadcast_to(~stalled[:, None], on_skin.shape)) > 0.5
    measured = np.repeat([canvas.skin & swept, canvas.skin & swept & layered], 2, axis=0)
    ridges = find_ridges(np.where(measured, images, np.float32(np.nan)), field_um)

    glands_um = find_glands(samples.upper_epidermis, samples.lower_epidermis, field_um)
    area_mm2 = float(on_skin.mean()) * field_um[0] * field_um[1] / 1e6
    inner_layer, extra_layer = signs.layer_strengths(samples.profiles, spans_in_voxels(scanner))
    gland_count = len(glands_um) if area_mm2 else np.nan
    return Extraction(
        outer_print=as_print(outer * measured[0], ridges.outer, canvas.skin),
        inner_print=as_print(inner * measured[2], ridges.inner, canvas.skin),
        skin_mask=canvas.skin,
        finger_motion=mended.along_z_um,
        sideways_motion=mended.sideways_um,
        gland_y=glands_um[:, 0] / voxel.y - 0.5,
        gland_x=glands_um[:, 1] / voxel.x - 0.5,
        repaired=mended.repaired,
        gland_count=float(gland_count),
        gland_density=gland_count / (area_mm2 or np.nan),
        inner_layer_strength=inner_layer,
        extra_layer_strength=extra_layer,
        print_agreement=signs.agreement(outer, inner, canvas.skin, clarity),
    )
