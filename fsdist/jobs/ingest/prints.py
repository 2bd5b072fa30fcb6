"""The job that stores fingerprint images."""

from itertools import filterfalse
from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError, ScanError
from fsdist.jobs.annotation import matched_rows
from fsdist.jobs.ingest.arrivals import KEEP, Arrival
from fsdist.jobs.ingest.describing import Description
from fsdist.jobs.ingest.intake import Intake
from fsdist.jobs.ingest.portions import Terms
from fsdist.locations import Location
from fsdist.prints.images import require_resolution
from fsdist.readers.discovery.listing import find_prints
from fsdist.readers.discovery.naming import pattern_fits, print_describer
from fsdist.readers.prints import PrintImage, read_prints
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.arrays.packs import PACK_BYTES, Row, stack_prints
from fsdist.store.digests import digest_of_array
from fsdist.store.documents import read_document, write_document
from fsdist.store.folder import Store
from fsdist.store.views.contents import NAMING
from fsdist.store.views.table import shape_text

PATTERNS_FILE = "patterns.json"
_LAST = "last"


@takes_run_options
def ingest_prints(
    source: Location,
    store: Location,
    *,
    ppi: float | None = None,
    metadata: Location | pd.DataFrame | None = None,
    pattern: str | None = None,
    prefix: str = "",
    in_place: bool = False,
    replace: bool = False,
    restore: bool = False,
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Store the fingerprint images of a source that the store lacks, or has only damaged.

    `ppi` goes before the table `metadata`, that before `pattern`, and that before what folder
    names and headers say.

    Parameters
    ----------
    source : path or URL
        A folder, an archive or one image.
    store : path or URL
        It is made if need be.
    ppi : float, optional
        The sensor's resolution.
    metadata : path or DataFrame, optional
        A table with a `scan` column.
    pattern : str, optional
        Fields in file names, such as "{subject}_{finger}". The store remembers it, and "" has it
        forget.
    prefix : str
        A folder to put before each scan's name.
    in_place : bool
        Record where each image lies, and copy no pixels.
    replace : bool
        Let a different image take the place of a stored one of its name, and of its metadata.
    restore : bool
        Take in scans that were removed.
    where : str, optional
        An SQL condition on `scan`, `source_file` and the metadata, which chooses the images.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> fsdist.ingest_prints("files", "store", metadata="files/truth.csv").failed
    {}
    """
    if ppi is not None:
        require_resolution(ppi)
    with Run(**options) as run:
        target = Store.open_or_plan(store, "prints")
        listing = find_prints(source)
        terms = Terms(listing.root, {}, restore, replace, in_place)
        intake = Intake(run, target, listing, terms, prefix)
        description = _description(intake, ppi, metadata, pattern)
        summary = intake.take_in(
            lambda batch: task(target, _store_prints, batch)(),
            description,
            where,
            prepare=lambda: None if run.dry_run else _remember_pattern(intake, pattern),
            memory=lambda arrival: 4 * PACK_BYTES + 20 * arrival.size,
            batch_scans=128,
            batch_bytes=PACK_BYTES // 2,
        )
        for part in run.contents(target).parts() if ppi is None else ():
            own = part.catalog[part.catalog["_source"] == terms.source]
            summary.failed = own["_error"].dropna().to_dict() | summary.failed
        return summary


def print_row(arrival: Arrival, pixels: np.ndarray, header_ppi: float | None) -> Row:
    """Describe a print for the catalog. `stack_prints` then takes its pixels."""
    digest = digest_of_array(pixels)
    is_same = arrival.namesake is not None and arrival.namesake.digest == digest
    if is_same and arrival.may_keep(pixels.shape, pixels.dtype):
        return KEEP
    row = {
        "shape": shape_text(pixels.shape),
        "_digest": digest,
        "_bytes": float(pixels.nbytes),
        "_header_ppi": float(header_ppi or "nan"),
    }
    if arrival.in_place:
        return arrival.admitted(row | {"_file": arrival.input.to_json(), "_layout": "{}"}, is_same)
    return arrival.admitted(row | {"pixels": pixels}, is_same)


def _description(
    intake: Intake, ppi: float | None, table: Location | pd.DataFrame | None, pattern: str | None
) -> Description:
    """Return what the user says of the prints, and what their paths do."""
    root, summary, patterns = intake.listing.root, intake.summary, _patterns(intake.store)
    used = patterns.get(intake.terms.source, patterns.get(_LAST)) if pattern is None else pattern
    if used and (unfitting := list(filterfalse(pattern_fits(used), intake.names()))):
        if pattern and len(unfitting) == len(intake.listing.inputs):
            raise FsdistError(
                f"The pattern {pattern} fits no print's name, such as {unfitting[0]}."
            )
        summary.lists["Names that do not fit the pattern" + ("" if pattern else f" {used}")] = (
            unfitting
        )
    if used is None and _has_named_subjects(intake):
        summary.notes.append(
            "Stored prints have their subjects from a pattern that the store does not remember, so "
            "new ones get none. Ingest again with --pattern."
        )
    given = None if table is None else matched_rows(table, intake.names(), root, summary)
    if (
        ppi is not None
        and given is not None
        and "ppi" in given
        and (given["ppi"].dropna() != ppi).any()
    ):
        summary.notes.append(f"--ppi {ppi:g} replaces other resolutions in the metadata.")
    from_paths = print_describer(intake.names(), root, used or None)
    constants = {} if ppi is None else {"ppi": float(ppi)}
    return Description(given, constants, from_paths, used, is_new_pattern=pattern is not None)


def _has_named_subjects(intake: Intake) -> bool:
    return "subject" in next(intake.run.contents(intake.store).parts()).rows(NAMING)


def _patterns(store: Store) -> dict[str, str]:
    """Return the pattern of each source, and the last one given, which a new source gets."""
    return read_document(store, PATTERNS_FILE, "Delete it, and give --pattern again.") or {}


def _remember_pattern(intake: Intake, pattern: str | None) -> None:
    if pattern is not None:
        patterns = _patterns(intake.store) | {intake.terms.source: pattern, _LAST: pattern}
        write_document(intake.store, PATTERNS_FILE, patterns)


def _store_prints(store: Store, batch: list[Arrival]) -> list[Row]:
    def row(arrival: Arrival, image: PrintImage | ScanError) -> Row:
        if isinstance(image, ScanError):
            raise image
        return print_row(arrival, image.pixels, image.header_ppi)

    images = zip(batch, read_prints(arrival.input for arrival in batch), strict=True)
    return stack_prints(store, (attempt(one.scan, row, one, image) for one, image in images))
