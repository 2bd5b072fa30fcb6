"""Which scans get pictures: a page cannot hold them all, nor a report wait to read them."""

import numpy as np
import pandas as pd

from fsdist.reports.outcomes import WRONG

_MISTAKES_A_TURN = 6


def by_interest(outcomes: pd.Series, scores: pd.Series, threshold: float) -> pd.Index:
    """Order scans so that any first few show every outcome.

    The outcomes take turns. Within one, close calls alternate with clear cases, except that
    mistakes come most confident first, and several to a turn. Scans with no score are shuffled.
    """
    margins = (scores - threshold).abs().sample(frac=1, random_state=0)
    grouped = margins.groupby(outcomes)
    closest, clearest = (
        grouped.rank(method="first", ascending=ascending, na_option="bottom")
        for ascending in (True, False)
    )
    turns = np.minimum(closest, clearest + 0.5)
    turns = turns.mask(outcomes[margins.index].isin(WRONG), clearest / _MISTAKES_A_TURN)
    return turns.sort_values(kind="stable").index


def affordable(catalog: pd.DataFrame, own_bytes: pd.Series | int, budget: int) -> pd.DataFrame:
    """Return the first rows, as many as `budget` bytes of reading allow. A pack is read once."""
    packs = catalog["_pack_bytes"].mask(catalog["_pack"].duplicated()).fillna(0)
    return catalog[(packs + own_bytes).cumsum() <= budget]
