"""Views of scans as the page takes them: JPEG images, and lines for `pictures.js` to draw."""

import base64
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fsdist.errors import DamagedData, ScanError
from fsdist.names import is_among
from fsdist.reports.choosing import affordable
from fsdist.store.contents import Contents
from fsdist.store.volumes import SLAB_BYTES

Pictures = dict[str, Any]

USUAL_COUNT = 100
# What the pictures of that many scans may cost. More scans get more, in proportion.
_WHOLE_READ_BYTES = 3 * 2**30
_PART_READ_BYTES = 2**30
_PIXELS_TO_SEARCH = 150 * 10**6  # for pores

_SECTION_PIXELS = (900, 256)
_PRINT_PIXELS = 800
_JPEG_QUALITY = 72


def picture_scans(
    contents: Contents, order: pd.Index, count: int, room: int
) -> dict[str, Pictures]:
    """Picture the first `count` scans of `order` that can be read, in at most `room` bytes."""
    scale = max(1, count / USUAL_COUNT)
    picture = _of_volumes if contents.store.kind == "oct" else _of_prints
    made = dict(picture(contents, order, count, scale))
    scans = order[order.isin(list(made))]
    fits = np.cumsum([len(json.dumps(made[scan])) for scan in scans]) <= room * scale
    return {scan: made[scan] for scan in scans[fits]}


def problem_of(error: ScanError) -> str:
    advice = " Run `fsdist verify`, then ingest again." if isinstance(error, DamagedData) else ""
    return f"It cannot be drawn: {str(error).rstrip('.')}.{advice}"


def _first(catalog: pd.DataFrame, order: pd.Index, count: int) -> pd.DataFrame:
    return catalog.loc[order[is_among(order, catalog.index)][:count]]


def _of_volumes(
    contents: Contents, order: pd.Index, count: int, scale: float
) -> Iterator[tuple[str, Pictures]]:
    from fsdist.reports.volume_views import BSCANS, screened_catalog, view_volumes

    chosen = _first(screened_catalog(contents), order, count)
    if chosen.empty:
        return
    whole = affordable(chosen, chosen["_bytes"], int(_WHOLE_READ_BYTES * scale))
    rest = chosen.iloc[len(whole) :]
    slabs = rest["_bytes"].clip(upper=BSCANS * SLAB_BYTES)
    parts = affordable(rest, slabs, int(_PART_READ_BYTES * scale))
    for scan, view in view_volumes(contents.store, pd.concat([whole, parts]), whole.index):
        if isinstance(view, ScanError):
            yield scan, {"problem": problem_of(view)}
            continue
        found = view.extraction
        sections = [
            {
                "title": section.title,
                "fixed": section.fixed,
                "at": section.at,
                "image": _jpeg(section.image, *_SECTION_PIXELS),
                "voxels": section.image.shape[::-1],
                "extent": view.extent(section),
                "layers": {name: _listed(depths) for name, depths in section.layers.items()},
            }
            for section in view.sections
        ]
        prints = {"Outer": found.outer_print, "Inner": found.inner_print} if found else {}
        pictures = {
            "shape": view.shape,
            "units": "mm" if view.scanner else "voxels",
            "deadZone": view.scanner.dead_zone_um / view.scanner.voxel_um.z if view.scanner else 0,
            "sections": sections,
            "prints": [{"title": f"{name} print", **_print(each)} for name, each in prints.items()],
            "repaired": bool(found and found.repaired),
            "motion": None if view.motion is None else _listed(view.motion),
            "notes": view.notes,
        }
        yield scan, pictures


def _of_prints(
    contents: Contents, order: pd.Index, count: int, scale: float
) -> Iterator[tuple[str, Pictures]]:
    from fsdist.reports.print_views import view_prints

    chosen = _first(contents.catalog.dropna(subset="_pack"), order, count)
    if chosen.empty:
        return
    chosen = chosen[chosen["_bytes"].cumsum() <= _PIXELS_TO_SEARCH * scale]
    chosen = affordable(chosen, 0, int(_PART_READ_BYTES * scale))
    for scan, view in view_prints(contents.store, chosen):
        if isinstance(view, ScanError):
            yield scan, {"problem": problem_of(view)}
        else:
            pores = None if view.pores is None else view.pores.tolist()
            yield scan, {"print": {**_print(view.image), "pores": pores}, "notes": view.notes}


def _print(image: np.ndarray) -> Pictures:
    size = np.ceil(np.multiply(image.shape, min(1, _PRINT_PIXELS / max(image.shape)))).astype(int)
    return {"image": _jpeg(image, size[1], size[0]), "pixels": image.shape[::-1]}


def _jpeg(pixels: np.ndarray, most_width: int, most_height: int) -> str:
    image = Image.fromarray(pixels)
    size = (min(image.width, most_width), min(image.height, most_height))
    file = io.BytesIO()
    image.resize(size, Image.Resampling.HAMMING).save(file, "JPEG", quality=_JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _listed(values: np.ndarray) -> list[float | None]:
    return [round(value, 1) if np.isfinite(value) else None for value in values.tolist()]
