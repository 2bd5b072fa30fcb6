"""Checking a store's small files: its marker, documents, records and the records of its runs."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute
from fsdist.store.arrays.shards import PACKS, PRINTS, VOLUMES
from fsdist.store.documents import check_twins
from fsdist.store.folder import FORMAT_VERSION, MARKER, TWIN, MarkerLost, Store
from fsdist.store.records.rows import Records, recorded_steps
from fsdist.store.records.runs import read_run, run_files
from fsdist.store.records.steps import step_files
from fsdist.store.scanners import SCANNER_FILE, ProfileLost
from fsdist.store.views.contents import INGEST, METADATA, REMOVALS, Contents

_CURES = {
    METADATA: "Repeat `annotate`, or the ingest with its metadata.",
    REMOVALS: "Removed scans could come back with an ingest: remove them again.",
}
_STEP_OF_RUN = {"remove": REMOVALS}  # in format 1, whose runs do not list the records


class Fault(NamedTuple):
    key: str
    what: str
    mend: Callable[[], object] | None = None
    outcome: str = ""
    blocks: bool = False
    """Whether the store cannot be read until it is mended."""


def open_to_check(location: Location) -> Store:
    """Open a store even if it has lost its marker, by what its catalog describes."""
    try:
        return Store.open(location)
    except MarkerLost:
        rows = Records(Store(absolute(location), "oct"), INGEST).read()
        return Store(absolute(location), "prints" if "_header_ppi" in rows else "oct")


def bookkeeping_faults(store: Store) -> Iterator[Fault]:
    """Yield each fault in turn. Later checks count on earlier faults being mended, if they can."""
    yield from _marker_faults(store)
    steps = recorded_steps(store)
    for step in steps:
        for key, twin in Records(store, step).check().items():
            yield _damaged(store, key, twin, _cure(step))
    for document in (SCANNER_FILE, "patterns.json", *step_files(store)):
        for key, twin in check_twins(store, document).items():
            if twin or document != SCANNER_FILE:
                yield _damaged(store, key, twin, "Repeat the command that wrote it.")
    yield from _lost_steps(store, steps)
    try:
        _ = Contents(store).scanner
    except ProfileLost as error:
        yield Fault(SCANNER_FILE, str(error), blocks=True)
    except FsdistError:
        pass  # records that could not be mended, as was said above


def _marker_faults(store: Store) -> Iterator[Fault]:
    sound = store.marker()
    for name in (MARKER, MARKER + TWIN):
        is_needed = name == MARKER or store.read_if_there(name) is not None
        if is_needed and (not sound or store.marker([name]) is None):
            marker = sound or {"format": FORMAT_VERSION, "kind": store.kind, "id": uuid.uuid4().hex}
            mend = partial(store.write_marker, marker)
            yield Fault(name, "is missing or damaged.", mend, "It is written anew.")
            return


def _damaged(store: Store, key: str, twin: bytes | None, cure: str) -> Fault:
    if twin is not None:
        mend = partial(store.write, key, twin)
        return Fault(key, "is damaged.", mend, "It is mended from its twin.")
    drop = partial(store.delete, [key])
    return Fault(key, "is damaged, as is its twin.", drop, f"It is dropped. {cure}", blocks=True)


def _lost_steps(store: Store, steps: list[str]) -> Iterator[Fault]:
    """Every step that once had records keeps a file of them, if only an empty one."""
    expected = {key.removeprefix(f"{PACKS}/") for key in store.keys(PACKS)} & set(steps)
    has_arrays = bool(store.keys(VOLUMES) or store.keys(PRINTS))
    for key in run_files(store):
        if (run := read_run(store, key)) is None:
            yield Fault(key, "is damaged.", partial(store.delete, [key]), "It is dropped.")
        elif "records" in run:
            expected |= set(run["records"])
        elif run.get("scans") and not run["step"].startswith("verify"):
            expected.add(_STEP_OF_RUN.get(run["step"], run["step"]))
    for step in sorted(expected | ({INGEST} if has_arrays and steps else set())):
        records = Records(store, step)
        # Twice, since a merge elsewhere can hide a file from one listing.
        if not records.files() and not records.files():
            fault = Fault(f"records/{step}", f"is missing. {_cure(step)}")
            # Only this cure cannot always be followed, and an ingest waits for it.
            yield fault._replace(mend=records.start_anew) if step == REMOVALS else fault


def _cure(step: str) -> str:
    return _CURES.get(step, f"Repeat the step {step}.")
