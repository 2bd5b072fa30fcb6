"""The job that turns each OCT volume into prints, sweat glands and the signs of a fake."""

from typing import Unpack

import pandas as pd

from fsdist.jobs.extraction.delivery import deliver_prints
from fsdist.jobs.extraction.pngs import save_pngs
from fsdist.jobs.screening import screen_volumes
from fsdist.locations import Location, filesystem
from fsdist.oct.extraction.volume import EXTRACT
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.recording import settings_of
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.scans import read_arrays
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents


@takes_run_options
def extract(
    store: Location,
    print_store: Location | None = None,
    *,
    png: Location | None = None,
    where: str | None = None,
    restore: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Turn volumes into prints, and find their sweat glands and the signs of a fake.

    Volumes that lack layers are screened first.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes, which keeps the results.
    print_store : path or URL, optional
        A store that gets each volume's prints, as `outer/SCAN` and `inner/SCAN`.
    png : path or URL, optional
        A folder that gets them as PNG files, under the same names.
    where : str, optional
        An SQL condition that chooses the volumes. Their prints are dropped again at a later run,
        should they no longer meet it.
    restore : bool
        Bring back prints that were removed from `print_store`.
    **options

    Examples
    --------
    >>> np.save("finger.npy", fsdist.simulate_volume(seed=1)[0])
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.extract("store", "prints").counts["extracted"]
    1
    """
    with Run(**options) as run:
        volumes = Store.open(store, "oct")
        target = None if print_store is None else Store.open_or_plan(print_store, "prints")
        if png is not None:
            filesystem(png)  # refuses a URL that it cannot serve, before any work is done
        summary = extract_volumes(run, volumes, where=where)
        rows = run.contents(volumes).finished(EXTRACT.name, settings_of(EXTRACT))
        if run.dry_run:
            return summary

        found = rows.reindex(columns=["gland_count", "repaired"])
        bare = found["gland_count"].isna()
        summary.counts = {"extracted": int((~bare).sum()), "repaired": int(found["repaired"].sum())}
        if bare.any():
            summary.lists["No skin, so no prints"] = rows.index[bare].tolist()
        chosen = rows[~bare & ~rows.index.isin(run.contents(volumes).damaged)]
        if (wanted := run.selected(volumes, where)) is not None:
            chosen = chosen[chosen.index.isin(wanted)]
        later = []
        if target is not None:
            bare_ones = rows.index[bare]
            later.append(deliver_prints(run, volumes, chosen, bare_ones, where, target, restore))
        if png is not None:
            later.append(save_pngs(run, volumes, chosen, where, png))
        for step in later:
            summary.failed |= step.failed
            summary.lists |= step.lists
        return summary


def extract_volumes(
    run: Run, store: Store, scans: pd.Index | None = None, where: str | None = None
) -> Summary:
    """Extract as one step of a run. `where` may use the verdict, so all are screened first."""
    screened = screen_volumes(run.with_options(force=False), store, scans)
    if (wanted := run.selected(store, where)) is not None:
        scans = wanted if scans is None else scans.intersection(wanted)
    summary = measure_scans(run, store, EXTRACT, scans, needs=False)
    if scans is not None:
        screened.failed = {scan: why for scan, why in screened.failed.items() if scan in scans}
    summary.add_needed(screened)
    return summary


def sweat_glands(store: Location) -> pd.DataFrame:
    """Return a row for each sweat gland that `extract` found.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes.

    Returns
    -------
    DataFrame
        With the columns `scan`, and `y` and `x` in voxels.

    Examples
    --------
    >>> np.save("finger.npy", fsdist.simulate_volume(seed=1)[0])
    >>> _ = fsdist.ingest_oct("finger.npy", "store"), fsdist.extract("store")
    >>> list(fsdist.sweat_glands("store").columns)
    ['scan', 'y', 'x']
    """
    opened = Store.open(store, "oct")
    rows = Contents(opened).finished(EXTRACT.name)
    glands = [
        (scan, y, x)
        for scan, arrays in read_arrays(opened, rows)
        for y, x in zip(arrays["gland_y"].tolist(), arrays["gland_x"].tolist(), strict=True)
    ]
    table = pd.DataFrame(glands, columns=["scan", "y", "x"])
    return table.sort_values("scan", kind="stable", ignore_index=True)
