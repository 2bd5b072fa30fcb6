"""The experiments of Sousedik and Busch (2014), on any screened store. No voxel is read.

The numbers of equations, figures and sections are theirs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.analysis.calibration.marks import good_or_bad, judged_scans
from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.store.arrays.scans import read_arrays
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_scanner
from fsdist.store.views.contents import SCREEN, Contents

LEVELS = tuple(step / 5 for step in range(11))  # a in equation 10
SCORES = {"quality": 1, "qs1": 1, "qs2": 1, "d_outer": -1}  # 1 where higher is better
FALSE_REJECTION_RATES = (0.01, 0.03)
_BINS = 20


class Study(NamedTuple):
    table: pd.DataFrame
    """What to draw."""
    summary: pd.DataFrame
    """The headline figures, with the paper's in a row of their own."""
    notes: list[str]


def study_shaking(
    store: Location, *, count: int = 50, where: str | None = None, seed: int = 0
) -> Study:
    """Add equation 10's shaking to up to `count` accepted scans, and score them again (figure 9).

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes that has been screened.
    count : int
        How many scans at most.
    where : str, optional
        An SQL condition that chooses the scans.
    seed : int
        Draws the scans and the shaking.

    Returns
    -------
    Study
        Its table has the mean and the deviation of `qs1` at each level `a`.

    Examples
    --------
    >>> _ = fsdist.write_volumes("scans", 5, shape=(120, 120, 256))
    >>> _ = fsdist.ingest_oct(
    ...     "scans", "store", scanner="scans/scanner.toml", metadata="scans/truth.csv"
    ... )
    >>> _ = fsdist.screen("store")
    >>> list(fsdist.study_shaking("store").table)
    ['a', 'qs1', 'deviation', 'n']
    """
    if count < 1 or seed < 0:
        raise FsdistError("The study needs a count of 1 or more and a seed of 0 or more.")
    opened = Store.open(store, "oct")
    steady, notes = _accepted(opened, where)
    chosen = steady.sample(min(count, len(steady)), random_state=seed).index
    arrays = read_arrays(opened, Contents(opened).finished(SCREEN).loc[chosen])
    scanner = stored_scanner(opened) or BUILT_IN["oct-finger"]
    layers = (maps["outer_depth"] for _, maps in arrays)
    return shake_layers(layers, scanner, seed=seed)._replace(notes=notes)


def shake_layers(
    layers: Iterable[np.ndarray], scanner: Scanner, levels: Sequence[float] = LEVELS, seed: int = 0
) -> Study:
    """Do the same on maps of `outer_depth` in memory."""
    # Of the studies, only this one needs the kernels.
    from fsdist.oct.layers.ascans import SIDE
    from fsdist.oct.layers.surfaces import fit_surface
    from fsdist.oct.quality.evidence import paper_scores
    from fsdist.simulate.oct.motion import shaking_um
    from fsdist.simulate.oct.traits import draw_traits

    rng = np.random.default_rng(seed)
    unit = replace(draw_traits(rng), shake=1, shaking="smooth")
    rows = []
    for outer in layers:
        y_um = np.arange(len(outer)) * SIDE * scanner.voxel_um.y
        for level in levels:
            moved = level * shaking_um(rng, y_um, unit) / scanner.voxel_um.z
            shaken = outer + moved.astype(np.float32)[:, None]
            rows.append((level, paper_scores(shaken, fit_surface(shaken, scanner), scanner)["qs1"]))
    trials = pd.DataFrame(rows, columns=["a", "qs1"])
    table = trials.groupby("a")["qs1"].agg(qs1="mean", deviation="std", n="count").reset_index()
    here = {
        "correlation": table["a"].corr(table["qs1"]),
        "correlation_of_single_scans": trials["a"].corr(trials["qs1"]),
        "n": table["n"].max(),
    }
    return Study(table, _beside_paper(here, {"correlation": -0.96}), [])


def study_d_outer(store: Location, *, where: str | None = None) -> Study:
    """Describe `d_outer` over the accepted scans (section 4.3).

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes that has been screened.
    where : str, optional
        An SQL condition that chooses the scans.

    Returns
    -------
    Study
        Its table is the histogram.

    Examples
    --------
    >>> _ = fsdist.write_volumes("scans", 5, shape=(120, 120, 256))
    >>> _ = fsdist.ingest_oct(
    ...     "scans", "store", scanner="scans/scanner.toml", metadata="scans/truth.csv"
    ... )
    >>> _ = fsdist.screen("store")
    >>> list(fsdist.study_d_outer("store").table)
    ['from', 'to', 'scans']
    """
    opened = Store.open(store, "oct")
    scans, notes = _accepted(opened, where)
    values = scans["d_outer"].dropna()
    counts, edges = np.histogram(values, min(_BINS, max(1, len(values) // 2)))
    table = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "scans": counts})
    here = {"mean": values.mean(), "deviation": values.std(ddof=0), "n": len(values)}
    scanner, paper = stored_scanner(opened), BUILT_IN["oct-finger"].voxel_um.z
    if scanner and not np.isclose(scanner.voxel_um.z, paper, rtol=0.01):
        notes.append(f"A voxel is {scanner.voxel_um.z:.3g} µm here, and {paper:.3g} in the paper.")
    return Study(table, _beside_paper(here, {"mean": 3.06, "deviation": 1.2}), notes)


def study_detection(
    store: Location,
    *,
    labels: str | None = None,
    marks: Location | None = None,
    where: str | None = None,
) -> Study:
    """Trace how each score tells the scans labelled bad from the good ones (figures 10 and 11).

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes that has been screened.
    labels : str, optional
        A column of good and bad. By default `mark`, or else `truth`.
    marks : path or URL, optional
        Take that column from this table, and not from the store.
    where : str, optional
        An SQL condition that chooses the scans.

    Returns
    -------
    Study
        Its table has the shares `good_rejected` and `bad_found` at each `score` and `threshold`.

    Examples
    --------
    >>> _ = fsdist.write_volumes("scans", 5, shape=(120, 120, 256))
    >>> _ = fsdist.ingest_oct(
    ...     "scans", "store", scanner="scans/scanner.toml", metadata="scans/truth.csv"
    ... )
    >>> _ = fsdist.screen("store")
    >>> list(fsdist.study_detection("store").table)
    ['score', 'threshold', 'good_rejected', 'bad_found']
    """
    opened = Store.open(store, "oct")
    scans, notes = judged_scans(opened, where)
    good, more = good_or_bad(opened, scans, labels, marks)
    return detection_curves(scans.loc[good.index], good.to_numpy())._replace(notes=notes + more)


def detection_curves(scans: pd.DataFrame, good: np.ndarray) -> Study:
    """Do the same on rows of results in memory. A scan without a score ranks as the worst."""
    curves = {
        name: _curve(scans[name].to_numpy(float), sign, good) for name, sign in SCORES.items()
    }
    rows = [
        {"score": name, **_headline(curve), "good": good.sum(), "bad": (~good).sum()}
        for name, curve in curves.items()
    ]
    paper = {"score": "qs1 in the paper", "found_at_3%": 0.98}
    table = pd.concat(curves, names=["score", None]).reset_index(0).reset_index(drop=True)
    return Study(table, pd.DataFrame([*rows, paper]), [])


def _curve(scores: np.ndarray, sign: int, good: np.ndarray) -> pd.DataFrame:
    """Reject the scans at each threshold and those that are worse."""
    cuts, rank = np.unique(np.where(np.isnan(scores), -np.inf, sign * scores), return_inverse=True)
    rejected, found = (np.bincount(rank, among).cumsum() / among.sum() for among in (good, ~good))
    return pd.DataFrame({"threshold": sign * cuts, "good_rejected": rejected, "bad_found": found})


def _headline(curve: pd.DataFrame) -> dict[str, float]:
    rejected, found = (np.append(0, curve[name]) for name in ("good_rejected", "bad_found"))
    return {
        **{f"found_at_{rate:.0%}": found[rejected <= rate].max() for rate in FALSE_REJECTION_RATES},
        "equal_error": float(np.interp(1, rejected + found, rejected)),
        "area": float(np.trapezoid(found, rejected)),
    }


def _accepted(store: Store, where: str | None) -> tuple[pd.DataFrame, list[str]]:
    scans, notes = judged_scans(store, where)
    if not scans["accepted"].any():
        raise FsdistError("The study needs accepted scans, and every one is rejected.")
    return scans[scans["accepted"]], notes


def _beside_paper(here: dict[str, float], paper: dict[str, float]) -> pd.DataFrame:
    return pd.DataFrame([{"source": "this store", **here}, {"source": "the paper", **paper}])
