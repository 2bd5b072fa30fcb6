"""Users' own good and bad labels for the scans of an OCT store."""

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.names import is_among
from fsdist.readers.tables import metadata
from fsdist.store.folder import Store
from fsdist.store.views.selection import select
from fsdist.store.views.table import read_table

DEFAULT_COLUMNS = ("mark", "truth")  # as the report and the simulator name them
OUTDATED = "were screened by fsdist 0.1, which did not look for ridges. Run `screen` again."

IS_GOOD = {
    **dict.fromkeys(("good", "ok", "acceptable", "accept", "accepted", "pass"), True),
    **dict.fromkeys(("bad", "unacceptable", "reject", "rejected", "fail"), False),
    **dict.fromkeys(("true", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "0", "0.0"), False),
}


def judged_scans(store: Store, where: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that have a verdict and are large enough to judge, and notes on them.

    Results of two methods do not compare, so those of the older are left out if both are there.
    """
    table = select(read_table(store), where)
    judged = table[table["quality"].notna()]
    if judged.empty:
        among = " among those chosen" if where else ""
        raise FsdistError(
            f"No scan{among} has been judged. Run `screen`, on volumes that are not too small."
        )
    current = is_current(judged)
    if current.all():
        return judged, []
    if current.any():
        return judged[current], [f"{(~current).sum()} scans are left out: they {OUTDATED}"]
    return judged, [f"These scans {OUTDATED}"]


def is_current(scans: pd.DataFrame) -> pd.Series:
    """Tell the rows that hold all the evidence which today's verdict needs."""
    return scans["usable_share"].notna()


def good_or_bad(
    store: Store, scans: pd.DataFrame, labels: str | None, marks: Location | None = None
) -> tuple[pd.Series, list[str]]:
    """Return whether each labelled scan is good, and notes on the labels that were left out.

    `labels` names a column of the store, or of the table `marks` if that is given.
    """
    notes = []
    source = read_table(store)
    if marks is not None:
        source, unknown = metadata.match_metadata(metadata.read_table(marks), source.index)
        if unknown:
            notes.append(f"{len(unknown)} marks name no scan of the store, such as {unknown[0]}.")
    words = source[_column(source, labels)].dropna().astype("str").str.strip().str.lower()
    if strange := sorted(set(words) - IS_GOOD.keys()):
        raise FsdistError(
            f"The labels must be good or bad (or 1 for good and 0 for bad), but {words.name} "
            f"holds {', '.join(map(repr, strange[:4]))}. Leave a cell empty for no label."
        )
    good = words[is_among(words.index, scans.index)].map(IS_GOOD).astype(bool)
    if left_out := len(words) - len(good):
        notes.append(f"{left_out} labelled scans are left out: not chosen, or not judged.")
    if good.nunique() < 2:
        raise FsdistError(
            f"Both good and bad scans are needed, and {words.name} has {good.sum()} good and "
            f"{(~good).sum()} bad among the judged ones."
        )
    return good, notes


def _column(table: pd.DataFrame, labels: str | None) -> str:
    wanted = [labels] if labels else DEFAULT_COLUMNS
    by_lower_case = {str(name).lower(): name for name in table.columns}
    for name in wanted:
        if name.lower() in by_lower_case:
            return by_lower_case[name.lower()]
    raise FsdistError(
        f"There is no column named {' or '.join(wanted)}. Name the labels' column with --labels, "
        "after adding it with `fsdist annotate`."
    )
