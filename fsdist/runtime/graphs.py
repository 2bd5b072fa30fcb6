"""The graph of a measure: small scans many to a task, a large volume spread over the cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from dask.delayed import Delayed

from fsdist.errors import DamagedData, ScanError
from fsdist.measure import Facts, Measure
from fsdist.runtime.reading import Reading, read_each, read_slabs
from fsdist.runtime.tasks import attempt, task
from fsdist.store.arrays.packs import Arrays, Row, pack_arrays, read_packed
from fsdist.store.arrays.scans import Scan
from fsdist.store.arrays.shards import Shard
from fsdist.store.folder import Store
from fsdist.variables import with_derived

if TYPE_CHECKING:
    from fsdist.profile.scanner import Scanner

FAN_OUT_BYTES = 128 * 2**20  # below this, dask's overhead costs more than a second worker gains
_SLABS_IN_A_TASK = 6  # about as much as the largest volume that stays whole


def fans_out(measure: Measure, scan: Scan) -> bool:
    """A source is read from start to end, since its digest is checked."""
    return bool(measure.per_slab) and isinstance(scan.place, Shard) and scan.size > FAN_OUT_BYTES


def measure_graph(
    store: Store, measure: Measure, scanner: "Scanner | None", batch: list[Scan]
) -> Delayed:
    scan, *others = batch
    if others or not fans_out(measure, scan):
        return task(store, _measure_scans, measure, scanner, batch)()
    assert isinstance(scan.place, Shard)
    rows, length = range(scan.shape[0]), scan.place.chunk_rows * _SLABS_IN_A_TASK
    parts = [
        task(store, _measure_slabs, measure, scanner, scan, rows[first : first + length])()
        for first in rows[::length]
    ]
    return task(store, _finish_volume, measure, scanner, scan)(*parts)


def _measure_scans(
    store: Store, measure: Measure, scanner: "Scanner | None", batch: list[Scan]
) -> list[Row]:
    def row(reading: Reading, needed: Sequence[Callable[[], Arrays]]) -> Row:
        facts = _facts(reading.scan, scanner, needed)
        if measure.function:
            results = measure.of_whole(reading.whole(), facts)
        else:
            results = measure.of_parts(measure.parts(reading.slabs, facts), facts)
        first_read = reading.digest()
        return results | {"_digest": first_read} if first_read else results

    readings = read_each(store, batch) if measure.reads_scans else _unread(batch)
    reads = zip(readings, _needed(store, batch), strict=True)
    return pack_arrays(store, measure.name, (attempt(r.scan.scan, row, r, n) for r, n in reads))


def _measure_slabs(
    store: Store, measure: Measure, scanner: "Scanner | None", scan: Scan, rows: range
) -> list[Any]:
    facts = _facts(scan, scanner, *_needed(store, [scan]))
    return measure.parts(read_slabs(store, scan, rows), facts)


def _finish_volume(
    store: Store, measure: Measure, scanner: "Scanner | None", scan: Scan, *parts: list[Any]
) -> list[Row]:
    facts = _facts(scan, scanner, *_needed(store, [scan]))
    results = measure.of_parts([part for some in parts for part in some], facts)
    return pack_arrays(store, measure.name, [{"scan": scan.scan, **results}])


def _unread(batch: list[Scan]) -> Iterator[Reading]:
    return (Reading(scan, iter(())) for scan in batch)


def _needed(store: Store, batch: list[Scan]) -> Iterator[list[Callable[[], Arrays]]]:
    by_measure = zip(*(scan.needed for scan in batch), strict=True)
    reads = [read_packed(store, places) for places in by_measure]
    return ([next(each) for each in reads] for _ in batch)


def _facts(scan: Scan, scanner: "Scanner | None", needed: Sequence[Callable[[], Arrays]]) -> Facts:
    try:
        arrays = {name: array for read in needed for name, array in read().items()}
    except DamagedData as error:  # the scan is not at fault, so an ingest would not help
        raise ScanError(f"its stored maps are damaged: {error}. Run `fsdist verify`.") from None
    known = {**(scan.known or {}), **with_derived(arrays), "scan": scan.scan, "ppi": scan.ppi}
    return Facts(scan.shape, scanner, known)
