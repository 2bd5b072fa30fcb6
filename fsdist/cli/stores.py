"""Commands that look after a store."""

from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.output import print_json, print_table, say
from fsdist.cli.summaries import conclude, print_names

app = typer.Typer()


@app.command()
def status(store: StoreArgument, list_all: ListOption = False, as_json: JsonOption = False) -> None:
    """Say what is done, pending and failed."""
    from rich.filesize import decimal

    state = fsdist.status(store)
    if as_json:
        print_json(state)
        return
    kind = "OCT volumes" if state.kind == "oct" else "prints"
    say(
        f"{state.scans:,} {kind} ({decimal(state.bytes)}): {state.ok:,} ok, "
        f"{state.pending:,} pending, {state.failed:,} failed."
    )
    say()
    counts = ("done", "pending", "failed")
    print_table(("step", *counts), [(s, *(n[c] for c in counts)) for s, n in state.steps.items()])
    say()
    print_names("Failed", [f"{scan}: {why}" for scan, why in state.reasons.items()], list_all)
    for step in state.outdated:
        say(f"A newer method exists for {step}. Run `fsdist {step}` to renew these results.")
    details = ("ended", "step", "outcome", "scans", "seconds")
    say("Last runs:")
    print_table(details, [[run.get(name) for name in details] for run in state.runs])


@app.command()
@runs_jobs
def verify(
    store: StoreArgument,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Check every checksum. A new ingest mends the scans that are damaged."""
    conclude(fsdist.verify(store, where=where, **run), as_json, list_all)


@app.command()
def annotate(
    store: StoreArgument,
    metadata: Annotated[
        str, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx or Parquet table of scans.")
    ],
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add a table of metadata to the scans of a store."""
    conclude(fsdist.annotate(store, metadata, where=where), as_json, list_all)


@app.command()
def remove(
    store: StoreArgument,
    scans: Annotated[list[str] | None, typer.Argument(metavar="SCAN")] = None,
    where: WhereOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the scans.")] = False,
    list_all: ListOption = False,
    as_json: JsonOption = False,
) -> None:
    """Erase scans with all that was derived from them."""
    conclude(fsdist.remove(store, scans or (), where=where, dry_run=dry_run), as_json, list_all)


@app.command()
@runs_jobs
def copy(
    store: StoreArgument,
    new_store: Annotated[str, typer.Argument(metavar="NEW_STORE", help="A folder or s3:// URL.")],
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Copy scans, with their metadata and results, into a full store of their own."""
    conclude(fsdist.copy(store, new_store, where=where, **run), as_json, list_all)
