"""Which scans get pictures: a page cannot hold them all, nor a report wait to read them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fsdist.reports.story.findings import Pair
from fsdist.reports.story.outcomes import Story

_RANKED_A_TURN = 6
_SHARE_FOR_PAIRS = 0.4  # of the pictures, where scores compete for them


def in_order_of_interest(
    story: Story, scores: pd.Series, pairs: Sequence[Pair], count: int
) -> pd.Index:
    """Order all scans, for a report that pictures about the first `count`."""
    ranked = [name for gallery in story.galleries if gallery.is_ranked for name in gallery.outcomes]
    order = by_interest(story.outcomes, scores, story.pass_mark, ranked)
    is_fair = (story.outcomes[order] != "trained_on").to_numpy()  # those say nothing of the model
    room = count * (_SHARE_FOR_PAIRS if scores.notna().any() else 1)
    paired = pd.Index(
        [scan for pair in pairs[: max(1, int(room / 2))] for scan in pair[1:]], dtype="str"
    )
    return paired[paired.isin(order)].append([order[is_fair], order[~is_fair]]).drop_duplicates()


def by_interest(
    outcomes: pd.Series, scores: pd.Series, threshold: float, ranked: Sequence[str] = ()
) -> pd.Index:
    """Order scans so that any first few show every outcome.

    The outcomes take turns. Within one, close calls alternate with clear cases, except that the
    `ranked` come most confident first, and several to a turn. Scans with no score are shuffled.
    """
    margins = (scores - threshold).abs().sample(frac=1, random_state=0)
    grouped = margins.groupby(outcomes)
    closest, clearest = (
        grouped.rank(method="first", ascending=ascending, na_option="bottom")
        for ascending in (True, False)
    )
    turns = np.minimum(closest, clearest + 0.5)
    turns = turns.mask(outcomes[margins.index].isin(ranked), clearest / _RANKED_A_TURN)
    return turns.sort_values(kind="stable").index
