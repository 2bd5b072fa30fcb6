"""Whether an image holds more than one finger. Three live ones would outvote a spoof."""

import numpy as np

from fsdist.compiling import kernel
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
    gaps = ndimage.label(~np.pad(near, 1))[0]
    solid = gaps != gaps[0, 0]  # with the holes filled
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
    # One row of pixels for each row of cells is enough, and four times as quick.
    rows = np.ascontiguousarray(image[: len(touched) * CELL : CELL])
    least = _LEAST_SEAM_MM / MM_PER_INCH * ppi / CELL
    return _steps_apart(rows, np.ascontiguousarray(touched), least)


@kernel
def _steps_apart(rows: Grey, touched: Region, least_rows: float) -> bool:
    """Whether the mean step in grey to some column, among ridges, dwarfs those near it."""
    steps, counts = np.zeros((2, touched.shape[1] * CELL))
    for row in range(len(touched)):
        for cell in range(2, touched.shape[1] - 2):
            if touched[row, cell - 2] and touched[row, cell + 2]:
                for x in range(cell * CELL, (cell + 1) * CELL):
                    steps[x] += abs(float(rows[row, x]) - float(rows[row, x - 1]))
                    counts[x] += 1
    for x in range(_SEAM_REACH, len(steps) - _SEAM_REACH):
        others = 0.0
        for near in range(x - _SEAM_REACH, x + _SEAM_REACH + 1):
            if counts[near] < least_rows:
                others = np.inf
            elif near != x:
                others = max(others, steps[near] / counts[near])
        if steps[x] / counts[x] > (_SEAM_STEP + _SEAM_SCATTER / np.sqrt(counts[x])) * others:
            return True
    return False
