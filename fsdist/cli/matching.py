"""Commands that compare prints with each other."""

import typer

app = typer.Typer()
