"""The whole job on simulated data."""

from collections.abc import Callable
from typing import NamedTuple, Unpack

from fsdist.errors import FsdistError
from fsdist.jobs.extraction.volumes import extract
from fsdist.jobs.features import features
from fsdist.jobs.ingest.prints import ingest_prints
from fsdist.jobs.ingest.volumes import ingest_oct
from fsdist.jobs.liveness.detection import detect
from fsdist.jobs.liveness.training import train
from fsdist.jobs.screening import screen
from fsdist.jobs.warming import compiling_kernels
from fsdist.locations import Location, absolute, filesystem, write_file
from fsdist.reports.report import report
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.simulate.oct.files import write_volumes
from fsdist.simulate.prints.files import write_prints

_MARKER = "README.txt"
_NOTE = b"Made by `fsdist demo`. All scans here are simulated, and the folder can be deleted.\n"


class Demo(NamedTuple):
    oct_store: str
    print_store: str
    reports: list[str]


@takes_run_options
def demo(
    folder: Location = "fsdist-demo",
    on_step: Callable[[Summary], None] = lambda summary: None,
    **options: Unpack[RunOptions],
) -> Demo:
    """Simulate volumes and prints, run every step on them, and report, all within one folder.

    Parameters
    ----------
    folder : path or URL
        A new folder, or that of an earlier demo.
    on_step : callable, optional
        Is given the `Summary` of each step as it ends.
    **options

    Returns
    -------
    Demo
        Where the two stores and their reports lie.

    Examples
    --------
    >>> fsdist.demo("trial")  # doctest: +SKIP
    """
    if options.get("dry_run") or options.get("limit"):
        raise FsdistError("The demo is a trial run itself, so it takes no --dry-run or --limit.")
    root = _own_folder(folder)
    made = Demo(f"{root}/oct", f"{root}/prints", [f"{root}/oct.html", f"{root}/prints.html"])
    volumes, prints = f"{root}/files/oct", f"{root}/files/prints"
    model = f"{root}/texture.model"
    with Run(**options) as whole:
        client = whole.connect()
        run = RunOptions(client=client, force=whole.force, progress=whole.progress)
        with compiling_kernels(client):
            write_volumes(volumes, count=18)
            write_prints(prints, subjects=8, frames=2, resolutions=[500])

        on_step(ingest_oct(volumes, made.oct_store, metadata=f"{volumes}/truth.csv", **run))
        on_step(screen(made.oct_store, **run))
        on_step(extract(made.oct_store, **run))

        on_step(ingest_prints(prints, made.print_store, metadata=f"{prints}/truth.csv", **run))
        on_step(features(made.print_store, **run))
        on_step(train(made.print_store, model, where="split = 'train'", **run).summary)
        on_step(detect(made.print_store, model, **run))
    for store, file in zip((made.oct_store, made.print_store), made.reports, strict=True):
        report(store, file, studies=True)
    return made


def _own_folder(folder: Location) -> str:
    """Make sure that the demo writes among nothing but its own earlier files."""
    fs, path = filesystem(folder)
    if fs.exists(path) and fs.ls(path):
        marker = f"{path}/{_MARKER}"
        if not fs.isfile(marker) or fs.cat_file(marker) != _NOTE:
            raise FsdistError(f"{folder} is not empty. Name a new folder for the demo.")
    write_file(f"{absolute(folder)}/{_MARKER}", _NOTE)
    return absolute(folder)
