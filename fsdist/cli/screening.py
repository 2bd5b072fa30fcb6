"""Commands that measure each scan of a store."""

import os
import sys
from typing import Annotated, Any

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
    method: Annotated[str, typer.Option(help="paper, texture or deep.")] = "paper",
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Give each print the nine features of Silva et al., or those of a detector."""
    conclude(fsdist.features(store, method=method, where=where, **run), as_json, list_all)


@app.command()
@runs_jobs
def apply(
    store: StoreArgument,
    measure: Annotated[
        str,
        typer.Argument(
            metavar="MODULE:NAME", help="A function or a Measure, or the name of a registered one."
        ),
    ],
    name: Annotated[str | None, typer.Option(help="What to call its results.")] = None,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Run your own function on each scan, and keep its results."""
    sys.path.append(os.getcwd())  # last, so that no file here hides a library
    conclude(fsdist.apply(store, measure, name=name, where=where, **run), as_json, list_all)
