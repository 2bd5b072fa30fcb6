"""The command that reruns the spoof paper's experiments."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.output import print_json, print_table, remark, say
from fsdist.cli.summaries import conclude, print_names

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

_RATES = ("accuracy", "ferrlive", "ferrfake")

_Studies = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="STUDY",
        help="features, resolution, pressure, time, first-frame, classifiers, materials or "
        "touches. By default, all that the metadata allows.",
    ),
]
_Protocol = Annotated[
    str,
    typer.Option(
        metavar="grouped|paper",
        help="Folds that keep a subject's prints together, or the paper's random halves.",
    ),
]


@app.command()
@runs_jobs
def prints(
    store: StoreArgument,
    studies: _Studies = None,
    protocol: _Protocol = "grouped",
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """The spoof paper's experiments: features, resolution, pressure, time, classifiers and more."""
    results = fsdist.study_prints(store, studies, protocol=protocol, where=where, **run)
    assert results.summary
    if results.summary.dry_run:
        conclude(results.summary, as_json, list_all)
        return
    if as_json:
        print_json(results)
    else:
        for study, rows in results.table.groupby("study", sort=False):
            _print_study(str(study), rows)
        failures = [f"{scan}: {why}" for scan, why in results.summary.failed.items()]
        print_names("Failed", failures, list_all)
    for study, reason in results.skipped.items():
        remark(f"Skipped {study}: {reason}")
    for note in results.notes:
        remark(note)
    if results.table.empty or not set(studies or ()) <= set(results.table["study"]):
        raise typer.Exit(2)
    if results.summary.failed:
        raise typer.Exit(1)


def _print_study(study: str, rows: "pd.DataFrame") -> None:
    folds = "grouped folds" if rows["protocol"].iloc[0] == "grouped" else "the paper's random split"
    data = "simulated prints, " if rows["simulated"].any() else ""
    say(f"{study} ({data}{folds}; % with 95% intervals)")
    labels = ["sensor"] * bool(rows["sensor"].any()) + ["ppi", "condition", "n"]
    print_table(
        [*labels, *_RATES],
        (
            [*(row[label] for label in labels), *(_percent(row, rate) for rate in _RATES)]
            for _, row in rows.iterrows()
        ),
    )
    say()


def _percent(row: "pd.Series", rate: str) -> str:
    value, low, high = (100 * row[rate + bound] for bound in ("", "_low", "_high"))
    return "" if math.isnan(value) else f"{value:.1f} ({low:.1f} to {high:.1f})"
