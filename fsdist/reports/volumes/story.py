"""The story of a store of OCT volumes: what was dropped, and why."""

import pandas as pd

from fsdist.oct.quality.verdict import REQUIREMENTS
from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.reports.story.outcomes import UNJUDGED, Gallery, Group, Outcome, Story, Tally
from fsdist.reports.story.wording import counted, percent, some_of, unjudged, without_results
from fsdist.variables.defects import DEFECTS, PASS_MARK, SETUP_DEFECTS

_TONES = {
    **{"none": "teal", "tremor": "lime", "no_finger": "violet", "lifted": "orange"},
    **{"shaken": "red", "pressed": "blue", "too_small": "brown", "too_deep": "navy"},
    **{"no_inner_layer": "plum", "no_ridges": "pink", "partial": "lilac", "faint": "peach"},
    **{"stalled": "olive", "dropouts": "rust"},
}
_SET_UP_TONE = "slate"
_LET_THROUGH, _LOW_QUALITY = "let_through", "low_quality"
_KEPT = [name for name, defect in reversed(DEFECTS.items()) if defect.accepted]
_DROPPED = [name for name in DEFECTS if name not in _KEPT]

_JUDGED = Group("judged scan", (*DEFECTS, _LET_THROUGH, _LOW_QUALITY))
ACCEPTED = Tally("Accepted", (*_KEPT, _LET_THROUGH), _JUDGED)
DROPPED = Tally("Dropped", (_LOW_QUALITY, *_DROPPED), _JUDGED)


def _outcome(name: str) -> Outcome:
    defect = DEFECTS[name]
    what, _, advice = defect.meaning.partition(". ")
    if name in SETUP_DEFECTS:
        advice += " `fsdist inspect` drafts a profile from the files."
    verdict, sides = (
        ("Accepted", (name, _LOW_QUALITY)) if defect.accepted else ("Dropped", (_LET_THROUGH, name))
    )
    meaning = f"{verdict}: {what[0].lower()}{what[1:].rstrip('.')}".replace("b-scan", "B-scan")
    label = "No defect" if name == "none" else defect.label
    return Outcome(label, meaning, _TONES.get(name, _SET_UP_TONE), _JUDGED, *sides, advice)


OUTCOMES = {
    **{name: _outcome(name) for name in _KEPT},
    _LET_THROUGH: Outcome("Let through", "Accepted at this threshold only", "sky"),
    _LOW_QUALITY: Outcome("Low quality", "Dropped at this threshold only", "amber"),
    **{name: _outcome(name) for name in _DROPPED},
    **UNJUDGED,
    "pending": UNJUDGED["pending"]._replace(meaning="Has no verdict yet"),
}


def volume_story(table: pd.DataFrame, scanner: Scanner | None) -> Story:
    outcomes = volume_outcomes(table)
    profile = scanner or BUILT_IN["oct-finger"]
    thresholds = profile.thresholds.model_dump()
    labels = {name: outcome.label for name, outcome in OUTCOMES.items()}
    headline, lead = _opening(outcomes)
    is_judged = DROPPED.over(outcomes).among > 0
    limits = _limits(thresholds, table) if is_judged else {}
    choice = "Close calls and clear cases of each outcome." if is_judged else "A random few."
    return Story(
        title="OCT screening report",
        noun="scan",
        headline=headline,
        lead=lead,
        outcomes=outcomes,
        meanings=OUTCOMES,
        score="quality",
        score_title="Quality",
        pass_mark=PASS_MARK,
        pass_mark_passes=True,
        passing=ACCEPTED._replace(label="accepted"),
        lanes=outcomes.map(labels).astype(pd.CategoricalDtype(list(labels.values()))),
        tallies=[DROPPED, ACCEPTED] if is_judged else [],
        galleries=[Gallery("pictures", "Pictures", choice, list(OUTCOMES))],
        first_columns=[
            "quality",
            "usable_area_mm2",
            "clarity",
            "qs1",
            "qs2",
            "motion_um",
            "liveness",
        ],
        limits=limits,
        alternatives=[
            [name[4:] for name in names if name[4:] in limits] for names in REQUIREMENTS.values()
        ],
        settings={**_optics(profile), **thresholds} if is_judged else {},
        mark_meaning="Good means fit for use, and bad that it should be dropped.",
    )


def volume_outcomes(table: pd.DataFrame) -> pd.Series:
    """A verdict counts whatever else failed, unless the store withdraws `accepted` for that."""
    defect = table["defect"].mask(table["defect"].isin(_KEPT) & ~table["accepted"])
    return defect.fillna(table["status"].mask(table["status"] != "failed", "pending"))


def _limits(thresholds: dict[str, float], table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Each threshold is named for its column: max_motion_um limits motion_um.

    A second way to meet a requirement is left out where no scan takes it, as on a small field.
    """
    second_ways = {name for names in REQUIREMENTS.values() for name in names[1:]}
    limits: dict[str, dict[str, float]] = {"quality": {"least": PASS_MARK}}
    for name, limit in thresholds.items():
        end, _, column = name.partition("_")
        is_met = table[column] >= limit if end == "min" else table[column] <= limit
        if name not in second_ways or is_met.any():
            limits.setdefault(column, {})["least" if end == "min" else "most"] = limit
    return limits


def _opening(outcomes: pd.Series) -> tuple[str, str]:
    dropped, kept = DROPPED.over(outcomes), ACCEPTED.over(outcomes)
    if not dropped.among:
        return without_results(outcomes, "scan", "screened", "`fsdist screen`")
    verb = "is" if kept.hits == 1 else "are"
    lead = f"{counted(kept.hits, 'scan')} ({percent(kept.share)}) {verb} fit for use."
    if dropped.hits:
        causes = outcomes[outcomes.isin(DROPPED.hits)].value_counts()
        named = (f"{number:,} {OUTCOMES[name].label.lower()}" for name, number in causes.items())
        lead += f" Dropped: {', '.join(named)}."
    if set_up := int(outcomes.isin(SETUP_DEFECTS).sum()):
        lead += (
            f" For {counted(set_up, 'scan')} the likely cause is the profile or the files, "
            "not the finger: run `fsdist inspect`."
        )
    headline = f"{some_of(dropped, 'scan', 'was', 'were')} dropped"
    return headline, f"{lead} {unjudged(outcomes, 'scan')}".strip()


def _optics(scanner: Scanner) -> dict[str, str]:
    voxel = scanner.voxel_um
    return {
        "voxel_um": f"y {voxel.y:.3g}, x {voxel.x:.3g}, z {voxel.z:.3g}",
        "cover_glass": str(scanner.cover_glass).lower(),
        "dead_zone_um": f"{scanner.dead_zone_um:.4g}",
    }
