"""The marks that the store has, as `marks.js` needs them to tell which of its own are newer."""

import time
import zlib
from typing import Any

import pandas as pd

from fsdist.analysis.calibration.marks import IS_GOOD

_GOOD, _BAD = 0, 1


def marking_data(
    whole: pd.DataFrame, scans: pd.Index, stated_at: pd.Series, store_id: str, meaning: str
) -> tuple[dict[str, Any], dict[str, pd.Series]]:
    """Return the settings, and two columns for `scans`: the mark, and when it may have changed.

    `stated_at` is in nanoseconds. The store's other scans are named only by a checksum.
    """
    names = [name for name in whole if name.lower() == "mark"]
    words = whole.reindex(columns=names or ["mark"]).iloc[:, 0].astype("str")
    marks = words.str.strip().str.lower().map(IS_GOOD).map({True: _GOOD, False: _BAD}).astype(float)
    milliseconds = stated_at.reindex(whole.index).astype(float) // 10**6
    others = marks.dropna().drop(scans, errors="ignore")
    settings = {
        "store": store_id,
        "time": time.time_ns() // 10**6,
        "meaning": meaning,
        "isPart": len(scans) < len(whole),
        "elsewhere": {
            zlib.crc32(scan.encode(errors="replace")): [mark, at]
            for scan, mark, at in zip(
                others.index, others, milliseconds[others.index].fillna(0), strict=True
            )
        },
    }
    return settings, {"_mark": marks[scans], "_annotated": milliseconds[scans]}
