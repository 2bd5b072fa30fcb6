"""The `fsdist` command: arguments, progress and messages. Nothing heavy loads for `--help`."""

import gc
import os
import sys

import typer

from fsdist.cli import (
    calibration,
    extraction,
    ingest,
    inspection,
    liveness,
    matching,
    questions,
    reports,
    screening,
    serving,
    simulation,
    stores,
)
from fsdist.cli.output import complain
from fsdist.cli.studies import matching as matching_study
from fsdist.cli.studies import prints as print_study
from fsdist.cli.studies import volumes as oct_study
from fsdist.kernel_cache import announce_compiling

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # at Python's default, collecting slows every import

app = typer.Typer(
    help="Screen OCT fingerprint scans, and tell live fingers from spoofs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
study = typer.Typer(help="Rerun the papers' experiments on a store.", no_args_is_help=True)

app.add_typer(simulation.app)
app.add_typer(inspection.app)
app.add_typer(ingest.app, name="ingest")
app.add_typer(screening.app)
app.add_typer(calibration.app)
app.add_typer(extraction.app)
app.add_typer(liveness.app)
app.add_typer(matching.app)
app.add_typer(stores.app)
app.add_typer(questions.app)
app.add_typer(reports.app)
app.add_typer(serving.app)
study.add_typer(oct_study.app)
study.add_typer(print_study.app)
study.add_typer(matching_study.app)
app.add_typer(study, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        from fsdist import __version__

        print(f"fsdist {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    """Exit with 0 if all was done, 1 if some scans failed, and 2 if the command could not run."""
    announce_compiling()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="fsdist")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("FSDIST_DEBUG"):
            raise
        complain(error)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would search all of the libraries for garbage as it exits
