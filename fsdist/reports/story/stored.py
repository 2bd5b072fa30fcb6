"""The scans that are to be pictured, with the maps that the store has of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from fsdist.errors import DamagedData
from fsdist.store.arrays.packs import PLACE_COLUMNS, Arrays, Packed, read_packed
from fsdist.store.arrays.scans import Scan, each_row, packed_in, stored_scans
from fsdist.store.arrays.shards import Shard
from fsdist.store.views.contents import Contents
from fsdist.variables.variable import Variable


class Stored(NamedTuple):
    scan: Scan
    places: tuple[Packed | None, ...]
    """Where each step's maps lie."""


def own_maps(contents: Contents) -> dict[str, dict[str, Variable]]:
    """Return, for each of the users' measures that has any, its maps with two axes."""
    steps = {
        step: contents.variables_of(step) for step in contents.steps if contents.step(step).own
    }
    flat = {
        step: {n: v for n, v in found.items() if len(v.dims) == 2} for step, found in steps.items()
    }
    return {step: maps for step, maps in flat.items() if maps}


def located(contents: Contents, scans: pd.Index, steps: Sequence[str]) -> list[Stored]:
    places = [
        map(packed_in, each_row(contents.finished(step).reindex(scans, columns=PLACE_COLUMNS)))
        for step in steps
    ]
    found = zip(stored_scans(contents.catalog.loc[scans]), *places, strict=True)
    return [Stored(scan, tuple(own)) for scan, *own in found]


def affordable(scans: Sequence[Stored], cost: Callable[[Scan], int], budget: float) -> list[Stored]:
    """Return the first scans, as many as `budget` bytes of reading allow. A chunk is read once."""
    seen: set[tuple[Shard, int]] = set()
    for count, (scan, places) in enumerate(scans):
        chunks = {place[:2] for place in (scan.place, *places) if isinstance(place, Packed)} - seen
        budget -= cost(scan) + sum(shard.chunk_bytes for shard, _ in chunks)
        seen |= chunks
        if budget < 0:
            return list(scans[:count])
    return list(scans)


def read_maps(contents: Contents, scans: Sequence[Stored]) -> Iterator[tuple[Arrays, list[str]]]:
    """Yield each scan's maps, and notes on those that are damaged."""
    by_step = zip(*(each.places for each in scans), strict=True)
    for reads in zip(*(read_packed(contents.store, places) for places in by_step), strict=True):
        maps, notes = Arrays(), []
        for read in reads:
            try:
                maps |= read()
            except DamagedData as error:
                notes.append(f"Its maps are damaged: {error}. Run `fsdist verify`.")
        yield maps, notes
