"""The predictions that a report is about, of those that a store may have side by side."""

from typing import NamedTuple

import pandas as pd

from fsdist.analysis.scores import Score, liveness_columns
from fsdist.errors import FsdistError
from fsdist.reports.story.wording import counted

OTHER_SPOOFS = "Spoof: other or not given"

_LIVENESS = "liveness"
_MOST_MATERIALS = 12
_MOST_MODELS = 6


class Detection(NamedTuple):
    """The columns of one `detect` in `table`, which is a part of the store's `whole` one."""

    table: pd.DataFrame
    whole: pd.DataFrame
    score: str
    """liveness, or liveness_NAME."""

    @property
    def suffix(self) -> str:
        return self.score.removeprefix(_LIVENESS)

    def __call__(self, variable: str, table: pd.DataFrame | None = None) -> pd.Series:
        """Return one of its results, which is all missing if there is none."""
        table = self.table if table is None else table
        return Score(self.score, pd.Series(), None, self.suffix).beside(table, variable)

    @property
    def was_trained_on(self) -> pd.Series:
        """As in `evaluate`, a near copy of a training image is no fairer a test than that."""
        trained = self.whole[self("trained_on", self.whole).eq(True)]
        copied, groups = (each.get("copy_group", pd.Series()) for each in (trained, self.table))
        is_copy = groups.isin(copied.dropna()).reindex(self.table.index, fill_value=False)
        return self("trained_on").eq(True) | is_copy

    @property
    def classes(self) -> pd.Series:
        """Name what each scan truly is, for those that have a label and are a fair test."""
        given = self.table.reindex(columns=["label", "material"]).astype("str")
        label = given["label"].where(self("liveness").notna() & ~self.was_trained_on)
        material = given["material"].where(label == "spoof")
        common = material.value_counts().index[:_MOST_MATERIALS]
        rest = OTHER_SPOOFS if len(common) else "Spoof"
        spoofs = ("Spoof: " + material.where(material.isin(common))).fillna(rest)
        return spoofs.where(label == "spoof").mask(label == "live", "Live")

    def provenance(self) -> list[str]:
        """Say which models made the predictions, and which others the store has."""
        models = self("model").value_counts()
        named = [f"`{model}` ({counted(number, 'scan')})" for model, number in models.items()]
        more = ["others"] if named[_MOST_MODELS:] else []
        sentences = [f"Liveness is by {', '.join(named[:_MOST_MODELS] + more)}."] if named else []
        if others := [name for name in liveness_columns(self.table) if name != self.score]:
            columns = ", ".join(f"`{name}`" for name in others)
            sentences.append(
                f"This report is about `{self.score}`. The store also has {columns}, "
                "and `--name` chooses."
            )
        return [" ".join(sentences)] if sentences else []


def detection_in(table: pd.DataFrame, whole: pd.DataFrame, name: str | None = None) -> Detection:
    """Take the predictions of `detect --name`, or by default the first that these scans have."""
    found = [Detection(table, whole, score) for score in liveness_columns(table)]
    found = [each for each in found if each("liveness").count() or each("model").count()]
    if name is None:
        return found[0] if found else Detection(table, whole, _LIVENESS)
    named = {each.suffix[1:]: each for each in found if each.suffix}
    if name not in named:
        advice = f"Choose from: {', '.join(named)}." if named else "`detect --name` gives a name."
        raise FsdistError(f"These scans have no predictions named {name}. {advice}")
    return named[name]
