"""The command that sets thresholds from the user's own labels."""

from typing import TYPE_CHECKING, Annotated

import typer

import fsdist
from fsdist.cli.options import JsonOption, StoreArgument, WhereOption
from fsdist.cli.output import print_json, print_table, remark, say

if TYPE_CHECKING:
    from fsdist.liveness.intervals import Rate

app = typer.Typer()

LabelsOption = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column of good and bad. By default, mark or truth."),
]
MarksOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Take that column from this table, not from the store."),
]


@app.command()
def calibrate(
    store: StoreArgument,
    profile: Annotated[str, typer.Argument(metavar="PROFILE", help="The TOML file to write.")],
    labels: LabelsOption = None,
    marks: MarksOption = None,
    false_rejection: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of good scans that may be rejected.")
    ] = 0.015,
    where: WhereOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a scanner profile whose thresholds fit your own good and bad labels."""
    found = fsdist.calibrate(
        store, profile, labels=labels, marks=marks, false_rejection=false_rejection, where=where
    )
    if as_json:
        print_json(found)
    else:
        print_table(
            ["threshold", "before", "now"],
            ([name, found.earlier_thresholds[name], now] for name, now in found.thresholds.items()),
        )
        say()
        names = ("good rejected", "bad accepted")
        print_table(
            ["% (95% interval)", "scans", "before", "now, cross-validated"],
            (
                [name, now.n, _percent(before), _percent(now)]
                for name, before, now in zip(names, found.earlier_errors, found.errors, strict=True)
            ),
        )
    for note in found.notes:
        remark(note)
    remark(f"To apply it: fsdist screen {store} --scanner {profile}")


def _percent(rate: "Rate") -> str:
    return f"{100 * rate.value:.1f} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"
