"""The command that asks whether quality predicts a matcher's errors."""

from typing import Annotated

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument
from fsdist.cli.output import print_json, print_table, say
from fsdist.cli.summaries import print_names

app = typer.Typer()

_Scores = Annotated[
    str,
    typer.Argument(
        metavar="SCORES", help="A table with the columns probe, reference, score and maybe mated."
    ),
]
_Threshold = Annotated[
    float | None,
    typer.Option(help="The matcher's threshold. By default, that for 0.1% false matches."),
]
_Distance = Annotated[bool, typer.Option("--distance", help="Lower scores are better matches.")]
_Plot = Annotated[
    str | None, typer.Option(metavar="FILE", help="Draw the curves in a .png, .svg or .pdf file.")
]


@app.command()
def matching(
    store: StoreArgument,
    scores: _Scores,
    threshold: _Threshold = None,
    distance: _Distance = False,
    plot: _Plot = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
) -> None:
    """Your matcher's error against the share of scans that each quality score discards."""
    study = fsdist.study_matching(store, scores, threshold=threshold, distance=distance, plot=plot)
    if as_json:
        print_json(study)
        return
    line = f"At a threshold of {study.threshold:g}, {study.false_non_match_rate:.1%} of "
    line += f"{study.mated_pairs:,} mated pairs fail"
    if study.non_mated_pairs:
        line += f", and {study.false_match_rate:.2%} of {study.non_mated_pairs:,} others match"
    say(f"{line}.")
    say("Mated pairs that fail once the worst scans are discarded (an area of 1 is no use):")
    errors = study.summary.filter(like="error_at_")
    print_table(
        ["score", *(f"{name.removeprefix('error_at_')} discarded" for name in errors), "area"],
        zip(
            study.summary["score"],
            *(column.map("{:.1%}".format) for _, column in errors.items()),
            study.summary["area"],
            strict=True,
        ),
    )
    print_names("Not in the store, so their pairs are left out", study.unknown_scans, list_all)
