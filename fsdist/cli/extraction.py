"""The command that turns OCT volumes into prints."""

from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.summaries import conclude

app = typer.Typer()

_PrintStore = Annotated[
    str | None,
    typer.Argument(
        metavar="PRINT_STORE", help="Where the prints go, as outer/SCAN and inner/SCAN."
    ),
]
_Png = Annotated[
    str | None, typer.Option(metavar="DIR", help="Also save the prints as PNG files for a matcher.")
]
_Restore = Annotated[
    bool, typer.Option("--restore", help="Bring back prints that were removed from PRINT_STORE.")
]


@app.command()
@runs_jobs
def extract(
    store: StoreArgument,
    print_store: _PrintStore = None,
    png: _Png = None,
    where: WhereOption = None,
    restore: _Restore = False,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Turn OCT volumes into prints, and find their sweat glands and the signs of a fake."""
    summary = fsdist.extract(store, print_store, png=png, where=where, restore=restore, **run)
    conclude(summary, as_json, list_all)
