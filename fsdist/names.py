"""The names of scans: looking them up, and naming files after them."""

import re
import sys
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_LEADS_OUT = r"(?<![^/])\.(?=\.?(/|$))"
_NOT_ON_WINDOWS = r'[<>:"\\|?*\x00-\x1f]|[. ](?=/)|(?<![^/])(?=(con|prn|aux|nul|com\d|lpt\d)\b).'


def is_among(names: pd.Index, scans: pd.Index) -> NDArray[np.bool_]:
    """As `names.isin(scans)`, which goes through all of `scans` in Python at every call."""
    return scans.get_indexer(names) >= 0


def spellings(name: str) -> list[str]:
    """Return a name as it is and in both Unicode forms: an accent may be one character or two."""
    return [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]


def as_file_name(scan: str, platform: str = sys.platform) -> str:
    """Spell a scan's name as a path below a folder. What a system forbids becomes %XX."""
    forbidden = f"{_LEADS_OUT}|{_NOT_ON_WINDOWS}" if platform == "win32" else _LEADS_OUT
    return re.sub(forbidden, lambda found: f"%{ord(found[0]):02X}", scan, flags=re.IGNORECASE)
