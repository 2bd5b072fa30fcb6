"""The story of a store of prints: which look like spoofs, and where the detector is wrong."""

import numpy as np
import pandas as pd

from fsdist.analysis.scores import liveness_columns
from fsdist.liveness.detector import PASS_MARK
from fsdist.reports.prints.detection import OTHER_SPOOFS, Detection
from fsdist.reports.story.findings import Audit
from fsdist.reports.story.outcomes import UNJUDGED, Gallery, Group, Outcome, Story, Tally
from fsdist.reports.story.wording import counted, some_of, unjudged, without_results

_LIVE = Group("live print", ("true_live", "false_spoof"))
_SPOOFS = Group("spoof", ("false_live", "true_spoof"))
_LABELLED = Group("labelled print", (*_LIVE.outcomes, *_SPOOFS.outcomes))
_UNLABELLED = Group("unlabelled print", ("live", "spoof"))
_ANSWERED = Group("judged print", (*_LABELLED.outcomes, *_UNLABELLED.outcomes))
_ASKED = Group("tested print", (*_ANSWERED.outcomes, "declined"))

WRONG = Tally("Wrong", ("false_live", "false_spoof"), _LABELLED)
MISSED = Tally("Spoofs missed", ["false_live"], _SPOOFS)
REFUSED = Tally("Live fingers refused", ["false_spoof"], _LIVE)
SUSPECTS = Tally("Called spoof", ["spoof"], _UNLABELLED)
DECLINED = Tally("Declined", ["declined"], _ASKED)


def _called(label: str, meaning: str, tone: str, group: Group) -> Outcome:
    passing, failing = group.outcomes
    return Outcome(label, meaning, tone, group, passing, failing)


OUTCOMES = {
    "true_live": _called("Live, accepted", "A live finger, called live", "teal", _LIVE),
    "true_spoof": _called("Spoof, caught", "A spoof, called a spoof", "violet", _SPOOFS),
    "false_live": _called("Spoof, missed", "A spoof, called live", "red", _SPOOFS),
    "false_spoof": _called("Live, refused", "A live finger, called a spoof", "amber", _LIVE),
    "live": _called("Called live", "No label says if that is right", "lime", _UNLABELLED),
    "spoof": _called("Called spoof", "No label says if that is right", "orange", _UNLABELLED),
    "declined": Outcome("Declined", "The model cannot judge it", "brown", _ASKED),
    "trained_on": Outcome("Trained on", "The model saw it or a copy, so no rate counts it", "grey"),
    "measured": Outcome("Measured", "Has results, but no liveness", "sky"),
    **UNJUDGED,
}

_NO_LABEL = "No label"


def print_story(detection: Detection, audit: Audit | None = None) -> Story:
    outcomes = print_outcomes(detection)
    lanes = detection.classes.fillna(_NO_LABEL)
    order = sorted(lanes.unique(), key=lambda name: (name == _NO_LABEL, name == OTHER_SPOOFS, name))
    is_about_mistakes = WRONG.over(outcomes).among >= SUSPECTS.over(outcomes).among
    rated, flagged = (
        [WRONG, MISSED, REFUSED],
        [SUSPECTS, Tally("Called live", ["live"], _UNLABELLED)],
    )
    tallies = [*rated, *flagged] if is_about_mistakes else [*flagged, *rated]
    tallies = [tally for tally in tallies if tally.over(outcomes).among]
    tallies += [DECLINED] if DECLINED.over(outcomes).hits else []
    headline, lead = _opening(outcomes, is_about_mistakes, audit)
    models = ["model" + detection.suffix] if detection("model").nunique() > 1 else []
    return Story(
        title="Spoof detection report" if tallies else "Report on prints",
        noun="print",
        headline=headline,
        lead=lead,
        outcomes=outcomes,
        meanings=OUTCOMES,
        score=detection.score,
        score_title="Liveness by class and material",
        pass_mark=PASS_MARK,
        pass_mark_passes=False,
        passing=Tally("called live", ("true_live", "false_live", "live"), _ANSWERED),
        lanes=lanes.astype(pd.CategoricalDtype(order)),
        tallies=tallies,
        galleries=_galleries(tallies, outcomes),
        first_columns=[
            *liveness_columns(detection.table),
            *models,
            "label",
            "material",
            "nfiq",
            "pore_count",
        ],
        limits={},
        alternatives=[],
        settings={},
        mark_meaning="Good means a live finger, and bad a spoof.",
    )


def print_outcomes(detection: Detection) -> pd.Series:
    """A prediction counts whatever else failed, as it does in `evaluate`."""
    label, status, called = (
        detection.table["label"],
        detection.table["status"],
        detection("prediction"),
    )
    first_that_applies = {
        "declined": called.isna() & detection("model").notna() & ~detection.was_trained_on,
        "failed": called.isna() & (status == "failed"),
        "pending": called.isna() & (status == "pending"),
        "measured": called.isna(),
        "trained_on": detection.was_trained_on,
        "true_live": (label == "live") & (called == "live"),
        "true_spoof": (label == "spoof") & (called == "spoof"),
        "false_live": label == "spoof",
        "false_spoof": label == "live",
        "live": called == "live",
    }
    names = np.select(list(first_that_applies.values()), list(first_that_applies), "spoof")
    return pd.Series(names, label.index, dtype="str")


def _galleries(tallies: list[Tally], outcomes: pd.Series) -> list[Gallery]:
    of_tallies = {
        WRONG.label: Gallery(
            "mistakes", "Worst mistakes", "The most confident of each kind first.", WRONG.hits, True
        ),
        SUSPECTS.label: Gallery(
            "suspects",
            "Suspects",
            "Unlabelled prints that are called spoofs, the surest first.",
            SUSPECTS.hits,
            True,
        ),
        DECLINED.label: Gallery(
            "declined", "Declined", "The model gave no answer for these.", DECLINED.hits, True
        ),
    }
    galleries = [of_tallies[tally.label] for tally in tallies if tally.label in of_tallies]
    shown = {name for gallery in galleries for name in gallery.outcomes}
    if not galleries:
        return [Gallery("pictures", "Pictures", "A few of them.", list(OUTCOMES))]
    rest = [name for name in _ANSWERED.outcomes if name not in shown]
    others = Gallery("pictures", "Other prints", "Close calls and clear cases.", rest)
    return [*galleries, others] if outcomes.isin(rest).any() else galleries


def _opening(outcomes: pd.Series, is_about_mistakes: bool, audit: Audit | None) -> tuple[str, str]:
    wrong, suspects, declined = (tally.over(outcomes) for tally in (WRONG, SUSPECTS, DECLINED))
    mistakes = f"{some_of(wrong, 'print', 'was', 'were')} judged wrongly"
    flagged = some_of(suspects, "print", "looks like a spoof", "look like spoofs")
    rest = [f"The model declined {counted(declined.hits, 'print')}."] if declined.hits else []
    rest.append(unjudged(outcomes, "print"))
    if trained := int((outcomes == "trained_on").sum()):
        rest.append(f"Left out: {counted(trained, 'print')} that the model trained on.")
    measured = int((outcomes == "measured").sum())
    if measured and (declined.among or trained):
        rest.append(f"The model has not seen {counted(measured, 'print')}.")

    if wrong.among and is_about_mistakes:
        headline = mistakes
        lead = (
            f"{counted(MISSED.over(outcomes).hits, 'spoof')} passed for live, and "
            f"{counted(REFUSED.over(outcomes).hits, 'live finger')} for a spoof."
        )
        lead += f" Without a label, {flagged.lower()}." if suspects.among else ""
    elif suspects.among:
        no_rates = "Error rates need a label, live or spoof, from `fsdist annotate`."
        headline = flagged
        lead = f"With a label, {mistakes.lower()}." if wrong.among else no_rates
    elif declined.hits:
        headline, lead = "No print got an answer", "The causes are listed below."
    elif trained:
        headline, lead = "No print is a fair test", "Run `fsdist detect` on other prints."
    elif measured and audit:
        headline, lead = audit.sentence("print"), "The audit changed no metadata."
    elif measured:
        headline = f"{counted(measured, 'print')} measured"
        lead = "`fsdist detect` would tell live fingers from spoofs."
    else:
        return without_results(
            outcomes, "print", "measured", "`fsdist features` or `fsdist detect`"
        )
    return headline, " ".join(filter(None, [lead, *rest]))
