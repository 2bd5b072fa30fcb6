"""Scans saved the wrong way round, and whether a drafted profile sets them right."""

from itertools import permutations, product

import numpy as np

from fsdist.oct.layers.candidates import find_candidates
from fsdist.oct.layers.surfaces import skin_depths
from fsdist.profile.scanner import load_layout
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.volumes import open_volume

# The order of axes, whether depth runs backwards, and whether tissue is dark.
WAYS = list(product(map("".join, permutations("yxz")), (False, True), (False, True)))

_OUTER_UM, _INNER_UM = 30, 60


def save_misread(path, volume, axes, flip, invert):
    volume = volume[:, :, ::-1] if flip else volume
    if invert:
        volume = -volume if volume.dtype.kind == "f" else ~volume
    np.save(path, volume.transpose(["yxz".index(axis) for axis in axes]).copy())


def right_share(path, drafted, volume, true, axes):
    """Return the share of a layer, for the worse one, that lies as under the true profile.

    y and x may be swapped, which no look at the skin can tell.
    """
    found_axes = drafted.axes or "yxz"
    if found_axes.index("z") != axes.index("z"):
        return 0.0
    layout = load_layout(drafted).model_copy(update={"axes": axes})
    with open_volume(find_volumes(path, layout).inputs[0], layout) as opened:
        read = next(opened.slabs(len(volume)))
    ours, theirs = (
        skin_depths(find_candidates(voxels, profile), profile)
        for voxels, profile in ((read, drafted), (volume, true))
    )
    return min(
        np.mean(np.abs(one - other)[np.isfinite(other)] * true.voxel_um.z <= limit)
        for one, other, limit in zip(ours, theirs, (_OUTER_UM, _INNER_UM), strict=True)
    )
