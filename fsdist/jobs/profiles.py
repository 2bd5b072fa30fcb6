"""Giving a store another scanner profile."""

from concurrent.futures import ThreadPoolExecutor

from fsdist.profile.scanner import Scanner
from fsdist.runtime.runs import Run
from fsdist.store.arrays.scans import Scan, stored_scans
from fsdist.store.arrays.shards import Shard
from fsdist.store.arrays.volumes import describe_volume
from fsdist.store.documents import write_document
from fsdist.store.folder import FILES_AT_ONCE, Store
from fsdist.store.scanners import SCANNER_FILE, ProfileLost, document_of

LOST = {"optics": ""}  # with which no result is current


def remembered_profile(run: Run, store: Store) -> Scanner | None:
    """Return the store's profile for a command that is about to replace it, and so mend it."""
    contents = run.contents(store)
    try:
        return contents.scanner
    except ProfileLost:
        contents.profile = LOST
        return None


def change_profile(run: Run, store: Store, profile: Scanner, from_header: bool = False) -> None:
    """Make `profile` the store's. A dry run only sees what that would outdate."""

    def describe(scan: Scan) -> None:
        if isinstance(scan.place, Shard):
            describe_volume(store, scan.scan, scan.place, profile.voxel_um.model_dump())

    before = remembered_profile(run, store)
    if before == profile and run.contents(store).profile.get("from_header", False) == from_header:
        return
    if not run.dry_run:
        write_document(store, SCANNER_FILE, document_of(profile, from_header))
    run.changed(store)
    contents = run.contents(store)
    contents.profile = document_of(profile, from_header)
    if not run.dry_run and (before is None or before.voxel_um != profile.voxel_um):
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            list(pool.map(describe, stored_scans(contents.readable)))
