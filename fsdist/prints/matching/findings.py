"""From the pairs that match to what is wrong with a database.

Scans that match, directly or through others, are one finger. A name belongs to the finger that
has most of its scans. A scan under a name that belongs elsewhere is mislabelled, and a finger to
which several names belong has two names.

Scans are numbered from 0, and a table of pairs has the columns `first`, `second` and `score`.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Numbers = NDArray[np.int64]

FINDINGS = ("none", "copy", "mislabelled", "two_names", "unmatched")
NOBODY = -1  # in place of a scan or a name

LEAST_THRESHOLD = 15.0  # different real fingers reached 10, and relatives' may be more alike
CONFIRMING = 9.0  # enough where the names agree too: 1 in 10,000 real pairs passes by chance
CHANCE_LIMIT = 25.0  # pairs above it are left out of the fit, as they may be wrongly named
_FALSE_PAIRS = 0.1  # that chance may put over the threshold, in the whole database
_STEP = (1.6, 4.0)  # the score's rise for ten times as rare a pair: real prints, and its limit
_LEAST_SEEN = 30  # pairs beyond a quantile, for it to be trusted
# A look-alike scores under this share of what true mates do, and never twice the threshold.
_SHARE_OF_OWN = 0.4


def threshold_for(histogram: Numbers) -> float:
    """Return the score that different fingers are not expected to reach anywhere in a database.

    `histogram` counts its pairs that are not mated, by tenths of their score. Their tail falls
    off about exponentially, so it is read where it can be seen and followed from there.
    """
    counts = histogram[: round(10 * CHANCE_LIMIT)]
    pairs = int(counts.sum())
    seen = [share for share in (1e-3, 1e-4) if share * pairs >= _LEAST_SEEN]
    if not seen:
        return LEAST_THRESHOLD
    nearer, far = np.searchsorted(counts.cumsum() / pairs, [1 - 10 * seen[-1], 1 - seen[-1]]) / 10
    decades = math.log10(seen[-1] * pairs / _FALSE_PAIRS)
    return round(max(LEAST_THRESHOLD, float(far + np.clip(far - nearer, *_STEP) * decades)), 1)


def findings(
    scans: pd.DataFrame, pairs: pd.DataFrame, threshold: float, names_are_fingers: bool = True
) -> pd.DataFrame:
    """Judge each scan.

    `scans` has a number for each one's `name` and `touch`, or NOBODY. They are ordered by their
    claim to be the original among copies. `pairs` also says which is a `copy`. Unless
    `names_are_fingers`, they are people, who have several.

    The result has the `finding`, the scan that shows it (`shown_by`) and their `score`, a scan
    that has the right name (`named_like`), and the first scan of its `finger` and its `picture`.
    """
    count, name, touch = len(scans), scans["name"].to_numpy(), scans["touch"].to_numpy()
    pairs = pd.concat([pairs, pairs.rename(columns={"first": "second", "second": "first"})])
    pairs = pairs.sort_values(["score", "second"], ascending=[False, True], ignore_index=True)
    first, second, score = (pairs[column].to_numpy() for column in ("first", "second", "score"))
    same_name = (name[first] == name[second]) & (name[first] != NOBODY)
    same_touch = (touch[first] == touch[second]) & (touch[first] != NOBODY)

    # The frames of one touch are meant to be alike.
    copied = pairs["copy"].to_numpy(bool) & ~same_touch
    picture = _groups(count, pairs[copied])
    is_copy = (picture != np.arange(count)) & ((touch != touch[picture]) | (touch == NOBODY))
    name = np.where(is_copy, NOBODY, name)  # a copy is no second witness

    own = np.zeros(count)
    mates = same_name & ~same_touch & (picture[first] != picture[second])
    np.maximum.at(own, first[mates], score[mates])
    rivals = score >= np.minimum(_SHARE_OF_OWN * np.minimum(own[first], own[second]), 2 * threshold)
    links = pairs["copy"].to_numpy(bool) | ((score >= threshold) & (same_name | rivals))
    finger = _groups(count, pairs[links])
    # A weak match joins scans only where both sides are mostly of the name that it confirms.
    leader = _census(finger, name, names_are_fingers).drop_duplicates("finger")
    usual = leader.set_index("finger")["name"].reindex(finger, fill_value=NOBODY).to_numpy()
    as_usual = (usual[first] == name[first]) & (usual[second] == name[second])
    links |= same_name & as_usual & (score >= CONFIRMING)
    finger = _groups(count, pairs[links])

    finding, right_name = _by_names(finger, name, names_are_fingers)
    finding[np.bincount(finger, minlength=count)[finger] == 1] = "unmatched"
    finding[is_copy] = "copy"

    # The best match with the original, or with the right name, or else with any other.
    other_name = links & (name[first] != name[second]) & (name[second] != NOBODY)
    shows = np.where(is_copy[first], copied, other_name)
    best = np.where(is_copy[first], second == picture[first], name[second] == right_name[first])
    shown = pd.concat([pairs[shows & best], pairs[shows], pairs[links]]).drop_duplicates("first")
    shown = shown.set_index("first").reindex(range(count))
    is_suspect = np.isin(finding, ["copy", "mislabelled", "two_names"])
    bearers = (
        pd.Series(np.arange(count), name).groupby(level=0).first().drop(NOBODY, errors="ignore")
    )
    return pd.DataFrame(
        {
            "finding": finding,
            "shown_by": np.where(is_suspect, shown["second"].fillna(NOBODY), NOBODY).astype(int),
            "score": np.where(is_suspect, shown["score"], np.nan),
            "named_like": bearers.reindex(right_name, fill_value=NOBODY).to_numpy(),
            "finger": finger,
            "picture": picture,
        }
    )


def _by_names(finger: Numbers, name: Numbers, names_are_fingers: bool) -> tuple[NDArray, Numbers]:
    """Return what each scan's name calls for, and the name to give it, or NOBODY."""
    census = _census(finger, name, names_are_fingers)
    by_finger = census.groupby("finger")
    shared = by_finger["name"].transform("size") > 1
    owners = by_finger["belongs"].transform("sum")
    census["finding"] = "none"
    census.loc[shared & ~census["belongs"], "finding"] = "mislabelled"
    census.loc[(owners > 1) & census["belongs"], "finding"] = "two_names"
    owner = by_finger["name"].transform("first")
    is_wrong = (owners > 0) & (census["finding"] != "none") & (census["name"] != owner)
    census["right_name"] = owner.where(is_wrong, NOBODY)
    judged = pd.DataFrame({"finger": finger, "name": name}).merge(
        census, "left", ["finger", "name"]
    )
    return (
        np.array(judged["finding"].fillna("none"), object),
        judged["right_name"].fillna(NOBODY).to_numpy(int),
    )


def _census(finger: Numbers, name: Numbers, names_are_fingers: bool) -> pd.DataFrame:
    """Count each finger's scans by name, the likeliest first, and say which names belong there."""
    named = pd.DataFrame({"finger": finger, "name": name})[name != NOBODY]
    census = named.groupby(["finger", "name"]).size().reset_index(name="scans")
    if names_are_fingers:
        census["belongs"] = census.groupby("name")["scans"].rank("max", ascending=False) == 1
    else:
        most = census.groupby("finger")["scans"].transform("max")
        census["belongs"] = (census["scans"] > 1) | (most == 1)
    return census.sort_values(["belongs", "scans", "name"], ascending=[False, False, True])


def _groups(count: int, pairs: pd.DataFrame) -> Numbers:
    """Return for each scan the first of those that `pairs` join it to."""
    ends = pairs["first"].to_numpy(), pairs["second"].to_numpy()
    graph = sparse.coo_array((np.ones(len(pairs), bool), ends), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
