"""Giving a store another scanner profile."""

from concurrent.futures import ThreadPoolExecutor

from fsdist.profile.scanner import Scanner
from fsdist.runtime.runs import Run
from fsdist.store.folder import FILES_AT_ONCE, Store
from fsdist.store.scanners import ProfileLost, document_of, remember_scanner
from fsdist.store.scans import Scan, stored_scans
from fsdist.store.shards import Shard
from fsdist.store.volumes import describe_volume

LOST = {"optics": ""}  # with which no result is current


def remembered_profile(run: Run, store: Store) -> Scanner | None:
    """Return the store's profile for a command that is about to replace it, and so mend it."""
    contents = run.contents(store)
    try:
        return contents.scanner
    except ProfileLost:
        contents.profile = LOST
        return None


def change_profile(run: Run, store: Store, profile: Scanner) -> None:
    """Make `profile` the store's. A dry run only sees what that would outdate."""

    def describe(scan: Scan) -> None:
        if isinstance(scan.place, Shard):
            describe_volume(store, scan.scan, scan.place, profile.voxel_um.model_dump())

    before = remembered_profile(run, store)
    if before == profile:
        return
    if not run.dry_run:
        remember_scanner(store, profile)
    run.changed(store)
    contents = run.contents(store)
    contents.profile = document_of(profile)
    if not run.dry_run and (before is None or before.voxel_um != profile.voxel_um):
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            list(pool.map(describe, stored_scans(contents.readable)))
