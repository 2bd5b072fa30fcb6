"""What there is to see of a stored print: its pixels, its pores, and users' maps of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fsdist.drawing.scans import TIMES, print_panel
from fsdist.errors import ScanError
from fsdist.measure import Measure
from fsdist.reports.story.pictures import Picture, own_panels
from fsdist.reports.story.stored import affordable, located, own_maps, read_maps
from fsdist.reports.story.wording import counted
from fsdist.runtime.reading import read_each
from fsdist.store.views.contents import Contents

_READ_BYTES = 2**30
_PORES = "pore_places"
_PIXELS_TO_SEARCH = 150 * 10**6  # for pores, where `features` has not kept them


def print_pictures(
    contents: Contents, scans: pd.Index, scale: float
) -> Iterator[tuple[str, Picture | ScanError]]:
    """Picture the first of `scans`, as many as `scale` times the usual budget allows."""
    own = own_maps(contents)
    found = located(contents, scans, ["features", *own])
    chosen = sorted(
        affordable(found, lambda scan: scan.size, scale * _READ_BYTES),
        key=lambda each: each.scan.scan,
    )
    readings = read_each(contents.store, [each.scan for each in chosen])
    pixels_left = scale * _PIXELS_TO_SEARCH
    for reading, (maps, notes) in zip(readings, read_maps(contents, chosen), strict=True):
        try:
            image = reading.whole()
        except ScanError as error:
            yield reading.scan.scan, error
            continue
        pores = maps.get(_PORES)
        if pores is None and pixels_left > 0:
            pixels_left -= image.size
            try:
                pores = _pores_of(image, reading.scan.ppi)
            except ScanError as error:
                notes.append(f"No pores are marked: {error}")
        panels = [
            print_panel(image, "As it is stored", f"{image.shape[1]} {TIMES} {len(image)} pixels")
        ]
        if pores is not None:
            panels.append(print_panel(image, counted(len(pores), "pore"), pores=pores))
        rows = [panels, own_panels(maps, own)]
        yield reading.scan.scan, Picture(list(filter(None, rows)), (0, 0), notes)


def _pores_of(image: np.ndarray, ppi: float) -> np.ndarray:
    """Run only the part of `features` that a picture needs."""
    if np.isnan(ppi):
        raise ScanError("the resolution is not known.")
    from fsdist.prints.pores.finding import find_pores

    return Measure(_PORES, find_pores)(image, ppi=ppi)[_PORES]
