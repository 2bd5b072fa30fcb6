"""The scores of pairs of scans, so that no pair is compared twice.

Scans are dealt into blocks, which never take in another. The scores between two blocks are one
file, a tile, which is there whole or not at all. So a run can stop anywhere, and new scans form
new blocks that cost only their own tiles. All of it can be made again, so a damaged file counts
as missing.
"""

import csv
import io
import json
import uuid
import zipfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import FILES_AT_ONCE, Store

BLOCKS, TILES = "pairs/blocks", "pairs/tiles"
CORRECTIONS = "corrections.csv"

Tile = dict[str, np.ndarray]
"""Arrays with a row for each seat of one block, and a column for each of the other."""


class Seat(NamedTuple):
    key: str
    """The scan's key."""
    stamp: str
    """Names all that its scores depend on."""


Blocks = dict[str, list[Seat | None]]
"""The seats of each block. One that a scan has left stays empty."""


def read_blocks(store: Store) -> Blocks:
    def read(key: str) -> list[Seat | None]:
        try:
            document = json.loads(store.read_if_there(key) or b"")
            if document["checksum"] == digest_of(document["seats"]):
                return [seat and Seat(*seat) for seat in document["seats"]]
        except (ValueError, KeyError, TypeError):
            pass
        return []

    names = _names(store, BLOCKS, ".json")
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        return dict(zip(names, pool.map(read, map(_block_key, names)), strict=True))


def new_blocks(seats: list[Seat], size: int) -> Blocks:
    """Deal `seats` into blocks of up to `size`."""
    count = -(-len(seats) // size)
    batch = uuid.uuid4().hex[:12]
    ends = [len(seats) * number // max(count, 1) for number in range(count + 1)]
    return {f"{batch}{n:05}": list(seats[ends[n] : ends[n + 1]]) for n in range(count)}


def write_blocks(store: Store, blocks: Blocks) -> None:
    for name, seats in blocks.items():
        document = {"seats": seats, "checksum": digest_of(seats)}
        store.write(_block_key(name), json.dumps(document).encode())


def tile_key(first: str, second: str) -> str:
    return f"{TILES}/{first}-{second}.npz"


def stored_tiles(store: Store) -> set[tuple[str, ...]]:
    """Return the two blocks of each tile."""
    return {tuple(name.split("-")) for name in _names(store, TILES, ".npz")}


def tile_in(content: bytes | None) -> Tile:
    """Return the arrays of a tile's file, or none if it is missing or damaged."""
    try:
        with np.load(io.BytesIO(content or b""), allow_pickle=False) as arrays:
            return dict(arrays)
    except (EOFError, OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return {}


def tile_bytes(tile: Mapping[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **tile)  # type: ignore[arg-type]
    return file.getvalue()


def erase_pairs(store: Store, keys: Collection[str]) -> None:
    """Erase the scores of the scans with these keys, and the corrections that may name them."""
    blocks = read_blocks(store)
    leaving = [(name, place) for name, place, seat in seated(blocks) if seat.key in keys]
    proposed = (store.read_if_there(CORRECTIONS) or b"").decode(errors="replace")
    named = {scan_key(row[0]) for row in csv.reader(io.StringIO(proposed, newline="")) if row}
    if leaving or not named.isdisjoint(keys):
        store.delete([CORRECTIONS])
    vacate(store, blocks, leaving)


def seated(blocks: Blocks) -> Iterable[tuple[str, int, Seat]]:
    """Yield each seat that is taken, with its block and its place there."""
    return ((name, at, seat) for name in blocks for at, seat in enumerate(blocks[name]) if seat)


def vacate(store: Store, blocks: Blocks, places: Iterable[tuple[str, int]]) -> None:
    """Empty these seats, in `blocks` and in the store, and delete the blocks that are then empty.

    The scores go first, so that a run which is cut short leaves the rest for the next to find.
    """
    changed = {name for name, seats in blocks.items() if not any(seats)}
    for name, place in places:
        blocks[name][place] = None
        changed.add(name)

    def blank(names: tuple[str, ...]) -> None:
        key = tile_key(*names)
        rows, columns = ([seat is None for seat in blocks.get(name, [])] for name in names)
        tile = {} if all(rows) or all(columns) else tile_in(store.read_if_there(key))
        for array in tile.values():
            array[rows] = array[:, columns] = 0
        if tile:
            store.write(key, tile_bytes(tile))
        else:
            store.delete([key])

    # A tile outlives its blocks if one run wrote it while another emptied them.
    sound = blocks.keys() - changed
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        list(pool.map(blank, [tile for tile in stored_tiles(store) if not sound.issuperset(tile)]))
    for name in changed:
        if any(blocks[name]):
            write_blocks(store, {name: blocks[name]})
        else:
            store.delete([_block_key(name)])
            del blocks[name]


def _block_key(name: str) -> str:
    return f"{BLOCKS}/{name}.json"


def _names(store: Store, folder: str, suffix: str) -> list[str]:
    files = (key.rpartition("/")[2] for key in store.keys(folder))
    return [file.removesuffix(suffix) for file in files if file.endswith(suffix) and file[0] != "."]
