"""A print as the mean and the spread of a network's responses over the finger."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.deep.weights import LAST_STAGE, Network, blocks, widths
from fsdist.prints.images import Grey, resample
from fsdist.prints.texture.cells import CELL, Cells, Floats

METHOD_VERSION = 1

_VIEWS_PPI = (500, 1000)  # one for the ridges, and one for their edges and pores
_MOST_SIDE = 384  # pixels of a view


def length_of(network: Network) -> int:
    """Return the length of a description. A broken network raises ValueError or KeyError."""
    channels = widths(network)
    last = [
        layer
        for stage, _, layers in blocks(network)
        if stage == LAST_STAGE
        for layer in layers[-2:]
    ]
    return 2 * len(_VIEWS_PPI) * sum(channels[layer] for layer in last)


def describe_with(
    network: Network, image: Grey, ppi: float, cells: Cells, regions: Sequence[NDArray[np.bool_]]
) -> Floats:
    """Return a row for each region of cells."""
    from fsdist.prints.deep.resnet import STRIDE, ResNet  # only workers need to load torch

    resnet = ResNet(network)
    columns = []
    for view_ppi in _VIEWS_PPI:
        window = _window(cells.touched, int(_MOST_SIDE * ppi / view_ppi / CELL))
        view = _view(image, cells.touched, window, ppi, view_ppi)
        responses = resnet.activations(
            np.pad(view, [(0, -side % STRIDE) for side in view.shape], "symmetric")
        )
        shares = np.stack([_shares(region[window], view.shape, STRIDE) for region in regions])
        mean = shares @ responses
        spread = np.sqrt(np.maximum(shares @ responses**2 - mean**2, 0))
        columns += [mean, spread]
    return np.sqrt(np.hstack(columns))


def _window(touched: NDArray[np.bool_], most: int) -> tuple[slice, ...]:
    """Frame the finger, or as much as fits around the touched cell nearest its middle."""
    places = np.argwhere(touched)
    middle = places[((places - places.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    first, end = places.min(axis=0), places.max(axis=0) + 1
    sides = np.minimum(end - first, most)
    starts = np.clip(middle - sides // 2, first, end - sides)
    return tuple(slice(start, start + side) for start, side in zip(starts, sides, strict=True))


def _view(
    image: Grey, touched: NDArray[np.bool_], window: tuple[slice, ...], ppi: float, view_ppi: float
) -> Floats:
    """Cut out `window` at `view_ppi`, and take away the finger's brightness and contrast."""
    part = image[tuple(slice(side.start * CELL, side.stop * CELL) for side in window)]
    finger = part[touched[window].repeat(CELL, 0).repeat(CELL, 1)]
    view = resample(np.ascontiguousarray(part), ppi, view_ppi)
    return ((view - finger.mean()) / (finger.std() + 1)).astype(np.float32)


def _shares(region: NDArray[np.bool_], shape: tuple[int, ...], stride: int) -> Floats:
    """Weigh each place of the network by how much of `region` lies in it."""
    rows, columns = (
        ((np.arange(cells) + 0.5) * side / cells // stride)[None]
        == np.arange(-(-side // stride))[:, None]
        for cells, side in zip(region.shape, shape, strict=True)
    )
    # Half of a print can lie outside the window, and then stands for all of it.
    weights = rows @ (region + 1e-4) @ columns.T
    return (weights / weights.sum()).ravel().astype(np.float32)
