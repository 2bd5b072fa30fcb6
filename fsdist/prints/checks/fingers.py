"""Whether an image holds more than one finger. Three live ones would outvote a spoof."""

import numpy as np

from fsdist.prints.images import MM_PER_INCH, Grey
from fsdist.prints.texture.cells import CELL, Cells, Region, box_mean

_FAINTEST = 0.08  # of the main print's contrast
_LEAST_CONTRAST = 6.0  # grey levels: more than the bare sensor's shading and old marks have
_GRID_MM = 0.8  # coarser than dry spots
_LEAST_RADIUS_MM = 2.8  # of a second finger; smudges and the next joint's edge are slimmer
_LEAST_DISTANCE_MM = 10.0  # between the middles of two fingers
_NECK = 0.6  # of the smaller finger's radius: where fingers meet, the outline narrows to this
_JOINT_REACH, _JOINT_RADIUS = 2.5, 0.55  # of the tip's radius
_LONGEST_MM = 50.0  # a rolled print's field is 41 by 38 mm

_LEAST_SEAM_MM = 4.0
_SEAM_STEP = 1.4  # of the largest step nearby; ridges that break off step 2 to 5 times as far
_SEAM_SCATTER = 2.5  # deviations of a mean step, which matter along a short line
_SEAM_REACH = 8  # pixels, so that the next edge of a JPEG block counts as nearby


def shows_several_fingers(image: Grey, ppi: float, cells: Cells) -> bool:
    """Whether the ridges lie in separate lobes, reach too far, or were pieced together."""
    return (
        _has_lobes(cells.touched, ppi)
        or _has_lobes(_marked(cells), ppi)
        or _has_seam(image, cells.touched, ppi)
        or _has_seam(image.T, cells.touched.T, ppi)
    )


def _marked(cells: Cells) -> Region:
    """Add to the touched cells those of a finger that is faint beside another."""
    faint = max(_LEAST_CONTRAST, _FAINTEST * float(np.median(cells.contrast[cells.touched])))
    return cells.touched | (cells.contrast > faint)


def _has_lobes(touched: Region, ppi: float) -> bool:
    """Wear the outline away, and see whether it falls into pieces that each hold a fingertip."""
    from scipy import ndimage

    cell_mm = CELL * MM_PER_INCH / ppi
    step = round(_GRID_MM / cell_mm)
    grid_mm = step * cell_mm
    near = box_mean(touched.astype(np.float32), step)[::step, ::step] > 0.3
    solid = ndimage.binary_fill_holes(np.pad(near, 1))
    depth = ndimage.distance_transform_edt(solid) * grid_mm
    deep = np.argwhere(depth >= _LEAST_RADIUS_MM)
    if len(deep) == 0:
        return False
    if np.ptp(deep, axis=0).max() * grid_mm + 2 * _LEAST_RADIUS_MM > _LONGEST_MM:
        return True
    middle = np.unravel_index(depth.argmax(), depth.shape)
    down, aside = np.abs(deep - middle).T * grid_mm
    radius = depth.max()
    # Beyond the crease, in line with the tip, a strip of the same finger's next joint may show.
    is_joint = (aside < radius) & (down < _JOINT_REACH * radius)
    is_joint &= depth[tuple(deep.T)] < _JOINT_RADIUS * radius
    far = deep[(np.hypot(down, aside) >= _LEAST_DISTANCE_MM) & ~is_joint]
    radii = depth[tuple(far.T)]
    for level in np.arange(0, _NECK * radii.max(initial=0), grid_mm):
        pieces = ndimage.label(depth > level)[0]
        if ((pieces[tuple(far.T)] != pieces[middle]) & (_NECK * radii > level)).any():
            return True
    return False


def _has_seam(image: Grey, touched: Region, ppi: float) -> bool:
    """Look for one column of pixels across which the ridges do not continue."""
    # One line of pixels for each line of cells is enough, and four times as quick.
    lines = image[: len(touched) * CELL : CELL, : touched.shape[1] * CELL].astype(np.int16)
    sides = np.pad(touched, [(0, 0), (2, 2)])
    inside = (sides[:, :-4] & sides[:, 4:]).repeat(CELL, axis=1)[:, 1:]
    counts = inside.sum(axis=0)
    steps = (np.abs(np.diff(lines)) * inside).sum(axis=0) / np.maximum(counts, 1)
    steps[counts * CELL * MM_PER_INCH / ppi < _LEAST_SEAM_MM] = np.nan
    around = np.lib.stride_tricks.sliding_window_view(steps, 2 * _SEAM_REACH + 1)
    others = np.delete(around, _SEAM_REACH, axis=1).max(axis=1)
    chance = _SEAM_SCATTER / np.sqrt(np.maximum(counts[_SEAM_REACH:-_SEAM_REACH], 1))
    return bool((around[:, _SEAM_REACH] > (_SEAM_STEP + chance) * others).any())
