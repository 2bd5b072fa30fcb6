"""Looking at a new scanner's files."""

import typer

app = typer.Typer()
