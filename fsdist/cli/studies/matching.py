"""The command that asks whether quality predicts a matcher's errors."""

from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.output import print_json, print_table, say
from fsdist.cli.summaries import print_names

app = typer.Typer()

_Scores = Annotated[
    str | None,
    typer.Argument(
        metavar="[SCORES]",
        help="Your matcher's probe, reference, score and maybe mated. By default, those of match.",
    ),
]
_Quality = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Judge only this column. It may be given several times."),
]
_Lower = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Judge this too, with its low end best.")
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
@runs_jobs
def matching(
    store: StoreArgument,
    scores: _Scores = None,
    quality: _Quality = None,
    lower_is_better: _Lower = None,
    where: WhereOption = None,
    threshold: _Threshold = None,
    distance: _Distance = False,
    plot: _Plot = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """A matcher's error against the share of scans that each quality score discards."""
    study = fsdist.study_matching(
        store,
        scores,
        quality=quality or (),
        lower_is_better=lower_is_better or (),
        threshold=threshold,
        distance=distance,
        where=where,
        plot=plot,
        **run,
    )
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
    failed = [f"{scan}: {why}" for scan, why in study.failed.items()]
    print_names("Failed, so their pairs are left out", failed, list_all)
