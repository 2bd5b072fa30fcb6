"""The story of a store of prints: which look like spoofs, and where the detector is wrong."""

import pandas as pd

from fsdist.liveness.detector import PASS_MARK
from fsdist.reports.outcomes import OF_PRINTS, RIGHT, WRONG, print_outcomes, was_trained_on
from fsdist.reports.story import Story, Tally, counted, some_of, unjudged, without_results

_UNLABELLED = ("live", "spoof")
_MOST_MATERIALS = 12
_NO_LABEL = "No label"


def print_story(table: pd.DataFrame) -> Story:
    outcomes = print_outcomes(table)
    lanes = classes_of(table).fillna(_NO_LABEL)
    headline, lead = _opening(outcomes)
    tallies = [
        Tally("Wrong", WRONG, (*RIGHT, *WRONG)),
        Tally("Spoofs missed", ["false_live"], ("false_live", "true_spoof")),
        Tally("Live fingers refused", ["false_spoof"], ("false_spoof", "true_live")),
        Tally("Called spoof", ["spoof"], _UNLABELLED),
        Tally("Called live", ["live"], _UNLABELLED),
    ]
    return Story(
        title="Spoof detection report" if table["liveness"].notna().any() else "Report on prints",
        headline=headline,
        lead=lead,
        outcomes=outcomes,
        meanings=OF_PRINTS,
        score="liveness",
        pass_mark=PASS_MARK,
        pass_mark_passes=False,
        pass_word="called live",
        lanes=lanes,
        lane_order=sorted(lanes.unique(), key=lambda name: (name == _NO_LABEL, name)),
        tallies=[tally for tally in tallies if outcomes.isin(tally.among).any()],
        first_columns=["liveness", "label", "material", "nfiq", "pore_count"],
        limits={},
        floors=[],
        settings={},
    )


def classes_of(table: pd.DataFrame) -> pd.Series:
    """Name what each scan truly is, for those that have a label and are a fair test."""
    given = table.reindex(columns=["label", "material", "liveness"])
    label, material = given["label"].astype("str"), given["material"].astype("str")
    common = material[label == "spoof"].value_counts().index[:_MOST_MATERIALS]
    spoofs = ("Spoof: " + material.where(material.isin(common))).fillna(
        "Spoof: other" if len(common) else "Spoof"
    )
    classes = spoofs.where(label == "spoof").mask(label == "live", "Live")
    return classes.where(given["liveness"].notna() & ~was_trained_on(table))


def _opening(outcomes: pd.Series) -> tuple[str, str]:
    counts = outcomes.value_counts().reindex(OF_PRINTS, fill_value=0).to_dict()
    wrong, right = (sum(counts[name] for name in names) for names in (WRONG, RIGHT))
    unlabelled = counts["live"] + counts["spoof"]
    flagged = some_of(
        counts["spoof"], unlabelled, "print", "looks like a spoof", "look like spoofs"
    )
    rest = unjudged(outcomes, "print")
    if counts["trained_on"]:
        rest += f" Left out: {counted(counts['trained_on'], 'print')} that the model trained on."
    if wrong + right:
        lead = (
            f"{counted(counts['false_live'], 'spoof')} passed for live, and "
            f"{counted(counts['false_spoof'], 'live finger')} for a spoof."
        )
        lead += f" Without a label, {flagged.lower()}." if unlabelled else ""
        headline = f"{some_of(wrong, wrong + right, 'print', 'was', 'were')} judged wrongly"
        return headline, f"{lead} {rest}"
    if unlabelled:
        return flagged, f"Error rates need a label, live or spoof, from `fsdist annotate`. {rest}"
    if counts["trained_on"]:
        return "No print is a fair test", f"Run `fsdist detect` on other prints. {rest}"
    if counts["measured"]:
        lead = f"`fsdist detect` would tell live fingers from spoofs. {rest}"
        return f"{counted(counts['measured'], 'print')} measured", lead
    return without_results(outcomes, "print", "measured", "`fsdist features` or `fsdist detect`")
