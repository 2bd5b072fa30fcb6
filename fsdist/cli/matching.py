"""Commands that compare prints with each other."""

from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.summaries import conclude

app = typer.Typer()

_Scores = Annotated[str, typer.Argument(metavar="SCORES", help="The .csv or .parquet to write.")]
_All = Annotated[
    bool, typer.Option("--all", help="Every pair, not the mated ones and a sample of the others.")
]
_Against = Annotated[
    str | None, typer.Option(metavar="STORE", help="Take the references from this other store.")
]
_Corrections = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Write the proposed names here, not in the store."),
]


@app.command()
@runs_jobs
def match(
    store: StoreArgument,
    scores: _Scores,
    every: _All = False,
    against: _Against = None,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Score pairs of scans with the built-in matcher."""
    summary = fsdist.match(store, scores, all=every, against=against, where=where, **run)
    conclude(summary, as_json, list_all)


@app.command()
@runs_jobs
def audit(
    store: StoreArgument,
    where: WhereOption = None,
    corrections: _Corrections = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Find copies, wrong names, and fingers under two names."""
    conclude(fsdist.audit(store, where=where, corrections=corrections, **run), as_json, list_all)
