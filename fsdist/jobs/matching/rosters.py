"""The scans that take part in matching: their templates, their pictures and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsdist.errors import DamagedData, FsdistError
from fsdist.names import is_among
from fsdist.prints.images import Grey, as_grey, resample
from fsdist.prints.matching.flow import PPI
from fsdist.prints.matching.galleries import Gallery, gallery_of
from fsdist.prints.matching.measures import template_measure
from fsdist.prints.matching.templates import NO_TEMPLATE, Template
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.reading import read_rows
from fsdist.runtime.recording import settings_of
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.packs import Packed, read_packed
from fsdist.store.arrays.pairs import Seat
from fsdist.store.arrays.scans import Scan, each_row, packed_in, stored_scans
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store

_FEW_MINUTIAE = 6  # even with itself, a print with fewer seldom reaches the audit's threshold


class Entry(NamedTuple):
    """Where a worker finds one scan's template, and its print."""

    template: Packed | None
    picture: Scan | Packed | None


@dataclass
class Roster:
    """Every scan of a store that has a template, in the order in which those are stored."""

    store: Store
    table: pd.DataFrame
    """Their results and metadata."""
    seats: list[Seat]
    entries: list[Entry]
    chosen: NDArray[np.int64]
    """The places of those that this run takes on."""


def roster_of(run: Run, store: Store, where: str | None, summary: Summary) -> Roster:
    """Make the templates that the chosen scans lack, and tell `summary` how that went."""
    measure, wanted = template_measure(store.kind), run.selected(store, where)
    usable = run.contents(store).usable.index
    within = usable if wanted is None else usable[is_among(usable, wanted)]
    if run.limit is not None:
        summary.left += max(0, len(within) - run.limit)
        wanted = within = within[: run.limit]
    made = measure_scans(run.with_options(limit=None), store, measure, wanted)
    summary.failed |= made.failed
    summary.notes += made.notes
    summary.tasks += made.tasks
    summary.worker_memory = max(summary.worker_memory, made.worker_memory)

    contents, settings = run.contents(store), settings_of(measure)
    rows = contents.finished(measure.name, settings)
    if run.dry_run:  # in which they have not been made, but would have
        rows = rows.reindex(rows.index.union(within))
    rows = rows.sort_index().sort_values("_pack", kind="stable")
    catalog = contents.catalog.loc[rows.index]
    if store.kind == "prints":
        pictures: list[Scan | Packed | None] = list(stored_scans(catalog))
    else:
        prints = contents.rows(measure.needed[0].name).reindex(rows.index)
        pictures = list(map(packed_in, each_row(prints)))
    is_chosen = is_among(rows.index, within) & ~rows.index.isin(list(made.failed))
    templates = list(map(packed_in, each_row(rows)))
    if few := sum(map(_has_few_minutiae, compress(templates, is_chosen))):
        summary.notes.append(
            f"Scans with fewer than {_FEW_MINUTIAE} minutiae, which are too small or too poor to "
            f"match anything for sure: {few:,}."
        )
    return Roster(
        store,
        run.table(store).loc[rows.index],
        [
            Seat(scan_key(scan), digest_of(made, settings))
            for scan, made in catalog["_input"].items()
        ],
        list(map(Entry, templates, pictures)),
        np.flatnonzero(is_chosen),
    )


def _has_few_minutiae(template: Packed | None) -> bool:
    return template is not None and template.places["minutiae"][-1][0] < _FEW_MINUTIAE


def read_gallery(store: Store, entries: Sequence[Entry | None]) -> Gallery:
    """Read templates on a worker. An empty seat matches nothing."""
    reads = read_packed(store, [entry and entry.template for entry in entries])
    try:
        templates = [Template(**found) if (found := read()) else NO_TEMPLATE for read in reads]
    except DamagedData as error:
        raise FsdistError(
            f"Stored templates are damaged: {error}. Run `fsdist verify`, and then this again."
        ) from None
    return gallery_of(templates)


def read_picture(store: Store, entry: Entry) -> Grey:
    """Read a print, or a volume's outer print, at the matcher's resolution."""
    if isinstance(scan := entry.picture, Scan):
        return resample(as_grey(read_rows(store, scan, range(scan.shape[0]))), scan.ppi, PPI)
    assert scan
    return scan.read(store)["outer_print"]
