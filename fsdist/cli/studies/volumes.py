"""The commands that rerun the OCT paper's experiments."""

from typing import TYPE_CHECKING, Annotated

import typer

import fsdist
from fsdist.cli.calibration import LabelsOption, MarksOption
from fsdist.cli.options import JsonOption, StoreArgument, WhereOption
from fsdist.cli.output import print_json, print_table, remark, say

if TYPE_CHECKING:
    from fsdist.analysis.studies.volumes import Study

app = typer.Typer()


@app.command()
def shaking(
    store: StoreArgument,
    count: Annotated[int, typer.Option(help="How many accepted scans to shake.")] = 50,
    seed: Annotated[int, typer.Option(help="Picks the scans and the shaking.")] = 0,
    where: WhereOption = None,
    as_json: JsonOption = False,
) -> None:
    """The OCT paper's added shaking against qs1."""
    _print(fsdist.study_shaking(store, count=count, where=where, seed=seed), as_json)


@app.command()
def d_outer(store: StoreArgument, where: WhereOption = None, as_json: JsonOption = False) -> None:
    """The distribution of d_outer over the accepted OCT scans."""
    _print(fsdist.study_d_outer(store, where=where), as_json)


@app.command()
def detection(
    store: StoreArgument,
    labels: LabelsOption = None,
    marks: MarksOption = None,
    where: WhereOption = None,
    as_json: JsonOption = False,
) -> None:
    """How well each OCT score finds the scans labelled bad. --json gives the whole curves."""
    study = fsdist.study_detection(store, labels=labels, marks=marks, where=where)
    _print(study, as_json, with_table=False)


def _print(study: "Study", as_json: bool, with_table: bool = True) -> None:
    if as_json:
        print_json(study)
    else:
        if with_table:
            print_table(list(study.table), study.table.itertuples(index=False))
            say()
        print_table(list(study.summary), study.summary.itertuples(index=False))
    for note in study.notes:
        remark(note)
