"""Commands that tell live fingers from spoofs."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.output import print_json, print_table, remark, say
from fsdist.cli.summaries import conclude, print_summary

if TYPE_CHECKING:
    from fsdist.jobs.training import Training
    from fsdist.liveness.intervals import Rate
    from fsdist.liveness.rates import Rates

app = typer.Typer()

ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A file or an s3:// URL.")]

_RATES = {
    "accuracy": "accuracy",
    "ferrlive": "ferrlive",
    "ferrfake": "ferrfake",
    "apcer": "APCER, worst",
    "bpcer": "BPCER",
    "bpcer20": "BPCER20",
    "eer": "equal error rate",
    "no_answer": "no answer",
}


@app.command()
@runs_jobs
def train(
    store: StoreArgument,
    model: ModelArgument,
    where: WhereOption = None,
    method: Annotated[
        Literal["texture", "deep", "paper", "signs"] | None,
        typer.Option(help="By default texture for prints, and signs for OCT volumes."),
    ] = None,
    classifier: Annotated[
        Literal["svm", "mlp", "knn", "opf"] | None,
        typer.Option(help="For paper and signs. By default svm."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FOLDER", help="For deep: a ResNet on the Hugging Face hub or on disk."
        ),
    ] = None,
    pool_sensors: Annotated[
        bool, typer.Option("--pool-sensors", help="Train on several sensors or resolutions.")
    ] = False,
    include_test: Annotated[
        bool, typer.Option("--include-test", help="Train on the test split too.")
    ] = False,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Train a spoof detector on labelled scans, and validate it on held-out fingers."""
    training = fsdist.train(
        store,
        model,
        where=where,
        method=method,
        classifier=classifier,
        network=network,
        pool_sensors=pool_sensors,
        include_test=include_test,
        **run,
    )
    if as_json:
        print_json(
            {"summary": training.summary, "model": training.card and training.card.model_dump()}
        )
    else:
        print_summary(training.summary, list_all)
        _print_model(training, model)
    if training.summary.failed and not training.summary.dry_run:
        raise typer.Exit(1)


@app.command()
@runs_jobs
def detect(
    store: StoreArgument,
    model: ModelArgument,
    where: WhereOption = None,
    any_sensor: Annotated[
        bool, typer.Option("--any-sensor", help="Also judge sensors that the model has not seen.")
    ] = False,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Give each scan a liveness and a prediction."""
    conclude(
        fsdist.detect(store, model, where=where, any_sensor=any_sensor, **run), as_json, list_all
    )


@app.command()
def evaluate(
    store: StoreArgument,
    where: WhereOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give the rates for each value.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the predictions with the labels, leaving out what the model was trained on."""
    evaluation = fsdist.evaluate(store, where=where, by=by)
    if as_json:
        print_json(evaluation)
        return
    say(f"evaluate: {evaluation.scans:,} scans. Rates are in %, with 95% confidence intervals.")
    for cause, count in evaluation.left_out.items():
        say(f"Left out: {count:,} {cause}.")
    say()
    _print_rates(evaluation.rates, evaluation.touches)
    if evaluation.by:
        say()
        shown = {name: title for name, title in _RATES.items() if name != "bpcer"}
        print_table(
            [by, "scans", *shown.values()],
            (
                [value, rates.no_answer.n, *(_percent(getattr(rates, name)) for name in shown)]
                for value, rates in evaluation.by.items()
            ),
        )
    for note in evaluation.notes:
        remark(note)


def _print_model(training: "Training", model: str) -> None:
    if training.card and training.validated:
        card, data = training.card, training.card.training
        say(
            f"Wrote {model}: {card.features.method} with the {card.classifier} classifier, "
            f"from {data.live:,} live and {data.spoof:,} spoof scans."
        )
        say(f"On held-out folds grouped by {data.grouped_by}, in % with 95% confidence intervals:")
        say()
        _print_rates(training.validated, training.validated_touches)


def _print_rates(scans: "Rates", touches: "Rates | None") -> None:
    def titled(rates: "Rates") -> dict[str, "Rate"]:
        lines: dict[str, Rate] = {}
        for name, title in _RATES.items():
            if name == "apcer":
                lines |= {f"APCER of {m}": rate for m, rate in rates.apcer_by_material.items()}
            lines[title] = getattr(rates, name)
        return lines

    columns = {"scans": titled(scans)} | ({"touches": titled(touches)} if touches else {})
    rows = []
    for title in columns["scans"]:
        rates = [column.get(title) for column in columns.values()]
        rows.append([title, *(c for r in rates for c in ((_percent(r), r.n) if r else ("", "")))])
    print_table(["", *(cell for name in columns for cell in (name, "of"))], rows)


def _percent(rate: "Rate") -> str:
    return (
        f"{100 * rate.value:5.1f} ({100 * rate.low:.1f} to {100 * rate.high:.1f})" if rate.n else ""
    )
