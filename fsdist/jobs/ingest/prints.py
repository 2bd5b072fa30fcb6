"""The job that stores fingerprint images."""

from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import ScanError
from fsdist.jobs.annotation import matched_rows
from fsdist.jobs.ingest.intake import Arrival, Intake
from fsdist.locations import Location
from fsdist.names import is_among
from fsdist.prints.images import require_resolution
from fsdist.readers.discovery.listing import find_prints
from fsdist.readers.discovery.naming import describe_prints
from fsdist.readers.prints import PrintImage, read_prints
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.contents import INGEST
from fsdist.store.digests import content_hasher
from fsdist.store.folder import Store
from fsdist.store.metadata import Description
from fsdist.store.packs import PACK_BYTES, Row, pack_arrays
from fsdist.store.table import shape_text


def ingest_prints(
    source: Location,
    store: Location,
    *,
    ppi: float | None = None,
    metadata: Location | None = None,
    pattern: str | None = None,
    restore: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Store the images below `source` that are new, changed or damaged in the store.

    `ppi` goes before the table `metadata`, that before `pattern`, and that before what folder
    names and headers say. Scans that were removed from the store stay out unless `restore` is set.
    """
    if ppi is not None:
        require_resolution(ppi)
    with Run(**options) as run:
        target = Store.open_or_plan(store, "prints")
        intake = Intake(run, target, find_prints(source), {}, restore)
        summary = intake.take_in(
            lambda batch: task(target, _store_prints, batch)(),
            _metadata(intake, ppi, metadata, pattern),
            memory=lambda arrival: 4 * PACK_BYTES + 20 * arrival.size,
            batch_scans=128,
            batch_bytes=PACK_BYTES // 2,
        )
        errors = run.contents(target).catalog["_error"].dropna()
        summary.failed = errors[is_among(errors.index, intake.scans)].to_dict() | summary.failed
        return summary


def print_row(pixels: np.ndarray, header_ppi: float | None) -> Row:
    """Describe a print for the catalog. `pack_arrays` then takes its pixels."""
    hasher = content_hasher(pixels.shape, pixels.dtype.name)
    hasher.update(pixels.tobytes())
    return {
        "pixels": pixels,
        "shape": shape_text(pixels.shape),
        "_digest": hasher.hexdigest(),
        "_bytes": float(pixels.nbytes),
        "_header_ppi": float(header_ppi or "nan"),
    }


def _metadata(
    intake: Intake, ppi: float | None, table: Location | None, pattern: str | None
) -> Description:
    """Return what the user says of the prints, and what their paths do."""
    scans, root, summary = intake.scans.tolist(), intake.listing.root, intake.summary
    named = describe_prints(scans, root, pattern)
    if pattern is not None:
        fields = named.drop(columns=describe_prints(scans, root).columns)
        unfitting = named.index[fields.isna().all(axis="columns")]
        if 0 < len(unfitting) < len(named):
            summary.lists["Names that do not fit the pattern"] = unfitting.tolist()
    given = pd.DataFrame(index=intake.scans)
    if table is not None:
        given = matched_rows(table, scans, root, summary).reindex(intake.scans)
    if ppi is not None:
        if "ppi" in given and (given["ppi"].dropna() != ppi).any():
            summary.notes.append(f"--ppi {ppi:g} replaces other resolutions in the metadata.")
        given = given.assign(ppi=float(ppi))
    return Description(given, named, renames=pattern is not None)


def _store_prints(store: Store, batch: list[Arrival]) -> list[Row]:
    def row(arrival: Arrival, image: PrintImage | ScanError) -> Row:
        if isinstance(image, ScanError):
            raise image
        described = print_row(image.pixels, image.header_ppi)
        arrival.require_no_clash(described["_digest"])
        return described

    images = zip(batch, read_prints(arrival.input for arrival in batch), strict=True)
    return pack_arrays(store, INGEST, (attempt(one.scan, row, one, image) for one, image in images))
