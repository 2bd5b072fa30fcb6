"""The job that gives each print the spoof paper's nine features."""

from typing import Unpack

from fsdist.locations import Location
from fsdist.prints.measures import FEATURES
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store


@takes_run_options
def features(
    store: Location, *, where: str | None = None, **options: Unpack[RunOptions]
) -> Summary:
    """Compute the nine features of Silva, Marana and Paulino for each print that lacks them.

    Parameters
    ----------
    store : path or URL
        A store of prints.
    where : str, optional
        An SQL condition that chooses the prints.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", ppi=500)
    >>> fsdist.features("store", limit=2).scans
    2
    """
    with Run(**options) as run:
        opened = Store.open(store, "prints")
        return measure_scans(run, opened, FEATURES, run.selected(opened, where))
