"""Extracted prints as PNG files for a matcher. Only files that fsdist wrote are ever replaced."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fsdist.jobs.extraction.delivery import LAYERS, no_longer_meet
from fsdist.locations import Location, absolute, close_to_others, filesystem, is_local, write_file
from fsdist.names import as_file_name
from fsdist.oct.extraction.prints import PPI
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.packs import Arrays
from fsdist.store.arrays.scans import read_arrays
from fsdist.store.digests import digest_of_array
from fsdist.store.folder import FILES_AT_ONCE, Store

_STORE, _PIXELS, _WHERE = "fsdist store", "fsdist pixels", "fsdist where"


class _Found(NamedTuple):
    digest: str
    notes: dict[str, str]

    def is_from(self, store: str) -> bool:
        """An editor may keep our notes, but then the pixels differ from them."""
        return (self.notes.get(_STORE), self.notes.get(_PIXELS)) == (store, self.digest)


def save_pngs(
    run: Run, volumes: Store, rows: pd.DataFrame, where: str | None, folder: Location
) -> Summary:
    """Write the prints of `rows` as LAYER/SCAN.png, with their resolution in the header."""
    root, store, summary = absolute(folder), volumes.identity(), Summary("extract")

    def save(extracted: tuple[str, Arrays]) -> None:
        scan, arrays = extracted
        for layer in LAYERS:
            url, pixels = _url(root, layer, scan), arrays[f"{layer}_print"]
            notes = {_STORE: store, _PIXELS: digest_of_array(pixels), _WHERE: where or ""}
            found = _read(url)
            if found and found.digest != notes[_PIXELS] and not found.is_from(store):
                summary.failed[scan] = f"{url} is not from this store, and stays. Move it away."
            elif not found or (found.is_from(store) and not notes.items() <= found.notes.items()):
                write_file(url, _encoded(pixels, notes))

    _close(folder)
    extracted = read_arrays(volumes, rows)
    others = run.contents(volumes).ingested.index.difference(rows.index).tolist()
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        while some := list(islice(extracted, 4 * FILES_AT_ONCE)):
            list(pool.map(save, some))
        earlier = pool.map(lambda scan: _read(_url(root, LAYERS[0], scan)), others)
        conditions = [found and found.is_from(store) and found.notes[_WHERE] for found in earlier]
    asked = pd.Series([where or None for where in conditions], others, dtype="str").dropna()
    for scan in no_longer_meet(run, volumes, asked):
        for url in (_url(root, layer, scan) for layer in LAYERS):
            if (found := _read(url)) and found.is_from(store):
                fs, path = filesystem(url)
                fs.rm_file(path)
                heading = "Files deleted, as their volumes are no longer chosen"
                summary.lists.setdefault(heading, []).append(url)
    return summary


def _url(root: str, layer: str, scan: str) -> str:
    return f"{root}/{layer}/{as_file_name(scan)}.png"


def _close(folder: Location) -> None:
    """Close folders that were there before to other users, but none that has other things too."""
    fs, path = filesystem(folder)
    if is_local(fs) and os.path.isdir(path):
        is_ours = set(os.listdir(path)) <= set(LAYERS)
        for name in (*LAYERS, *["."] * is_ours):
            close_to_others(os.path.join(path, name))


def _read(url: str) -> _Found | None:
    fs, path = filesystem(url)
    try:
        with Image.open(io.BytesIO(fs.cat_file(path))) as image:
            return _Found(digest_of_array(np.asarray(image)), getattr(image, "text", {}))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return _Found("", {})


def _encoded(pixels: np.ndarray, notes: dict[str, str]) -> memoryview:
    content, info = io.BytesIO(), PngInfo()
    for key, text in notes.items():
        info.add_text(key, text)
    Image.fromarray(pixels).save(content, "PNG", dpi=(PPI, PPI), compress_level=1, pnginfo=info)
    return content.getbuffer()
