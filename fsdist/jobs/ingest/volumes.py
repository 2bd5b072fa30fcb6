"""The job that stores OCT volumes."""

import json
from contextlib import suppress
from typing import Unpack

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.annotation import matched_rows
from fsdist.jobs.ingest.describing import Description
from fsdist.jobs.ingest.intake import Intake
from fsdist.jobs.ingest.portions import Terms
from fsdist.jobs.ingest.voxels import VOLUMES_AT_ONCE, Reading, store_volumes
from fsdist.jobs.profiles import change_profile, remembered_profile
from fsdist.locations import Location
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import (
    BUILT_IN,
    PAPER_SHAPE,
    Scanner,
    load_layout,
    load_scanner,
    scanner_from_header,
)
from fsdist.readers.discovery.listing import Listing, find_volumes
from fsdist.readers.volumes import first_voxel_um
from fsdist.runtime.graphs import FAN_OUT_BYTES
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import task
from fsdist.store.arrays.volumes import SLAB_BYTES
from fsdist.store.folder import Store
from fsdist.store.scanners import DEFAULT_OPTICS, layout_of, optics_of
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import shape_text

_BATCH_SCANS, _BATCH_BYTES = 64, 2**28  # what a kill can cost: about a second
_FEW_HEADERS = 2000  # read before a cluster would have started
_FROM_HEADER = (
    "The voxel size is that of the files' headers. Whether there is a cover glass is a guess, "
    "which `fsdist inspect` checks."
)


@takes_run_options
def ingest_oct(
    source: Location,
    store: Location,
    *,
    scanner: Scanner | Location | None = None,
    metadata: Location | pd.DataFrame | None = None,
    prefix: str = "",
    in_place: bool = False,
    replace: bool = False,
    restore: bool = False,
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Store the OCT volumes of a source that the store lacks, or has only damaged or in part.

    Parameters
    ----------
    source : path or URL
        A folder, an archive or one volume.
    store : path or URL
        It is made if need be.
    scanner : str, path or Scanner, optional
        A built-in name or a profile. The store remembers it.
    metadata : path or DataFrame, optional
        A table with a `scan` column.
    prefix : str
        A folder to put before each scan's name.
    in_place : bool
        Record where each volume lies, and copy no voxels.
    replace : bool
        Let a different volume take the place of a stored one of its name, and of its metadata.
    restore : bool
        Take in scans that were removed.
    where : str, optional
        An SQL condition on `scan`, `source_file` and the metadata, which chooses the volumes.
    **options

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((200, 200, 512), np.uint8))
    >>> fsdist.ingest_oct("finger.npy", "store", scanner="oct-finger", in_place=True).scans
    1
    """
    with Run(**options) as run:
        target = Store.open_or_plan(store, "oct")
        remembered = remembered_profile(run, target) if scanner else run.contents(target).scanner
        layout = load_layout(scanner or remembered or BUILT_IN[DEFAULT_OPTICS])
        settings, listing = layout_of(layout), find_volumes(source, layout)
        profile, from_header = _profile(run.contents(target), scanner, remembered, listing, layout)
        terms = Terms(listing.root, settings, restore, replace, in_place)
        intake = Intake(run, target, listing, terms, prefix)
        if profile is not None:
            _require_one_scanner(intake, remembered, profile)
        given = None
        if metadata is not None:
            given = matched_rows(metadata, intake.names(), listing.root, intake.summary)
        if from_header and profile != remembered:
            intake.summary.notes.append(_FROM_HEADER)
        reading = Reading(json.dumps(settings), profile, from_header)
        # No decoder reads the header of such a file, so nothing can crash the command.
        only_headers = in_place and all(one.url.endswith(".npy") for one in listing.inputs)
        summary = intake.take_in(
            lambda batch: task(target, store_volumes, reading, batch)(),
            Description(given),
            where,
            prepare=lambda: change_profile(run, target, profile, from_header) if profile else None,
            memory=lambda arrival: min(4 * VOLUMES_AT_ONCE * arrival.size, 10 * SLAB_BYTES),
            batch_scans=_BATCH_SCANS,
            batch_bytes=2**62 if in_place else _BATCH_BYTES,
            alone_above=2**62 if in_place else FAN_OUT_BYTES,
            may_run_here=only_headers and target.is_local and len(listing.inputs) < _FEW_HEADERS,
        )
        shapes = (part.ingested["shape"].dropna() for part in run.contents(target).parts())
        if profile is None and any((some != shape_text(PAPER_SHAPE)).any() for some in shapes):
            summary.notes.append(
                "Only 200x200x512 volumes have a default scanner. `fsdist inspect` drafts a "
                "profile for yours, which `fsdist screen --scanner` takes."
            )
        return summary


def _profile(
    contents: Contents,
    given: Scanner | Location | None,
    remembered: Scanner | None,
    listing: Listing,
    layout: FileLayout,
) -> tuple[Scanner | None, bool]:
    """Return the profile to use, and whether its voxel size is only that of a header."""
    if given is None and remembered is not None:
        return remembered, contents.profile.get("from_header", False)
    if given is not None:
        with suppress(FsdistError):  # it may leave the voxel size to the headers
            return _with_thresholds(load_scanner(given), remembered), False
    header = first_voxel_um(listing.inputs, layout)
    if given is not None:
        return _with_thresholds(load_scanner(given, header), remembered), True
    return (scanner_from_header(header), True) if header else (None, False)


def _with_thresholds(profile: Scanner, remembered: Scanner | None) -> Scanner:
    """Keep calibrated thresholds when an ingest command is merely repeated."""
    if remembered is None or "thresholds" in profile.model_fields_set:
        return profile
    if optics_of(profile) != optics_of(remembered):
        return profile
    return profile.model_copy(update={"thresholds": remembered.thresholds})


def _require_one_scanner(intake: Intake, remembered: Scanner | None, profile: Scanner) -> None:
    """Keep a second source's profile from changing the verdicts on the first one's scans."""
    if optics_of(profile) == optics_of(remembered or BUILT_IN[DEFAULT_OPTICS]):
        return
    # Without a profile, only volumes of the default shape have been given one.
    shapes = (others["shape"] for others in intake.others())
    if any(len(some) if remembered else (some == shape_text(PAPER_SHAPE)).any() for some in shapes):
        raise FsdistError(
            f"{intake.store.url} holds scans with another scanner profile. Use one store for each "
            "scanner, or first replace the profile of all with `fsdist screen --scanner`."
        )
