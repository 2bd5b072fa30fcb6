"""The three ways to choose pairs: all within a store, all between two, or a sample."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numpy.typing import NDArray

from fsdist.jobs.matching.names import are_mated
from fsdist.jobs.matching.rosters import Entry, Roster, read_gallery
from fsdist.jobs.matching.tiles import (
    FEW_PAIRS,
    TileWork,
    block_size,
    chosen_pairs,
    count_pairs,
    over_tiles,
    score_tile,
)
from fsdist.locations import filesystem, write_file
from fsdist.prints.matching.findings import NOBODY
from fsdist.prints.matching.scores import Tenths, score_pairs
from fsdist.runtime.blocks import run_in_order
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import task
from fsdist.store.arrays.pairs import tile_bytes, tile_in
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store

Places = NDArray[np.int64]

_OTHERS_FOR_EACH_MATED = 10
_OTHERS = (10_000, 1_000_000)  # enough to set a threshold at 0.1% false matches, and plenty
_PAIRS_IN_A_TASK = 30_000  # a few times the work of reading their templates
_MOST_SCANS_A_SIDE = 2048  # two such galleries take about 100 MB


class Scored(NamedTuple):
    """Some pairs, by the places of their scans in the rosters."""

    probes: Places
    references: Places
    scores: Tenths


def all_within(run: Run, roster: Roster, summary: Summary) -> Iterator[Scored]:
    rank = roster.table.index.argsort().argsort()
    for rows, columns, scores in over_tiles(run, roster, summary, TileWork.scores):
        i, j = np.nonzero(chosen_pairs(rows, columns))
        ends = rows.places[i], columns.places[j]
        # The earlier name is the probe, however the scans were dealt into blocks.
        probes, references = np.where(rank[ends[0]] < rank[ends[1]], ends, ends[::-1])
        yield Scored(probes, references, scores[i, j])


def all_between(
    run: Run, ours: Roster, theirs: Roster, summary: Summary, folder: str
) -> Iterator[Scored]:
    """Finished tiles wait in `folder`, since neither store could erase the other's scans."""
    size = block_size(max(len(ours.chosen), len(theirs.chosen)))
    tiles = list(product(*(_cut(roster.chosen, size) for roster in (ours, theirs))))
    fs, path = filesystem(folder)
    waiting = set(fs.ls(path, detail=False)) if fs.isdir(path) and not run.force else set()

    def name(rows: Places, columns: Places) -> str:
        return digest_of([ours.seats[at] for at in rows], [theirs.seats[at] for at in columns])

    def kept(file: str) -> Tenths | None:
        found = f"{path}/{file}" in waiting and tile_in(fs.cat_file(f"{path}/{file}"))
        return found["scores"] if found else None

    files = [f"{name(*tile)}.npz" for tile in tiles]
    is_new = [kept(file) is None for file in files]
    todo = [tile for tile, new in zip(tiles, is_new, strict=True) if new]
    tasks = (
        (_task(ours, rows, theirs, columns, None), len(rows) * len(columns))
        for rows, columns in todo
    )
    left = sum(len(rows) * len(columns) for rows, columns in todo)
    summary.scans = len(ours.chosen)
    count_pairs(summary, left, len(todo))
    if run.dry_run:
        return
    results = run_in_order(run, "pairs", tasks, left, left <= FEW_PAIRS)
    for (rows, columns), file, new in zip(tiles, files, is_new, strict=True):
        scores = next(results) if new else kept(file)
        assert scores is not None
        if new:
            write_file(f"{folder}/{file}", tile_bytes({"scores": scores}))
        yield Scored(rows.repeat(len(columns)), np.tile(columns, len(rows)), scores.ravel())
    if fs.isdir(path):
        fs.rm(path, recursive=True)


def sampled(
    run: Run, ours: Roster, theirs: Roster, fingers: tuple[Places, Places], summary: Summary
) -> Iterator[Scored]:
    """Score every mated pair, and a sample of the others in which each is equally likely."""
    pairs = _sample(ours, theirs, fingers)
    density = len(pairs) / max(1, len(ours.seats) * len(theirs.seats))
    side = min(_MOST_SCANS_A_SIDE, math.ceil(math.sqrt(_PAIRS_IN_A_TASK / max(density, 1e-9))))
    by_tile = pd.DataFrame(pairs // side).groupby([0, 1]).indices
    summary.scans = len(ours.chosen)
    count_pairs(summary, len(pairs), len(by_tile))
    if run.dry_run:
        return

    def tile_task(own: Places) -> Delayed:
        (rows, i), (columns, j) = (np.unique(ends, return_inverse=True) for ends in own.T)
        return _task(ours, rows, theirs, columns, np.stack([i, j], axis=1))

    tasks = ((tile_task(pairs[some]), len(some)) for some in by_tile.values())
    results = run_in_order(run, "pairs", tasks, len(pairs), len(pairs) <= FEW_PAIRS)
    for some, scores in zip(by_tile.values(), results, strict=True):
        yield Scored(pairs[some, 0], pairs[some, 1], scores)


def _sample(ours: Roster, theirs: Roster, fingers: tuple[Places, Places]) -> Places:
    # By name, so that the sample does not depend on how the templates happen to be stored.
    rows, columns = (r.chosen[r.table.index[r.chosen].argsort()] for r in (ours, theirs))
    first, second = fingers[0][rows], fingers[1][columns]
    named = (pd.DataFrame({"finger": f}).reset_index()[f != NOBODY] for f in (first, second))
    mated = pd.merge(*named, on="finger")[["index_x", "index_y"]].to_numpy(int)

    # Within one store, each pair is drawn from both of its ends and kept from one.
    ends = 2 if ours is theirs else 1
    others = int(np.clip(_OTHERS_FOR_EACH_MATED * len(mated) / ends, *_OTHERS))
    cells = len(rows) * len(columns)
    drawn = np.random.default_rng(0).choice(cells, min(cells, ends * others + len(mated)), False)
    i, j = np.divmod(np.sort(drawn), max(1, len(columns)))
    is_other = ~are_mated(first[i], second[j]).to_numpy(bool, na_value=False)
    i, j = np.concatenate([mated, np.stack([i, j], axis=1)[is_other]]).T
    once = i < j if ours is theirs else slice(None)
    return np.stack([rows[i[once]], columns[j[once]]], axis=1)


def _cut(places: Places, size: int) -> list[Places]:
    return [places[start : start + size] for start in range(0, len(places), size)]


def _task(
    ours: Roster, rows: Places, theirs: Roster, columns: Places, pairs: Places | None
) -> Delayed:
    entries = [ours.entries[at] for at in rows], [theirs.entries[at] for at in columns]
    return task(ours.store, _score, entries[0], theirs.store, entries[1], pairs)()


def _score(
    store: Store, ours: list[Entry], other: Store, theirs: list[Entry], pairs: Places | None
) -> Tenths:
    galleries = read_gallery(store, ours), read_gallery(other, theirs)
    return score_tile(*galleries) if pairs is None else score_pairs(*galleries, pairs)
