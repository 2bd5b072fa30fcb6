"""Does quality predict matching? Error against the share of scans discarded.

The error is the false non-match rate, at a fixed threshold, of the mated pairs that are left once
the worst scans are gone.
"""

import re
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location, writing
from fsdist.readers.tables import metadata
from fsdist.readers.tables.matching import match_scans
from fsdist.store.table import read_table

# 1 where higher is better
QUALITY_SCORES = {"quality": 1, "qs1": 1, "qs2": 1, "nfiq": -1}
REPORTED_SHARES = (0.05, 0.1, 0.2)
FALSE_MATCH_RATE = 0.001
STARTING_ERROR = 0.05  # where there are no non-mated pairs to set a threshold by

_MATED = dict.fromkeys(("1", "true", "yes", "mated", "genuine"), True) | dict.fromkeys(
    ("0", "false", "no", "non-mated", "nonmated", "impostor", "imposter"), False
)
_LAYER_FOLDER = re.compile(r"^(?:.*?[/\\])?(?:outer|inner)[/\\]")


class MatchingStudy(NamedTuple):
    threshold: float
    """A pair matches when its score is better than this."""
    mated_pairs: int
    non_mated_pairs: int
    false_non_match_rate: float
    false_match_rate: float
    unknown_scans: list[str]
    """Names that are not in the store. Their pairs are left out."""
    curves: pd.DataFrame
    """For each `score` and cut: the share of scans `discarded` and the `error` of the rest."""
    summary: pd.DataFrame
    """For each score, the error at some shares, and `area`: 1 is no use, and lower is better."""


def study_matching(
    store: Location,
    scores: Location,
    *,
    threshold: float | None = None,
    distance: bool = False,
    plot: Location | None = None,
) -> MatchingStudy:
    """Judge each quality score in `store` by a table of the user's matcher scores.

    The table has the columns `probe`, `reference` and `score`, and `mated` unless the store's
    `subject` and `finger` tell. With `distance`, lower scores are the better matches. The
    curves are drawn in `plot`, a .png, .svg or .pdf file.
    """
    scans = read_table(store)
    pairs = metadata.read_table(scores, ("probe", "reference")).rename(columns=str.lower)
    study = judge_quality(scans, pairs, threshold, distance)
    if plot is not None:
        _draw(study.curves, plot)
    return study


def judge_quality(
    scans: pd.DataFrame, pairs: pd.DataFrame, threshold: float | None = None, distance: bool = False
) -> MatchingStudy:
    """Do the same on tables in memory; `scans` is indexed by scan."""
    available = [name for name in QUALITY_SCORES if name in scans and scans[name].notna().any()]
    if not available:
        raise FsdistError("The store has no quality scores. Run `screen` or `features` first.")
    if "score" not in pairs or not pd.api.types.is_numeric_dtype(pairs["score"]):
        raise FsdistError("The table of pairs needs a column named score that holds numbers.")
    pairs, unknown = _with_scans(pairs, scans.index)
    mated = _mated(pairs, scans)
    if not mated.any():
        raise FsdistError("No pair of two different scans is mated, so there is no error to draw.")

    # A pair that the matcher could not score did not match.
    sign = -1 if distance else 1
    similarity = (sign * pairs["score"]).fillna(-np.inf).to_numpy(float)
    genuine, impostor = similarity[mated], similarity[~mated]
    if len(impostor) and _middle(genuine) < _middle(impostor):
        raise FsdistError(
            f"Mated pairs score {'higher' if distance else 'lower'} than the others. "
            "Give --distance when, and only when, lower scores are the better matches."
        )
    cut = _threshold(genuine, impostor) if threshold is None else sign * threshold
    errors = genuine <= cut

    used, ends = np.unique(pairs.loc[mated, ["probe", "reference"]], return_inverse=True)
    curves = {
        name: error_against_discard(
            QUALITY_SCORES[name] * scans.loc[used, name].to_numpy(float, na_value=np.nan),
            ends.reshape(-1, 2),
            errors,
        )
        for name in available
    }
    return MatchingStudy(
        threshold=sign * cut,
        mated_pairs=len(genuine),
        non_mated_pairs=len(impostor),
        false_non_match_rate=float(errors.mean()),
        false_match_rate=float(np.mean(impostor > cut)) if len(impostor) else np.nan,
        unknown_scans=unknown,
        curves=pd.concat(curves, names=["score", None]).reset_index(0).reset_index(drop=True),
        summary=pd.DataFrame([{"score": name, **_summary(c)} for name, c in curves.items()]),
    )


def error_against_discard(
    quality: np.ndarray, ends: np.ndarray, errors: np.ndarray
) -> pd.DataFrame:
    """Discard scans from the worst up; a pair goes with the first of its `ends`.

    Scans of equal quality go together, and those without one go first.
    """
    _, rank, counts = np.unique(
        np.where(np.isnan(quality), -np.inf, quality), return_inverse=True, return_counts=True
    )
    worse_end = rank[ends].min(axis=1)
    pairs, wrong = (
        np.bincount(worse_end, weights, len(counts))[::-1].cumsum()[::-1]
        for weights in (None, errors)
    )
    left = pairs > 0
    discarded = (counts.cumsum() - counts) / len(quality)
    return pd.DataFrame(
        {"discarded": discarded[left], "error": wrong[left] / pairs[left], "pairs": pairs[left]}
    )


def _draw(curves: pd.DataFrame, plot: Location) -> None:
    from matplotlib.figure import Figure

    kind = PurePath(plot).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise FsdistError(f"{plot}: name a .png, .svg or .pdf file.")
    figure = Figure(figsize=(6, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.groupby("score", sort=False):
        discarded = 100 * np.append(curve["discarded"], 1)
        axes.stairs(100 * curve["error"], discarded, baseline=None, label=name, linewidth=1.5)
    shown = curves.loc[curves["discarded"] <= 0.5, "error"]
    axes.set(xlim=(0, 50), ylim=(0, 110 * shown.max() or 1))
    axes.set(xlabel="Scans discarded (%)", ylabel="False non-match rate (%)")
    axes.legend(title="Discarded by", frameon=False)
    with writing(plot) as file:
        figure.savefig(file, format=kind)


def _summary(curve: pd.DataFrame) -> dict[str, float]:
    discarded, error = curve["discarded"].to_numpy(), curve["error"].to_numpy()
    widths = np.diff(np.minimum(discarded, REPORTED_SHARES[-1]), append=REPORTED_SHARES[-1])
    return {
        **{f"error_at_{share:.0%}": error[discarded <= share][-1] for share in REPORTED_SHARES},
        "area": widths @ error / REPORTED_SHARES[-1] / error[0] if error[0] else np.nan,
    }


def _middle(scores: np.ndarray) -> float:
    finite = scores[np.isfinite(scores)]
    return float(np.median(finite)) if len(finite) else np.nan


def _threshold(genuine: np.ndarray, impostor: np.ndarray) -> float:
    if len(impostor):
        return float(np.quantile(impostor, 1 - FALSE_MATCH_RATE, method="higher"))
    return float(np.quantile(genuine, STARTING_ERROR, method="lower"))


def _with_scans(pairs: pd.DataFrame, scans: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """Replace the matcher's file names by scans. A print that `extract` saved means its volume."""
    ends = pairs[["probe", "reference"]].fillna("(no name)")
    names = pd.unique(ends.to_numpy().ravel()).tolist()
    found = dict(zip(names, match_scans(names, scans), strict=True))
    left = [name for name in names if found[name] is None]
    volumes = match_scans([_LAYER_FOLDER.sub("", name) for name in left], scans)
    found |= zip(left, volumes, strict=True)
    unknown = [name for name in names if found[name] is None]
    named = pairs.assign(probe=ends["probe"].map(found), reference=ends["reference"].map(found))
    named = named.dropna(subset=["probe", "reference"])
    if named.empty:
        example = f", such as {unknown[0]!r}" if unknown else ""
        raise FsdistError(f"No pair names two scans of the store{example}. Use its `scan` column.")
    return named[named["probe"] != named["reference"]], unknown


def _mated(pairs: pd.DataFrame, scans: pd.DataFrame) -> np.ndarray:
    if "mated" in pairs:
        words = pairs["mated"].astype(str).str.lower().str.removesuffix(".0")
        mated = words.map(_MATED)
        if mated.isna().any():
            raise FsdistError(f"mated is {words[mated.isna()].iloc[0]!r} for a pair. Write 1 or 0.")
        return mated.to_numpy(bool)
    fingers = scans.reindex(columns=["subject", "finger"])
    probes, references = fingers.loc[pairs["probe"]], fingers.loc[pairs["reference"]]
    if probes.isna().any(axis=None) or references.isna().any(axis=None):
        raise FsdistError(
            "Cannot tell which pairs show the same finger. Add a column named mated (1 or 0), "
            "or give every scan a subject and a finger in the store's metadata."
        )
    return (probes.to_numpy() == references.to_numpy()).all(axis=1)
