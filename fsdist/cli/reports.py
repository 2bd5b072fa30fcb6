"""Commands that make something to look at."""

from typing import Annotated

import typer

import fsdist
from fsdist.cli.options import JsonOption, StoreArgument, WhereOption
from fsdist.cli.output import print_json, remark, say
from fsdist.errors import FsdistError

app = typer.Typer()


@app.command()
def report(
    store: StoreArgument,
    file: Annotated[str, typer.Argument(metavar="FILE.html", help="A path or an s3:// URL.")],
    where: WhereOption = None,
    no_pictures: Annotated[
        bool, typer.Option("--no-pictures", help="Show no fingerprint, for a report to share.")
    ] = False,
    pictures: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Picture this many scans, not 100.")
    ] = None,
    studies: Annotated[
        bool | None,
        typer.Option(help="Run the studies on labelled prints, which takes a while."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A name in place of the store's.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Report on the predictions of `detect --name`."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML file on a store's results, which works offline."""
    from rich.filesize import decimal

    if no_pictures and pictures:
        raise FsdistError("Give --pictures or --no-pictures, not both.")
    wanted = not no_pictures if pictures is None else pictures
    made = fsdist.report(
        store, file, where=where, pictures=wanted, studies=studies, title=title, name=name
    )
    if as_json:
        print_json(made)
        return
    say(f"{made.headline}.")
    drawn = f"pictures of {made.pictured:,} of {made.scans:,}" if made.pictured else "no pictures"
    say(f"Wrote {made.file} ({decimal(made.bytes)}, {drawn}).")
    for note in made.notes:
        remark(note)


@app.command()
def show(
    store: StoreArgument,
    scan: Annotated[str, typer.Argument(metavar="SCAN", help="Its name, or the end of it.")],
    file: Annotated[
        str | None, typer.Argument(metavar="FILE.png", help="By default, named after the scan.")
    ] = None,
) -> None:
    """Draw one scan: a volume's layers, prints, clarity and motion, or a print's pores."""
    say(fsdist.show(store, scan, file))
