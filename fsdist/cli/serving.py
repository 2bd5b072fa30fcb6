"""The command that starts a cluster's scheduler or workers."""

import typer

app = typer.Typer()


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def serve(context: typer.Context) -> None:
    """Start a scheduler or workers for a cluster of your own."""
    from fsdist.runtime.cluster.serve import serve

    # The options are dask's own, and so are their parsing and their help.
    serve.main(context.args, prog_name="fsdist serve")
