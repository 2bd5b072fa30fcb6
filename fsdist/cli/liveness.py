"""Commands that tell live fingers from spoofs."""

import math
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import fsdist
from fsdist.cli.options import JsonOption, ListOption, StoreArgument, WhereOption, runs_jobs
from fsdist.cli.output import print_json, print_table, remark, say
from fsdist.cli.summaries import conclude, print_summary
from fsdist.errors import FsdistError

if TYPE_CHECKING:
    from fsdist.analysis.evaluation import Comparison
    from fsdist.jobs.liveness.training import Training
    from fsdist.liveness.intervals import Rate
    from fsdist.liveness.rates import Rates

app = typer.Typer()

ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A file or an s3:// URL.")]

_BRIEF_RATES = {
    "accuracy": "accuracy",
    "ace": "ACE",
    "ferrlive": "ferrlive",
    "ferrfake": "ferrfake",
    "apcer": "APCER, worst",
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
    bpcer: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of live scans that may be called spoofs."),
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
        bpcer=bpcer,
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
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Keep the results apart, as liveness_NAME."),
    ] = None,
    any_sensor: Annotated[
        bool,
        typer.Option("--any-sensor", help="Also judge other sensors, at the model's resolution."),
    ] = False,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Give each scan a liveness and a prediction, or the cause for declining it."""
    summary = fsdist.detect(store, model, where=where, name=name, any_sensor=any_sensor, **run)
    conclude(summary, as_json, list_all)


@app.command()
def evaluate(
    store: StoreArgument,
    where: WhereOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give the rates for each value.")
    ] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column to rate, in which higher is live; -COLUMN if lower is. Repeat it to "
            "compare several. By default, those of every `detect`.",
        ),
    ] = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Where a score starts to say live."),
    ] = None,
    bpcer: Annotated[
        float, typer.Option(metavar="SHARE", help="The BPCER at which APCER is given.")
    ] = 0.01,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw DET curves, as .pdf, .svg or .png.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare predictions or scores with the labels, leaving out what a model was trained on."""
    evaluation = fsdist.evaluate(
        store,
        where=where,
        by=by,
        score=score,
        threshold=dict(map(_threshold, threshold or ())),
        bpcer=bpcer,
        plot=plot,
    )
    if as_json:
        print_json(evaluation)
        return
    say(f"evaluate: {evaluation.scans:,} scans. Rates are in %, with 95% confidence intervals.")
    for cause, count in evaluation.left_out.items():
        say(f"Left out: {count:,} {cause}.")
    for column, models in evaluation.models.items():
        if models:
            say(f"{column}: by {', '.join(models)}.")
    say()
    _print_rates(
        evaluation.scores | ({"touches": evaluation.touches} if evaluation.touches else {})
    )
    if evaluation.comparisons:
        say()
        _print_comparisons(evaluation.comparisons)
    if by is not None:
        say()
        _print_by(by, evaluation.scores_by)
    if plot:
        say(f"Wrote {plot}.")
    for note in evaluation.notes:
        remark(note)


def _threshold(text: str) -> tuple[str, float]:
    column, _, value = text.rpartition("=")
    with suppress(ValueError):
        if column and math.isfinite(float(value)):
            return column, float(value)
    raise FsdistError(f"--threshold takes COLUMN=VALUE, such as mine=0.5, not {text}.")


def _print_model(training: "Training", model: str) -> None:
    if training.card and training.validated:
        card, data = training.card, training.card.training
        say(
            f"Wrote {model}: {card.features.method} with the {card.classifier} classifier, "
            f"from {data.live:,} live and {data.spoof:,} spoof scans."
        )
        say(f"On held-out folds grouped by {data.grouped_by}, in % with 95% confidence intervals:")
        say()
        touches = training.validated_touches
        _print_rates({"scans": training.validated} | ({"touches": touches} if touches else {}))


def _print_rates(columns: "dict[str, Rates]") -> None:
    titled = [rates.titled(name_worst=len(columns) == 1) for rates in columns.values()]
    rows = []
    for title in dict.fromkeys(chain(*sorted(titled, key=len, reverse=True))):
        rates = [column.get(title) for column in titled]
        rows.append([title, *(c for r in rates for c in ((_percent(r), r.n) if r else ("", "")))])
    print_table(["", *(cell for name in columns for cell in (name, "of"))], rows)


def _print_comparisons(comparisons: "list[Comparison]") -> None:
    say("Paired tests of the first's error less the second's. No answer counts as an error.")
    print_table(
        ["first", "second", "error", "difference", "p", "scans", "groups"],
        (
            [
                *(each.first, each.second, each.measure.upper()),
                f"{100 * each.difference:+.1f} ({100 * each.low:+.1f} to {100 * each.high:+.1f})",
                *(f"{each.p:.2g}", each.scans, each.groups),
            ]
            for each in comparisons
        ),
    )


def _print_by(by: str, scores: "dict[str, dict[str, Rates]]") -> None:
    several = len(scores) > 1
    print_table(
        [by, *["score"][:several], "scans", *_BRIEF_RATES.values()],
        (
            [value, *[score][:several], rates.no_answer.n]
            + [_percent(getattr(rates, name)) for name in _BRIEF_RATES]
            for score, parts in scores.items()
            for value, rates in parts.items()
        ),
    )


def _percent(rate: "Rate") -> str:
    return (
        f"{100 * rate.value:5.1f} ({100 * rate.low:.1f} to {100 * rate.high:.1f})" if rate.n else ""
    )
