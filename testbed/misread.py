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


def right_share(path, drafted, axes, layers, voxel_z_um):
    """Return the share of a layer, for the worse one, that a drafted profile puts near `layers`.

    y and x may be swapped, which no look at the skin can tell.
    """
    if (drafted.axes or "yxz").index("z") != axes.index("z"):
        return 0.0
    layout = load_layout(drafted).model_copy(update={"axes": axes})
    with open_volume(find_volumes(path, layout).inputs[0], layout) as opened:
        found = layers_of(next(opened.slabs(opened.shape[0])), drafted)
    return min(
        np.mean(np.abs(ours - true)[np.isfinite(true)] * voxel_z_um <= limit)
        for ours, true, limit in zip(found, layers, (_OUTER_UM, _INNER_UM), strict=True)
    )


def layers_of(volume, scanner):
    return skin_depths(find_candidates(volume, scanner), scanner)


def true_layers(truth):
    """Return a simulated volume's layers at the centres of the detector's columns."""
    return [depths[1:-1:3, 1:-1:3] for depths in (truth.outer_depth, truth.inner_depth)]
