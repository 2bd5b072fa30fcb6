"""Looking up the names of scans."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def is_among(names: pd.Index, scans: pd.Index) -> NDArray[np.bool_]:
    """As `names.isin(scans)`, which goes through all of `scans` in Python at every call."""
    return scans.get_indexer(names) >= 0
