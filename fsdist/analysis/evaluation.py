"""How well the predictions in a store match its labels."""

from dataclasses import dataclass, field

import pandas as pd
from natsort import natsorted

from fsdist.errors import FsdistError
from fsdist.liveness.folds import groups_of
from fsdist.liveness.rates import Rates, error_rates
from fsdist.liveness.touches import touches_of
from fsdist.liveness.training_set import LABELS, sensors_of
from fsdist.locations import Location
from fsdist.names import is_among
from fsdist.store.selection import select
from fsdist.store.table import read_table

MISSING = "(missing)"

_MOST_VALUES = 2000


@dataclass
class Evaluation:
    scans: int
    rates: Rates
    touches: Rates | None = None
    """The rates with one decision for each touch, if touches have several frames."""
    by: dict[str, Rates] = field(default_factory=dict)
    """The rates for each value of the column that was asked for."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many scans do not count, by cause."""
    notes: list[str] = field(default_factory=list)


def evaluate(store: Location, *, where: str | None = None, by: str | None = None) -> Evaluation:
    """Rate the last `detect` on the labelled scans that meet `where`, and for each value of `by`.

    Images that the model was trained on are left out. A scan that failed counts as no answer.
    """
    table = read_table(store)
    _require_predictions(table)
    chosen = select(table, where)
    if chosen.empty:
        raise FsdistError(f"No scan meets the condition {where}.")
    return _evaluate(chosen, table, by)


def evaluate_table(table: pd.DataFrame, by: str | None = None) -> Evaluation:
    """Do as `evaluate` does, on a table of results."""
    _require_predictions(table)
    return _evaluate(table, table, by)


def _require_predictions(table: pd.DataFrame) -> None:
    if "liveness" not in table or table["liveness"].isna().all():
        raise FsdistError("The store has no predictions. Run `fsdist detect` first.")


def _evaluate(chosen: pd.DataFrame, whole: pd.DataFrame, by: str | None) -> Evaluation:
    scans, left_out = _countable(chosen)
    scans = scans.assign(_group=_groups(scans))
    evaluation = Evaluation(len(scans), _rates(scans, scans["liveness"]), left_out=left_out)
    if "touch_liveness" in scans and scans["touch_liveness"].notna().any():
        evaluation.touches = _touch_rates(scans, whole)
    if by is not None:
        parts = dict(list(scans.groupby(_spelt(scans, by))))
        evaluation.by = {
            name: _rates(parts[name], parts[name]["liveness"]) for name in natsorted(parts)
        }
    if len(sensors := sensors_of(scans)) > 1 and by != "sensor":
        evaluation.notes.append(f"These rates pool {len(sensors)} sensors. Give --by sensor.")
    if (
        "subject" in scans
        and (shared := scans["subject"].dropna().isin(_trained(whole)["subject"])).any()
    ):
        evaluation.notes.append(
            f"{shared.sum():,} scans have a subject that the model was trained on. Unless the "
            "numbers restart in each folder, these rates flatter it."
        )
    return evaluation


def _trained(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["trained_on"]] if "trained_on" in table else table[:0]


def _countable(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    columns = table.reindex(columns=["label", "liveness", "status"])
    causes = {
        "with no label": ~columns["label"].isin(LABELS),
        "that the model was trained on": is_among(table.index, _trained(table).index),
        "that `detect` has not seen": columns["liveness"].isna() & (columns["status"] != "failed"),
    }
    counts = pd.Series(True, table.index)
    left_out = {}
    for cause, applies in causes.items():
        if count := int((counts & applies).sum()):
            left_out[cause] = count
        counts &= ~applies
    if not counts.any():
        causes_named = ", ".join(f"{count:,} {cause}" for cause, count in left_out.items())
        raise FsdistError(
            f"No scan is left to evaluate: {causes_named}. "
            "It takes labelled scans that were kept out of training."
        )
    return table[counts], left_out


def _groups(scans: pd.DataFrame) -> pd.Series:
    """Say which scans are not independent trials, as far as the metadata tells."""
    groups = groups_of(scans, (scans["label"] == "live").to_numpy())
    return pd.Series(
        touches_of(scans).numbers if groups.by == "name" else groups.numbers, scans.index
    )


def _rates(scans: pd.DataFrame, liveness: pd.Series) -> Rates:
    live = (scans["label"] == "live").to_numpy()
    return error_rates(
        live, liveness.to_numpy(float), scans["_group"].to_numpy(), scans.get("material")
    )


def _touch_rates(scans: pd.DataFrame, whole: pd.DataFrame) -> Rates | None:
    """A touch counts only if none of its frames was trained on, as its decision used them all."""
    numbers = pd.Series(touches_of(whole).numbers, whole.index)
    unseen = scans[~numbers[scans.index].isin(numbers[_trained(whole).index])]
    touch = numbers[unseen.index]
    liveness = unseen["touch_liveness"].fillna(unseen["liveness"]).groupby(touch).transform("first")
    first = ~touch.duplicated()
    return _rates(unseen[first], liveness[first]) if len(unseen) else None


def _spelt(scans: pd.DataFrame, by: str) -> pd.Series:
    columns = scans.drop(columns="_group").assign(scan=scans.index)
    if by not in columns:
        raise FsdistError(f"There is no column {by}. Choose from: {', '.join(columns.columns)}.")
    if columns[by].nunique() > _MOST_VALUES:
        raise FsdistError(
            f"{by} has more than {_MOST_VALUES:,} values. Narrow it down with --where."
        )
    spelt = columns[by].map(
        lambda value: f"{value:.12g}" if isinstance(value, float) else str(value)
    )
    return spelt.where(columns[by].notna(), MISSING).rename(None)
