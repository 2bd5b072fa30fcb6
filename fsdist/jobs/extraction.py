"""The job that turns each OCT volume into prints, sweat glands and the signs of a fake."""

from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.jobs.delivery import deliver_prints, save_pngs
from fsdist.jobs.screening import screen_volumes
from fsdist.locations import Location, filesystem
from fsdist.names import is_among
from fsdist.oct.extraction.finishing import METHOD_VERSION, finish_extraction
from fsdist.oct.extraction.guide import Guide, make_guide
from fsdist.oct.extraction.sampling import Samples, sample_slab
from fsdist.oct.quality import evidence
from fsdist.profile.scanner import Scanner
from fsdist.runtime.measuring import Step, measure_volumes
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.runtime.volume_graphs import Subject, VolumeMethod
from fsdist.store.contents import SCREEN, Contents
from fsdist.store.folder import Store
from fsdist.store.packs import Row
from fsdist.store.scanners import stored_scanner
from fsdist.store.scans import read_arrays
from fsdist.store.selection import select

EXTRACT = Step("extract", {"method": METHOD_VERSION, "layers": evidence.METHOD_VERSION})


def extract(
    store: Location,
    print_store: Location | None = None,
    *,
    png: Location | None = None,
    where: str | None = None,
    restore: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Extract the volumes, or those that meet `where`, that lack a current result.

    Each volume's prints go into `print_store` as `outer/SCAN` and `inner/SCAN`, and into the
    folder `png` under the same names. Prints that were removed from `print_store` stay out
    unless `restore` is set.
    """
    with Run(**options) as run:
        volumes = Store.open(store, "oct")
        target = None if print_store is None else Store.open_or_plan(print_store, "prints")
        if png is not None:
            filesystem(png)  # refuses a URL that it cannot serve, before any work is done
        summary = extract_volumes(run, volumes, where=where)
        rows = run.contents(volumes).finished(EXTRACT.name, EXTRACT.digest)
        if run.dry_run:
            return summary

        found = rows.reindex(columns=["gland_count", "repaired"])
        bare = found["gland_count"].isna()
        summary.counts = {"extracted": int((~bare).sum()), "repaired": int(found["repaired"].sum())}
        if bare.any():
            summary.lists["No skin, so no prints"] = rows.index[bare].tolist()
        chosen = rows[~bare & is_among(rows.index, select(run.table(volumes), where).index)]
        if target is not None:
            delivered = deliver_prints(run, volumes, chosen, rows.index[bare], target, restore)
            summary.failed |= delivered.failed
            summary.lists |= delivered.lists
        if png is not None:
            save_pngs(volumes, chosen, png)
        return summary


def extract_volumes(
    run: Run, store: Store, scans: pd.Index | None = None, where: str | None = None
) -> Summary:
    """Extract as one step of a run, after screening what lacks layers."""
    scanner = stored_scanner(store)
    screened = screen_volumes(run.with_options(force=False), store, scanner, scans)
    if where is not None:
        wanted = select(run.table(store), where).index
        scans = wanted if scans is None else scans.intersection(wanted)
    method = VolumeMethod(scanner, per_slab=_samples, stages=[_row], prepare=_guide)
    summary = measure_volumes(run, store, EXTRACT, method, scans=scans, builds_on=SCREEN)
    if not run.dry_run:
        summary.left += screened.left
    if screened.scans:
        verb = "would be" if run.dry_run else "were"
        summary.notes.append(f"Scans that {verb} screened first: {screened.scans:,}.")
    return summary


def sweat_glands(store: Location) -> pd.DataFrame:
    """Return a row for each sweat gland that `extract` found: `scan`, and `y` and `x` in voxels."""
    opened = Store.open(store, "oct")
    rows = Contents(opened).finished(EXTRACT.name)
    glands = [
        (scan, y, x)
        for scan, arrays in read_arrays(opened, rows)
        for y, x in zip(arrays["gland_y"].tolist(), arrays["gland_x"].tolist(), strict=True)
    ]
    table = pd.DataFrame(glands, columns=["scan", "y", "x"])
    return table.sort_values("scan", kind="stable", ignore_index=True)


def _guide(subject: Subject) -> tuple[Guide, Scanner]:
    maps = subject.earlier
    return make_guide(maps["outer_depth"], maps["inner_depth"], subject.scanner), subject.scanner


def _samples(slab: np.ndarray, first_row: int, prepared: tuple[Guide, Scanner]) -> Samples:
    return sample_slab(slab, first_row, *prepared)


def _row(samples: Samples, subject: Subject) -> Row:
    row = finish_extraction(samples, subject.shape, subject.scanner)._asdict()
    del row["skin_mask"]  # the prints are white where there is no skin, and nowhere else
    return row
