"""Extracted prints on their way from an OCT store to a print store."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from fsdist.errors import DamagedData, FsdistError, ScanError
from fsdist.jobs.ingest.arrivals import Arrival
from fsdist.jobs.ingest.describing import Description
from fsdist.jobs.ingest.intake import Intake
from fsdist.jobs.ingest.portions import Terms
from fsdist.jobs.ingest.prints import print_row
from fsdist.oct.extraction.prints import PPI
from fsdist.readers.discovery.listing import Input, Listing
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.arrays.packs import PACK_BYTES, Arrays, Packed, Row, read_packed, stack_prints
from fsdist.store.arrays.scans import each_row
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.removal import erase_for_now, erase_marked, mark_removed

LAYERS = ("outer", "inner")
_CONDITION = "extracted_where"


def deliver_prints(
    run: Run,
    volumes: Store,
    rows: pd.DataFrame,
    bare: pd.Index,
    where: str | None,
    target: Store,
    restore: bool,
) -> Summary:
    """Bring `target` up to date with `rows` of the extract step. `bare` volumes show no skin."""
    withdrawn = _withdraw(run, volumes, rows.index, bare, target)
    places, inputs = {}, []
    for row in each_row(rows):
        place = places[row["scan"]] = Packed.of(row)
        stamp = f"{row['_input'].partition('@')[0]}.{digest_of(row['_input'], row['_settings'])}"
        size = math.prod(place.places["outer_print"][2])
        inputs += [Input(f"{layer}/{row['scan']}", volumes.url, size, stamp) for layer in LAYERS]

    def graph(batch: list[Arrival]) -> Delayed:
        own = [places[_volume_of(arrival.scan)] for arrival in batch]
        return task(target, _store_prints, volumes, batch, own)()

    unlimited = run.with_options(limit=None)  # it counts volumes, and has done so
    listing = Listing(volumes.identity(), sorted(inputs), [], whole=False)
    terms = Terms(listing.root, {}, restore, is_derived=True)
    summary = Intake(unlimited, target, listing, terms).take_in(
        graph,
        Description(_metadata(run, volumes, rows.index, where)),
        prepare=target.create,
        memory=lambda _: 4 * PACK_BYTES,
        batch_scans=1024,
        batch_bytes=PACK_BYTES,
        may_run_here=True,
    )
    summary.lists |= {heading: names for heading, names in withdrawn.items() if names}
    return summary


def no_longer_meet(run: Run, volumes: Store, conditions: pd.Series) -> pd.Index:
    """Return the volumes that fail the condition, given for each, that they were extracted on."""
    table, failing = run.table(volumes), conditions.index[:0]
    # One that awaits its verdict has not been rejected.
    conditions = conditions[~conditions.index.isin(table.index[table["status"] == "pending"])]
    for where, asked in conditions.groupby(conditions):
        try:
            failing = failing.union(asked.index.difference(run.selected(volumes, str(where))))
        except FsdistError:  # it names a column that is gone
            continue
    return failing


def _withdraw(
    run: Run, volumes: Store, chosen: pd.Index, bare: pd.Index, target: Store
) -> dict[str, list[str]]:
    """Erase the prints of removed volumes, and drop those that are not wanted any more."""
    contents = run.contents(target)
    stored = contents.ingested
    own = stored.index[stored["_source"] == digest_of(volumes.identity())]
    of = pd.Index([_volume_of(name) for name in own.tolist()], dtype="str")
    removed = own[run.contents(volumes).is_removed(of)]
    conditions = contents.metadata.reindex(index=own, columns=[_CONDITION])[_CONDITION].set_axis(of)
    unwanted = no_longer_meet(run, volumes, conditions.dropna()).difference(chosen)
    # A stamp begins with the digest of its volume. Another volume's print inherits nothing.
    made_from = stored.loc[own, "_input"].str.extract(r"-(\w+)\.", expand=False)
    now = run.contents(volumes).ingested["_digest"].reindex(of).set_axis(own)
    displaced = (made_from.notna() & now.notna() & (made_from != now)).to_numpy()
    dropped = own[of.isin(unwanted.union(bare)) | displaced].difference(removed)
    erase_for_now(contents, dropped)
    if len(removed):
        mark_removed(contents, removed, stored["_digest"])
        erase_marked(contents)
    if len(removed) or len(dropped):
        run.changed(target)
    return {
        "Prints removed, as their volumes were": removed.tolist(),
        "Prints dropped, as their volumes changed or are no longer chosen": dropped.tolist(),
    }


def _metadata(run: Run, volumes: Store, scans: pd.Index, where: str | None) -> pd.DataFrame:
    """Give each print its volume's metadata and verdict."""
    verdicts = run.table(volumes).loc[scans, ["quality", "defect"]].add_prefix("volume_")
    own = {"volume": scans, "ppi": 1.0 * PPI, _CONDITION: pd.Series(where, scans, dtype="str")}
    shared = pd.DataFrame({**run.contents(volumes).metadata.loc[scans], **verdicts, **own}, scans)
    return pd.concat(shared.assign(skin_layer=one).set_axis(f"{one}/" + scans) for one in LAYERS)


def _store_prints(
    target: Store, volumes: Store, batch: Sequence[Arrival], places: Sequence[Packed]
) -> list[Row]:
    def row(arrival: Arrival, read: Callable[[], Arrays]) -> Row:
        try:
            pixels = read()[f"{arrival.scan.partition('/')[0]}_print"]
        except DamagedData as error:  # an ingest, which is the usual cure, would not help
            raise ScanError(f"{error}. Run `fsdist verify` on {volumes.url}.") from None
        return print_row(arrival, np.array(pixels), PPI)

    reads = zip(batch, read_packed(volumes, places), strict=True)
    return stack_prints(target, (attempt(one.scan, row, one, read) for one, read in reads))


def _volume_of(print_name: str) -> str:
    return print_name.partition("/")[2]
