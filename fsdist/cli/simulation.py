"""Commands that make simulated data, and the demo that runs on it."""

import shlex
from itertools import count as counter
from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import runs_jobs
from fsdist.cli.output import remark, say
from fsdist.cli.progress import progress_bars
from fsdist.cli.summaries import print_summary

app = typer.Typer()
simulate = typer.Typer(
    help="Write simulated scans with a table of the truth.", no_args_is_help=True
)
app.add_typer(simulate, name="simulate")

Folder = Annotated[str, typer.Argument(metavar="DIR", help="A folder or an s3:// URL.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same scans.")]


@app.command()
@runs_jobs
def demo(folder: Folder = "fsdist-demo", *, run: Any) -> None:
    """Run the whole job on simulated data, and make its reports."""
    remark("Simulating scans. The first run also compiles fsdist's kernels, in about 30 s.")
    made = fsdist.demo(folder, on_step=print_summary, **run)
    oct_store, print_store = shlex.quote(made.oct_store), shlex.quote(made.print_store)
    say()
    say("All of this is simulated. Open the reports in a browser:")
    for report in made.reports:
        say(f"  {report}")
    say("Then try:")
    say(f'  fsdist query {oct_store} "SELECT scan, quality, defect, true_defect FROM scans"')
    say(f"  fsdist evaluate {print_store} --where \"split = 'test'\" --by pressure")
    say("  fsdist ingest oct YOUR_SCANS STORE --scanner PROFILE && fsdist screen STORE")


@simulate.command("oct")
def volumes(
    folder: Folder,
    count: Annotated[int, typer.Option(help="How many volumes.")] = 12,
    seed: Seed = 0,
    scanner: Annotated[str, typer.Option(metavar="NAME|FILE", help="The profile.")] = "oct-finger",
    shape: Annotated[tuple[int, int, int], typer.Option(metavar="Y X Z", help="In voxels.")] = (
        200,
        200,
        512,
    ),
    cover_glass: Annotated[bool, typer.Option("--cover-glass", help="Add a cover glass.")] = False,
    fakes: Annotated[float, typer.Option(help="The share of fake fingers, from 0 to 1.")] = 0,
    ridges: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE", help="Take the ridges from this print. Repeat it for more."),
    ] = None,
    ppi: Annotated[float, typer.Option(help="The resolution of those prints.")] = 500,
) -> None:
    """Write OCT volumes: mostly good ones, and some with each defect."""
    written = counter()
    with progress_bars() as progress:

        def on_scan() -> None:
            progress(("simulate", next(written), count, 0))

        on_scan()
        fsdist.write_volumes(
            folder,
            count,
            seed,
            scanner=scanner,
            cover_glass=cover_glass,
            shape=shape,
            fakes=fakes,
            ridges=ridges or (),
            ppi=ppi,
            on_scan=on_scan,
        )
    say(f"Wrote {count:,} simulated volumes and truth.csv to {folder}.")


@simulate.command()
def prints(
    folder: Folder,
    subjects: Annotated[int, typer.Option(help="The paper has 20.")] = 8,
    frames: Annotated[int, typer.Option(help="Frames a touch. The paper has 10.")] = 3,
    ppi: Annotated[
        list[int] | None, typer.Option(help="500 by default. Repeat it for several resolutions.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write live and spoof prints in the layout of the spoof paper's database."""
    with progress_bars() as progress:

        def on_subject(done: int, total: int) -> None:
            progress(("simulate", done, total, 0))

        on_subject(0, subjects)
        rows = fsdist.write_prints(
            folder, subjects, seed, frames, ppi or [500], progress=on_subject
        )
    say(f"Wrote {len(rows):,} simulated prints and truth.csv to {folder}.")
