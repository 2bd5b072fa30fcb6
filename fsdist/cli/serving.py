"""The command that starts a cluster's scheduler or workers."""

import typer

app = typer.Typer()
