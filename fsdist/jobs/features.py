"""The job that gives each print the spoof paper's nine features."""

from typing import Unpack

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.prints.measures import FEATURES
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store


@takes_run_options
def features(
    store: Location,
    *,
    method: str = "paper",
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Compute features for each print that lacks them. `open_features` then gives them.

    Parameters
    ----------
    store : path or URL
        A store of prints.
    method : {"paper", "texture", "deep"}
        The nine columns of Silva, Marana and Paulino, or the vectors of a spoof detector.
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
        scans = run.selected(opened, where)
        if method == "paper":
            return measure_scans(run, opened, FEATURES, scans)
        if method not in ("texture", "deep"):
            raise FsdistError(f"There is no method {method}. Choose from: paper, texture, deep.")
        from fsdist.jobs.liveness.descriptors import compute_features  # with scikit-learn

        return compute_features(run, opened, "deep" if method == "deep" else "texture", scans)
