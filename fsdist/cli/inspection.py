"""Looking at a new scanner's files."""

import shlex
from typing import Annotated

import typer

import fsdist
from fsdist.cli.options import JsonOption, ScannerOption
from fsdist.cli.output import print_json, remark, say

app = typer.Typer()


@app.command()
def inspect(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="What `ingest oct` takes, or one B-scan.")
    ],
    scanner: ScannerOption = None,
    profile: Annotated[
        str | None, typer.Option(metavar="OUT.toml", help="Write the drafted profile here.")
    ] = None,
    picture: Annotated[
        str | None, typer.Option(metavar="OUT.png", help="Draw the layers that it gives here.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Look at a few scans of a new scanner, and draft or correct its profile."""
    found = fsdist.inspect(source, scanner=scanner, profile=profile, picture=picture)
    if as_json:
        print_json(vars(found) | {"scanner": found.scanner.model_dump(mode="json")})
        return
    facts = {"looked at": ", ".join(found.scans), **found.facts}
    for name, fact in facts.items():
        say(f"{name:{max(map(len, facts))}}  {fact}")
    lists = {"Corrected": found.corrections, "Unsure": found.doubts, "Notes": found.notes}
    for heading, lines in (*lists.items(), ("Profile", found.toml.splitlines())):
        if lines:
            say()
            say(f"{heading}:")
        for line in lines:
            say(f"  {line}".rstrip())
    if profile:
        words = ["fsdist", "ingest", "oct", source, "STORE", "--scanner", profile]
        remark(f"To use it: {shlex.join(words)}")
    else:
        remark("To keep it and see its layers, add --profile scanner.toml --picture layers.png")
