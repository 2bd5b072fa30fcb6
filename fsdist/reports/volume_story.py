"""The story of a store of OCT volumes: what was dropped, and why."""

import pandas as pd

from fsdist.oct.quality.verdict import PASS_MARK
from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.reports.outcomes import ACCEPTED, DROPPED, OF_VOLUMES, volume_outcomes
from fsdist.reports.page import percent
from fsdist.reports.story import Story, Tally, counted, some_of, unjudged, without_results

_JUDGED = (*ACCEPTED, *DROPPED)


def volume_story(table: pd.DataFrame, scanner: Scanner | None) -> Story:
    outcomes = volume_outcomes(table)
    profile = scanner or BUILT_IN["oct-finger"]
    thresholds = profile.thresholds.model_dump()
    labels = {name: outcome.label for name, outcome in OF_VOLUMES.items()}
    headline, lead = _opening(outcomes)
    is_judged = outcomes.isin(_JUDGED).any()
    return Story(
        title="OCT screening report",
        headline=headline,
        lead=lead,
        outcomes=outcomes,
        meanings=OF_VOLUMES,
        score="quality",
        pass_mark=PASS_MARK,
        pass_mark_passes=True,
        pass_word="accepted",
        lanes=outcomes.map(labels),
        lane_order=list(labels.values()),
        tallies=[Tally("Dropped", DROPPED, _JUDGED), Tally("Accepted", ACCEPTED, _JUDGED)],
        first_columns=["quality", "qs1", "qs2", "skin_share", "motion_um", "liveness"],
        # Each threshold is named for its column: max_motion_um limits motion_um.
        limits={name.partition("_")[2]: limit for name, limit in thresholds.items()}
        | {"quality": PASS_MARK},
        floors=["quality", *(name[4:] for name in thresholds if name.startswith("min_"))],
        settings={**_optics(profile), **thresholds} if is_judged else {},
    )


def _opening(outcomes: pd.Series) -> tuple[str, str]:
    judged = int(outcomes.isin(_JUDGED).sum())
    if not judged:
        return without_results(outcomes, "scan", "screened", "`fsdist screen`")
    causes = outcomes[outcomes.isin(DROPPED)].value_counts()
    dropped = int(causes.sum())
    kept = judged - dropped
    verb = "is" if kept == 1 else "are"
    lead = f"{counted(kept, 'scan')} ({percent(kept / judged)}) {verb} fit for use."
    if dropped:
        named = (f"{number:,} {OF_VOLUMES[name].label.lower()}" for name, number in causes.items())
        lead += f" Dropped: {', '.join(named)}."
    headline = f"{some_of(dropped, judged, 'scan', 'was', 'were')} dropped"
    return headline, f"{lead} {unjudged(outcomes, 'scan')}"


def _optics(scanner: Scanner) -> dict[str, str]:
    voxel = scanner.voxel_um
    return {
        "voxel_um": f"y {voxel.y:.3g}, x {voxel.x:.3g}, z {voxel.z:.3g}",
        "cover_glass": str(scanner.cover_glass).lower(),
        "dead_zone_um": f"{scanner.dead_zone_um:.4g}",
    }
