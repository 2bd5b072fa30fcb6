"""Erasing scans from a store, with all that was derived from them.

A mark comes first. It hides a scan at once, and keeps a later ingest from bringing it back. Then
the scan's rows are dropped, and its bytes are blanked where they lie. No other scan's arrays move,
so runs that read them meanwhile come to no harm. Whoever has written to a store looks at the marks
again afterwards, and erases what they may have put back, so runs need no lock.
"""

import json
import math
from collections.abc import Iterable, Set
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsdist.errors import DamagedData
from fsdist.store.arrays.packs import Packed, Places
from fsdist.store.arrays.pairs import erase_pairs, read_blocks, seated
from fsdist.store.arrays.scans import each_row
from fsdist.store.arrays.shards import (
    PACKS,
    PRINTS,
    Shard,
    blank_bytes,
    delete_array,
    document_key,
    parse_document,
    write_document,
)
from fsdist.store.arrays.volumes import volumes_of
from fsdist.store.digests import scan_key
from fsdist.store.folder import FILES_AT_ONCE, Store
from fsdist.store.records.rows import as_rows
from fsdist.store.views.contents import REMOVALS, Contents

_Owners = dict[str, Places]


def mark_removed(contents: Contents, scans: Iterable[str], digests: pd.Series | None) -> None:
    """Mark scans by name and, with `digests`, by content too."""
    known = {} if digests is None else digests.dropna()
    marks = contents.records(REMOVALS)
    marks.read()
    rows = [{"scan": scan_key(s), "removed": True, "_digest": known.get(s)} for s in scans]
    marks.append(as_rows(rows).astype({"_digest": "str"}) if rows else marks.none())
    marks.merge()


def has_removed_rows(contents: Contents) -> bool:
    parts = contents.parts() if contents.removed_keys else ()
    return any(_of_removed(part, part.rows(step)).any() for part in parts for step in _steps(part))


def has_remains(contents: Contents) -> bool:
    """Say whether a removal was cut short."""
    store, keys = contents.store, contents.removed_keys
    return bool(keys) and bool(
        has_removed_rows(contents)
        or volumes_of(store, keys)
        or any(seat.key in keys for _, _, seat in seated(read_blocks(store)))
        or any(owners and keys & owners.keys() for owners in _owners_of_packs(store).values())
    )


def erase_marked(contents: Contents) -> None:
    """Erase whatever is left of the scans that are marked as removed."""
    store, packs, erased = contents.store, set[str](), set[str]()
    # What we write may hold a scan that another command removes meanwhile.
    while (keys := (contents := contents.refreshed()).removed_keys) - erased:
        erased = keys
        for step in _steps(contents):
            rows = contents.rows(step)
            packs |= set(rows["_pack"][contents.is_removed(rows.index)].dropna())
            contents.records(step).drop(partial(_of_removed, contents))
        found = _owners_of_packs(store)
        packs |= {key for key, owners in found.items() if owners is None or keys & owners.keys()}
        for key in packs:
            _blank(contents, key)
        for key in volumes_of(store, keys):
            delete_array(store, key)
        erase_pairs(store, keys)
        store.sweep_unfinished()


def erase_for_now(contents: Contents, scans: pd.Index) -> None:
    """Erase scans that are free to come back."""
    if len(scans):
        mark_removed(contents, scans, None)
        erase_marked(contents)
        unmarked = [{"scan": scan_key(scan), "removed": False} for scan in scans]
        contents.records(REMOVALS).append(as_rows(unmarked))


def discard_arrays(contents: Contents, rows: pd.DataFrame) -> None:
    """Erase the voxels and pixels of rows that will not be recorded."""
    for row in each_row(rows):
        if "_volume" in row:
            delete_array(contents.store, row["_volume"])
        elif "_pack" in row:
            _blank(contents, row["_pack"], also={scan_key(row["scan"])})


def _steps(contents: Contents) -> list[str]:
    return [step for step in contents.recorded if step != REMOVALS]


def _of_removed(contents: Contents, rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows of removed scans, and those that speak of one."""
    spoken_of = contents.is_removed(rows["_with"]) if "_with" in rows else False
    return contents.is_removed(rows.index) | spoken_of


def _owners_of_packs(store: Store) -> dict[str, _Owners | None]:
    """Say whose arrays each stack and pack holds, also those that no record names."""
    files = [file for top in (PRINTS, PACKS) for file in store.fs.find(store.path(top))]
    start = len(store.path("")) + 1
    # A document alone is that of an array which another run is about to write, or never wrote.
    keys = [file[start:].rpartition("/")[0] for file in files if "/c.0" in file[start:]]
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        documents = pool.map(partial(_document, store), keys)
        return {key: found and found[1] for key, found in zip(keys, documents, strict=True)}


def _document(store: Store, key: str) -> tuple[Shard, _Owners] | None:
    try:
        shard, attributes = parse_document(key, store.read_if_there(document_key(key)) or b"")
        return shard, attributes["contents"]
    except (DamagedData, KeyError):
        return None


def _blank(contents: Contents, key: str, also: Set[str] = frozenset()) -> None:
    store = contents.store
    shard, owners = _document(store, key) or (None, {})
    # The records have a checksum, and know of every scan that still needs this array.
    for step in _steps(contents):
        rows = contents.rows(step)
        for row in each_row(rows[rows["_pack"] == key]):
            shard = Packed.of(row).shard
            owners[scan_key(row["scan"])] = json.loads(row["_arrays"])
    unwanted = contents.removed_keys | also
    owners = {owner: own for owner, own in owners.items() if owner not in unwanted}
    if shard is None or not owners:
        delete_array(store, key)
        return
    kept = np.zeros(math.prod(shard.shape), bool)
    for places in owners.values():
        for offset, dtype, shape in places.values():
            kept[offset : offset + math.prod(shape) * np.dtype(dtype).itemsize] = True
    blank_bytes(store, shard, kept)
    write_document(store, shard, {"contents": owners})
