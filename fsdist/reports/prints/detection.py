"""The predictions that a report is about, of those that a store may have side by side."""

from typing import NamedTuple

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.reports.story.wording import counted

_MOST_MATERIALS = 12
_MOST_MODELS = 6


class Detection(NamedTuple):
    """The columns of one `detect`, which end in `suffix` if it was given a name."""

    table: pd.DataFrame
    suffix: str

    def __call__(self, name: str) -> pd.Series:
        return self.table.reindex(columns=[name + self.suffix]).iloc[:, 0]

    @property
    def score(self) -> str:
        return f"liveness{self.suffix}"

    @property
    def was_trained_on(self) -> pd.Series:
        return self("trained_on").eq(True).fillna(False).astype(bool)

    @property
    def classes(self) -> pd.Series:
        """Name what each scan truly is, for those that have a label and are a fair test."""
        given = self.table.reindex(columns=["label", "material"]).astype("str")
        label = given["label"].where(self("liveness").notna() & ~self.was_trained_on)
        material = given["material"].where(label == "spoof")
        common = material.value_counts().index[:_MOST_MATERIALS]
        rest = "Spoof: other or not given" if len(common) else "Spoof"
        spoofs = ("Spoof: " + material.where(material.isin(common))).fillna(rest)
        return spoofs.where(label == "spoof").mask(label == "live", "Live")

    def provenance(self) -> list[str]:
        """Say which models made the predictions, and which others the store has."""
        models = self("model").value_counts()
        named = [f"`{model}` ({counted(number, 'scan')})" for model, number in models.items()]
        more = ["others"] if named[_MOST_MODELS:] else []
        sentences = [f"Liveness is by {', '.join(named[:_MOST_MODELS] + more)}."] if named else []
        if others := [suffix for suffix in suffixes_in(self.table) if suffix != self.suffix]:
            columns = ", ".join(f"`liveness{suffix}`" for suffix in others)
            sentences.append(
                f"This report is about `{self.score}`. The store also has {columns}, "
                "and `--name` chooses."
            )
        return [" ".join(sentences)] if sentences else []


def suffixes_in(table: pd.DataFrame) -> list[str]:
    """Return the ending of the columns of each `detect` that judged or declined any of these."""
    suffixes = [name.removeprefix("prediction") for name in table if name.startswith("prediction")]
    return [
        suffix
        for suffix in sorted(suffixes)
        if f"liveness{suffix}" in table
        and table.filter([f"liveness{suffix}", f"model{suffix}"]).notna().any(axis=None)
    ]


def detection_in(table: pd.DataFrame, name: str | None = None) -> Detection:
    suffixes = suffixes_in(table)
    if name is None:
        return Detection(table, suffixes[0] if suffixes else "")
    if f"_{name}" not in suffixes:
        names = ", ".join(suffix[1:] for suffix in suffixes if suffix)
        advice = f"Choose from: {names}." if names else "`fsdist detect --name` gives a name."
        raise FsdistError(f"These scans have no predictions named {name}. {advice}")
    return Detection(table, f"_{name}")
