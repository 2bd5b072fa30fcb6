"""Does quality predict matching? Error against the share of scans discarded.

The error is the false non-match rate, at a fixed threshold, of the mated pairs that are left once
the worst scans are gone.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.matching import scored_tables
from fsdist.jobs.matching.names import are_mated, finger_numbers
from fsdist.locations import Location, writing
from fsdist.prints.matching.findings import NOBODY
from fsdist.readers.tables import metadata
from fsdist.readers.tables.matching import match_scans
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.text import printable
from fsdist.variables import VARIABLES

# 1 where higher is better
QUALITY_SCORES = {"quality": 1, "qs1": 1, "qs2": 1, "nfiq": -1}
REPORTED_SHARES = (0.05, 0.1, 0.2)
FALSE_MATCH_RATE = 0.001
STARTING_ERROR = 0.05  # where there are no non-mated pairs to set a threshold by

_MATED = dict.fromkeys(("1", "true", "yes", "mated", "genuine"), True) | dict.fromkeys(
    ("0", "false", "no", "non-mated", "nonmated", "impostor", "imposter"), False
)
_NAME_THEM = "Give each scan a `finger`, and a `subject` if need be, with `fsdist annotate`"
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
    failed: Mapping[str, str] = {}
    """The scans that the built-in matcher could not take, each with the reason."""


@takes_run_options
def study_matching(
    store: Location,
    scores: Location | None = None,
    *,
    quality: Sequence[str] = (),
    lower_is_better: Sequence[str] = (),
    threshold: float | None = None,
    distance: bool = False,
    where: str | None = None,
    plot: Location | None = None,
    **options: Unpack[RunOptions],
) -> MatchingStudy:
    """Judge quality scores by how well they foretell a matcher's errors.

    Parameters
    ----------
    store : path or URL
        A store of prints or of volumes.
    scores : path or URL, optional
        Your own matcher's table, with the columns `probe`, `reference` and `score`, and `mated`
        unless the store's `finger` and `subject` tell. By default, the pairs of `match`.
    quality : sequence of str
        The columns to judge, in which higher is better. By default, fsdist's own quality scores
        and every column of numbers that you have added.
    lower_is_better : sequence of str
        More columns to judge, which run the other way.
    threshold : float, optional
        The matcher's threshold. By default, that for 0.1% false matches.
    distance : bool
        Whether lower scores are the better matches.
    where : str, optional
        An SQL condition that chooses the scans.
    plot : path or URL, optional
        A .png, .svg or .pdf file to draw the curves in.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> _ = fsdist.apply("store", np.std, name="contrast")
    >>> study = fsdist.study_matching("store")
    >>> study.mated_pairs, study.summary["score"].tolist()
    (30, ['contrast'])
    """
    if plot is not None and _picture_kind(plot) not in ("png", "svg", "pdf"):
        raise FsdistError(f"{plot}: name a .png, .svg or .pdf file.")
    summary = Summary("study matching")
    with Run(**options) as run:
        opened = Store.open(store)
        scans, chosen = run.table(opened), run.selected(opened, where)
        signs = quality_signs(scans, quality, lower_is_better)
        if scores is not None:
            pairs = metadata.read_table(scores, ("probe", "reference")).rename(columns=str.lower)
        elif distance or run.dry_run:
            raise FsdistError("--distance is for a table of scores, and a study has no dry run.")
        elif (finger_numbers(scans) == NOBODY).all():
            raise FsdistError(f"Cannot tell which scans show one finger. {_NAME_THEM}.")
        else:
            empty, parts = scored_tables(run, opened, where, summary)
            pairs = pd.concat([empty, *parts], ignore_index=True)
    study = judge_quality(scans, pairs, threshold, distance, signs, chosen)
    if plot is not None:
        _draw(study.curves, plot)
    return study._replace(failed=summary.failed)


def quality_signs(
    scans: pd.DataFrame, higher: Sequence[str] = (), lower: Sequence[str] = ()
) -> dict[str, int]:
    """Return the columns to judge, each with 1 if higher is better and -1 if lower is."""
    numbers = [
        name for name in scans.select_dtypes(["number", "bool"]) if scans[name].notna().any()
    ]
    higher, lower = ([names] if isinstance(names, str) else names for names in (higher, lower))
    if unfit := [name for name in (*higher, *lower) if name not in numbers]:
        raise FsdistError(
            f"The store has no numbers in a column {unfit[0]}. It has them in {', '.join(numbers)}."
        )
    own = [name for name in QUALITY_SCORES if name in numbers]
    added = [name for name in numbers if name not in VARIABLES and scans[name].nunique() > 2]
    signs = {name: QUALITY_SCORES.get(name, 1) for name in higher or (*own, *added)}
    if not (signs := signs | dict.fromkeys(lower, -1)):
        raise FsdistError("The store has no quality scores. Run `screen` or `features` first.")
    return signs


def judge_quality(
    scans: pd.DataFrame,
    pairs: pd.DataFrame,
    threshold: float | None = None,
    distance: bool = False,
    signs: dict[str, int] | None = None,
    chosen: pd.Index | None = None,
) -> MatchingStudy:
    """Do the same on tables in memory; `scans` is indexed by scan."""
    signs = signs or quality_signs(scans)
    if pairs.empty:
        raise FsdistError("There are no pairs of scans to study.")
    if "score" not in pairs or not pd.api.types.is_numeric_dtype(pairs["score"]):
        raise FsdistError("The table of pairs needs a column named score that holds numbers.")
    pairs, unknown = _with_scans(pairs, scans.index)
    if chosen is not None:
        pairs = pairs[pairs["probe"].isin(chosen) & pairs["reference"].isin(chosen)]
    told = _mated(pairs, scans)
    pairs, mated = pairs[~told.isna()], told.dropna().to_numpy(bool)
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
            signs[name] * scans.loc[used, name].to_numpy(float, na_value=np.nan),
            ends.reshape(-1, 2),
            errors,
        )
        for name in signs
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

    figure = Figure(figsize=(6, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.groupby("score", sort=False):
        discarded = 100 * np.append(curve["discarded"], 1)
        axes.stairs(
            100 * curve["error"], discarded, baseline=None, label=_as_label(name), linewidth=1.5
        )
    shown = curves.loc[curves["discarded"] <= 0.5, "error"]
    axes.set(xlim=(0, 50), ylim=(0, 110 * shown.max() or 1))
    axes.set(xlabel="Scans discarded (%)", ylabel="False non-match rate (%)")
    axes.legend(title="Discarded by", frameon=False)
    with writing(plot) as file:
        figure.savefig(file, format=_picture_kind(plot))


def _as_label(name: object) -> str:
    """Keep matplotlib from reading a column's name as a formula."""
    return printable(name).replace("$", r"\$")


def _picture_kind(plot: Location) -> str:
    return PurePath(plot).suffix.lower().removeprefix(".")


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


def _mated(pairs: pd.DataFrame, scans: pd.DataFrame) -> pd.arrays.BooleanArray:
    """Say which pairs show one finger. Those of which nothing tells are left missing."""
    if "mated" in pairs:
        words = pairs["mated"].astype("str").str.lower().str.removesuffix(".0")
        mated = words.map(_MATED).astype("boolean").array
        if len(odd := words[mated.isna() & words.notna()]):
            raise FsdistError(f"mated is {odd.iloc[0]!r} for a pair. Write 1 or 0.")
    else:
        fingers = pd.Series(finger_numbers(scans), scans.index)
        mated = are_mated(*(fingers[pairs[end]].to_numpy() for end in ("probe", "reference")))
    if len(pairs) and mated.isna().all():
        raise FsdistError(
            "Cannot tell which pairs show the same finger. Add a column named mated (1 or 0). "
            f"Or: {_NAME_THEM}."
        )
    return mated
