"""Commands that measure each scan of a store."""

from typing import Any

import typer

import fsdist
from fsdist.cli.options import (
    JsonOption,
    ListOption,
    ScannerOption,
    StoreArgument,
    WhereOption,
    runs_jobs,
)
from fsdist.cli.summaries import conclude

app = typer.Typer()


@app.command()
@runs_jobs
def screen(
    store: StoreArgument,
    scanner: ScannerOption = None,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Give each OCT volume its layers, scores and a verdict."""
    conclude(fsdist.screen(store, scanner=scanner, where=where, **run), as_json, list_all)


@app.command()
@runs_jobs
def features(
    store: StoreArgument,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Give each print the spoof paper's nine features."""
    conclude(fsdist.features(store, where=where, **run), as_json, list_all)
