"""All pairs of a store, tile by tile. The store keeps each tile, so no pair is scored twice."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.jobs.matching.rosters import Entry, Roster, read_gallery
from fsdist.prints.matching.findings import NOBODY
from fsdist.prints.matching.galleries import Gallery
from fsdist.prints.matching.scores import Tenths, score_pairs
from fsdist.runtime.blocks import run_in_order
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import task
from fsdist.store.arrays import pairs
from fsdist.store.folder import Store

FEW_PAIRS = 400_000  # are done before a local cluster would have started

_WORKER_BYTES = 500 * 2**20  # Python, two galleries and a tile
_BLOCK_SCANS = (128, 1024)  # tiles of a tenth of a second, to six seconds


class Block(NamedTuple):
    name: str
    entries: list[Entry | None]
    places: NDArray[np.int64]
    """Of each seat's scan in the roster, or NOBODY if the run does not take it on."""


@dataclass
class TileWork:
    """One tile, as a worker sees it. Within one block, a pair lies above the diagonal."""

    store: Store
    rows: Block
    columns: Block

    def __post_init__(self) -> None:
        self._key = pairs.tile_key(self.rows.name, self.columns.name)
        self._galleries: tuple[Gallery, Gallery] | None = None
        self.arrays = pairs.tile_in(self.store.read_if_there(self._key))

    def galleries(self) -> tuple[Gallery, Gallery]:
        if self._galleries is None:
            ours = read_gallery(self.store, self.rows.entries)
            is_own = self.rows.name == self.columns.name
            theirs = ours if is_own else read_gallery(self.store, self.columns.entries)
            self._galleries = ours, theirs
        return self._galleries

    def scores(self) -> Tenths:
        if "scores" not in self.arrays:
            self.arrays["scores"] = score_tile(*self.galleries())
        return self.arrays["scores"]

    def save(self) -> None:
        self.store.write(self._key, pairs.tile_bytes(self.arrays))


def score_tile(ours: Gallery, theirs: Gallery) -> Tenths:
    """Score all of `ours` against all of `theirs`, and a gallery against itself once."""
    wanted = np.ones((len(ours.counts), len(theirs.counts)), bool)
    wanted = np.triu(wanted, 1) if ours is theirs else wanted
    scores = np.zeros(wanted.shape, np.uint16)
    scores[wanted] = score_pairs(ours, theirs, np.argwhere(wanted))
    return scores


def chosen_pairs(rows: Block, columns: Block) -> NDArray[np.bool_]:
    """Mark the pairs of a tile that the run takes on."""
    chosen = np.outer(rows.places != NOBODY, columns.places != NOBODY)
    return np.triu(chosen, 1) if rows.name == columns.name else chosen


def block_size(scans: int) -> int:
    """Small blocks keep many workers busy, and large ones keep the files few."""
    return int(np.clip(6 * math.sqrt(scans), *_BLOCK_SCANS))


def over_tiles(
    run: Run,
    roster: Roster,
    summary: Summary,
    work: Callable[..., Any],
    about: NDArray | None = None,
) -> Iterator[tuple[Block, Block, Any]]:
    """Yield what `work` makes of each tile, and tell `summary` what was new.

    It is given a TileWork and, with `about`, that array's rows for the seats of both blocks.
    """
    store = roster.store
    seats, blocks = _blocks_of(run, roster)
    tiles = list(combinations_with_replacement(blocks, 2))
    stored = pairs.stored_tiles(store)
    new = [0 if (a.name, b.name) in stored else _pair_count(a, b) for a, b in tiles]
    _count(summary, blocks, tiles, new)
    if run.dry_run:
        return

    if about is not None:  # NOBODY is the last row, as an index and as a value
        about = np.pad(about, ((0, 1), (0, 0)), constant_values=NOBODY)

    def tile_task(rows: Block, columns: Block) -> Any:
        values = () if about is None else (about[rows.places], about[columns.places])
        return task(store, _on_tile, work, rows, columns, *values)()

    tasks = ((tile_task(*tile), count) for tile, count in zip(tiles, new, strict=True))
    # Reading a pair's score takes about a hundredth as long as making it.
    is_small = sum(new) + len(roster.chosen) ** 2 / 200 <= FEW_PAIRS
    try:
        results = run_in_order(run, "pairs", tasks, sum(new), is_small)
        for (rows, columns), result in zip(tiles, results, strict=True):
            yield rows, columns, result
    finally:
        # A worker may have written the scores of a scan after another command had removed it.
        removed = run.contents(store).refreshed().removed_keys
        if gone := [(name, at) for name, at, seat in pairs.seated(seats) if seat.key in removed]:
            pairs.vacate(store, pairs.read_blocks(store) | seats, gone)


def _on_tile(
    store: Store, work: Callable[..., Any], rows: Block, columns: Block, *values: Any
) -> Any:
    tile = TileWork(store, rows, columns)
    known = set(tile.arrays)
    result = work(tile, *values)
    if tile.arrays.keys() - known:
        tile.save()
    return result


def _blocks_of(run: Run, roster: Roster) -> tuple[pairs.Blocks, list[Block]]:
    """Seat every chosen scan, and return all seats and the blocks that hold a chosen scan."""
    store, is_chosen = roster.store, np.zeros(len(roster.seats), bool)
    is_chosen[roster.chosen] = True
    place_of = {seat: place for place, seat in enumerate(roster.seats)}
    blocks, unseated, stale = pairs.read_blocks(store), dict(place_of), []
    for name, at, seat in pairs.seated(blocks):
        if seat not in unseated or (run.force and is_chosen[place_of[seat]]):
            stale.append((name, at))
        else:
            del unseated[seat]
    waiting = [seat for seat, place in unseated.items() if is_chosen[place]]
    new = pairs.new_blocks(waiting, block_size(len(roster.chosen)))
    if run.dry_run:
        for name, at in stale:
            blocks[name][at] = None
    else:
        pairs.vacate(store, blocks, stale)
        pairs.write_blocks(store, new)
    blocks |= new

    found = []
    for name in sorted(blocks):
        places = np.array([place_of[seat] if seat else NOBODY for seat in blocks[name]], int)
        entries = [None if place == NOBODY else roster.entries[place] for place in places]
        places[~is_chosen[places]] = NOBODY
        if (places != NOBODY).any():
            found.append(Block(name, entries, places))
    return blocks, found


def _pair_count(rows: Block, columns: Block) -> int:
    ours, theirs = (sum(map(bool, block.entries)) for block in (rows, columns))
    return ours * (ours - 1) // 2 if rows is columns else ours * theirs


def _count(
    summary: Summary, blocks: list[Block], tiles: list[tuple[Block, Block]], new: list[int]
) -> None:
    """A scan is up to date unless its pairs with older ones, or within its block, are to do."""
    fresh = {a.name for (a, b), count in zip(tiles, new, strict=True) if count and a is b}
    for (a, b), count in zip(tiles, new, strict=True):
        if count and not fresh & {a.name, b.name}:
            fresh.add(min(a, b, key=lambda block: len(block.entries)).name)
    for block in blocks:
        scans = int((block.places != NOBODY).sum())
        summary.scans += scans * (block.name in fresh)
        summary.skipped += scans * (block.name not in fresh)
    count_pairs(summary, sum(new), len(tiles))


def count_pairs(summary: Summary, count: int, tasks: int) -> None:
    """Tell `summary` how many pairs are compared anew."""
    summary.notes.append(f"Pairs {'to compare' if summary.dry_run else 'compared'}: {count:,}.")
    if summary.dry_run:
        summary.tasks += tasks
        summary.worker_memory = max(summary.worker_memory, _WORKER_BYTES)
