"""The job that stores OCT volumes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError, ScanError
from fsdist.jobs.annotation import matched_rows
from fsdist.jobs.ingest.intake import Arrival, Intake
from fsdist.locations import Location
from fsdist.oct.layers.intensity import intensity_range
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE, Scanner, load_scanner
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.volumes import open_volume
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.runtime.volume_graphs import FAN_OUT_BYTES
from fsdist.store.folder import Store
from fsdist.store.metadata import Description
from fsdist.store.packs import Row
from fsdist.store.scanners import layout_of, optics_of, remember_scanner, stored_scanner
from fsdist.store.shards import delete_array
from fsdist.store.table import shape_text
from fsdist.store.volumes import SLAB_BYTES, plan_volume, write_volume

_VOLUMES_AT_ONCE = 2  # so that the source is read while the store is written


def ingest_oct(
    source: Location,
    store: Location,
    *,
    scanner: Scanner | Location | None = None,
    metadata: Location | None = None,
    restore: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Store the volumes below `source` that are new, changed or damaged in the store.

    Scans that were removed from the store stay out unless `restore` is set.
    """
    with Run(**options) as run:
        target = Store.open_or_plan(store, "oct")
        remembered = stored_scanner(target)
        profile = (
            remembered if scanner is None else _with_thresholds(load_scanner(scanner), remembered)
        )
        settings = layout_of(profile)
        layout = FileLayout.model_validate(settings)
        listing = find_volumes(source, layout)
        intake = Intake(run, target, listing, settings, restore)
        if profile is not None:
            _require_one_scanner(intake, remembered, profile)
        given = pd.DataFrame(index=intake.scans[:0])
        if metadata is not None:
            given = matched_rows(metadata, intake.scans.tolist(), listing.root, intake.summary)
        summary = intake.take_in(
            lambda batch: task(target, _store_volumes, layout, batch)(),
            Description(given),
            prepare=lambda: remember_scanner(target, profile) if profile else None,
            memory=lambda arrival: min(4 * _VOLUMES_AT_ONCE * arrival.size, 10 * SLAB_BYTES),
            batch_scans=64,
            batch_bytes=2**28,
            alone_above=FAN_OUT_BYTES,
        )
        shapes = run.contents(target).usable["shape"]
        if profile is None and (shapes != shape_text(PAPER_SHAPE)).any():
            summary.notes.append(
                "Only 200x200x512 volumes have a default scanner. Name yours with "
                "`fsdist screen --scanner`."
            )
        return summary


def _with_thresholds(profile: Scanner, remembered: Scanner | None) -> Scanner:
    """Keep calibrated thresholds when an ingest command is merely repeated."""
    if remembered is None or "thresholds" in profile.model_fields_set:
        return profile
    if optics_of(profile) != optics_of(remembered):
        return profile
    return profile.model_copy(update={"thresholds": remembered.thresholds})


def _require_one_scanner(intake: Intake, remembered: Scanner | None, profile: Scanner) -> None:
    """Keep a second source's profile from changing the verdicts on the first one's scans."""
    others = intake.others()
    if remembered is None:
        others = others[others["shape"] == shape_text(PAPER_SHAPE)]
    if len(others) and optics_of(profile) != optics_of(remembered or BUILT_IN["oct-finger"]):
        raise FsdistError(
            f"{intake.store.url} holds scans with another scanner profile. Use one store for each "
            "scanner, or first replace the profile of all with `fsdist screen --scanner`."
        )


def _store_volumes(store: Store, layout: FileLayout, batch: list[Arrival]) -> list[Row]:
    def row(arrival: Arrival) -> Row:
        return attempt(arrival.scan, _store_volume, store, layout, arrival)

    with ThreadPoolExecutor(_VOLUMES_AT_ONCE) as pool:
        return list(pool.map(row, batch))


def _store_volume(store: Store, layout: FileLayout, arrival: Arrival) -> Row:
    source = arrival.input
    ranges = []

    def measured(slabs: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for slab in slabs:
            ranges.append(intensity_range(slab))
            yield slab

    with open_volume(source, layout) as volume:
        origin = f"{source.url} {source.stamp} {layout.model_dump_json()}"
        shard = plan_volume(source.scan, origin, volume.shape, volume.dtype)
        digest = write_volume(store, source.scan, shard, measured(volume.slabs(shard.chunk_rows)))
    try:
        arrival.require_no_clash(digest)
    except ScanError:
        delete_array(store, shard.key)
        raise
    lows, highs = zip(*ranges, strict=True)
    return {
        "shape": shape_text(shard.shape),
        "_digest": digest,
        "_bytes": float(np.prod(shard.shape) * volume.dtype.itemsize),
        "_volume": shard.key,
        "_dtype": shard.dtype,
        "_chunk_rows": shard.chunk_rows,
        "_low": float(np.fmin.reduce(lows)),
        "_high": float(np.fmax.reduce(highs)),
    }
