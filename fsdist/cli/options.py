"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from fsdist.cli.progress import progress_bars
from fsdist.runtime.cluster.local.launcher import start_early

StoreArgument = Annotated[str, typer.Argument(metavar="STORE", help="A folder or an s3:// URL.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
ListOption = Annotated[bool, typer.Option("--list", help="List every name, not the first few.")]
WhereOption = Annotated[
    str | None, typer.Option(metavar="SQL", help="Take only the scans that meet this condition.")
]
ScannerOption = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="oct-finger, zjut-eifd, or a profile in TOML."),
]


def _running(flag: str, explanation: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=explanation, metavar=metavar, rich_help_panel="Running")


_RUN_OPTIONS = {
    "workers": Annotated[
        int | None, _running("--workers", "Local workers. By default, one a core.", "N")
    ],
    "scheduler": Annotated[
        str | None, _running("--scheduler", "Use this running dask scheduler.", "ADDRESS")
    ],
    "config": Annotated[str | None, _running("--config", "A cluster, described in TOML.", "FILE")],
    "limit": Annotated[int | None, _running("--limit", "A trial run on this many scans.", "N")],
    "force": Annotated[bool, _running("--force", "Redo what is already done.")],
    "dry_run": Annotated[bool, _running("--dry-run", "Only say what the run would need.")],
}


def runs_jobs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of a run and a progress bar. It gets them as its `run`."""

    @wraps(command)
    def with_run(**arguments: Any) -> None:
        run = {name: arguments.pop(name) for name in _RUN_OPTIONS}
        if not (run["scheduler"] or run["config"] or run["dry_run"]):
            start_early()
        with progress_bars() as progress:
            command(**arguments, run={**run, "progress": progress})

    own = inspect.signature(command).parameters
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if name in ("force", "dry_run") else None,
            annotation=annotation,
        )
        for name, annotation in _RUN_OPTIONS.items()
    ]
    parameters = [*(parameter for name, parameter in own.items() if name != "run"), *shared]
    with_run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_run
