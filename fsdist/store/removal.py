"""Erasing scans from a store, with all that was derived from them."""

from functools import partial

import pandas as pd

from fsdist.errors import DamagedData
from fsdist.store.contents import INGEST, METADATA, NAMING, REMOVALS, Contents
from fsdist.store.digests import scan_key
from fsdist.store.packs import Packed, pack_arrays, packs_of
from fsdist.store.records import as_rows
from fsdist.store.scans import each_row
from fsdist.store.shards import delete_array, read_chunk
from fsdist.store.volumes import volumes_of


def erase(contents: Contents, scans: list[str]) -> None:
    """Erase `scans`, and whatever an interrupted removal left of others.

    The mark comes first: it hides a scan at once, and keeps a later ingest from bringing it back.
    """
    store = contents.store
    marks = contents.records(REMOVALS)
    marks.read()
    marks.append(as_rows([{"scan": scan_key(scan), "removed": True} for scan in scans]))
    marks.merge()
    contents = contents.refreshed()
    keys = contents.removed_keys
    packs = set(packs_of(store, keys))
    steps = (INGEST, METADATA, NAMING, *contents.steps)
    for rows in map(contents.rows, steps):
        packs |= set(rows["_pack"].drop(contents.without_removed(rows).index).dropna())
    for step in steps:
        contents.records(step).merge(partial(_cleared, contents, step, packs))
    for array in (*packs, *volumes_of(store, keys)):
        delete_array(store, array)
    store.sweep_unfinished(idle_seconds=0)


def _cleared(contents: Contents, step: str, packs: set[str], rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of removed scans, and move the arrays of the others out of `packs`."""
    rows = contents.without_removed(rows).copy()
    for _, members in rows[rows["_pack"].isin(packs)].groupby("_pack"):
        places = {row["scan"]: Packed.of(row) for row in each_row(members)}
        try:
            pack = read_chunk(contents.store, Packed.of(members.iloc[0]).shard, 0)
        except DamagedData:
            continue  # nothing in it can be saved, and its other scans will say so
        arrays = [{"scan": scan, **place.unpack(pack)} for scan, place in places.items()]
        moved = as_rows(pack_arrays(contents.store, step, arrays))
        for name in ("_pack", "_pack_bytes", "_arrays"):
            rows.loc[moved.index, name] = moved[name]
        rows.loc[moved.index, "_time"] += 1
    return rows
