"""The job that checks a database for copies and wrong names."""

import io
import time
from functools import lru_cache
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from fsdist.errors import DamagedData, ScanError
from fsdist.jobs.matching.names import finger_numbers, numbered
from fsdist.jobs.matching.rosters import Roster, read_picture, roster_of
from fsdist.jobs.matching.tiles import TileWork, chosen_pairs, over_tiles
from fsdist.locations import Location, write_file
from fsdist.measure import Measure
from fsdist.prints.matching import copies
from fsdist.prints.matching.findings import (
    CHANCE_LIMIT,
    CONFIRMING,
    FINDINGS,
    LEAST_THRESHOLD,
    NOBODY,
    Numbers,
    findings,
    threshold_for,
)
from fsdist.prints.matching.measures import METHOD_VERSION
from fsdist.prints.matching.scores import paired_places
from fsdist.runtime.recording import record_rows, settings_of
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.spreadsheets import write_csv
from fsdist.store.arrays.pairs import CORRECTIONS
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.records.rows import as_rows
from fsdist.variables import matching

_BINS = round(10 * CHANCE_LIMIT) + 1
_PICTURES_HELD = 32  # suspects come in runs of one finger
_HEADINGS = {"copy": "Copies", "mislabelled": "Mislabelled", "two_names": "Under two names"}


class _Searched(NamedTuple):
    pairs: np.ndarray
    """The few that may show one finger: both places, the score, and whether it is a copy."""
    histogram: Numbers
    """Of the scores of those that are not mated."""
    unread: dict[int, str]
    """The places of the scans whose pixels could not be read, and why."""


@takes_run_options
def audit(
    store: Location,
    *,
    where: str | None = None,
    corrections: Location | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Compare every scan with every other, and give each a `finding`.

    A scan is a `copy` of another, `mislabelled`, one of a finger with `two_names`, `unmatched`, or
    has `none` of these. `finding_with` is the scan that shows it. No metadata is changed.

    Parameters
    ----------
    store : path or URL
        A store of prints or of volumes. Its `subject` and `finger` are the names to check.
    where : str, optional
        An SQL condition that chooses the scans. They are compared only with each other.
    corrections : path or URL, optional
        Where to write the proposed names, as a CSV table for `annotate`. By default they go to
        corrections.csv in the store, if there are any.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> fsdist.audit("store").counts
    {'with no finding': 12}
    """
    started = time.perf_counter()
    with Run(**options) as run:
        summary = Summary("audit", run.dry_run)
        roster = roster_of(run, Store.open(store), where, summary)
        names, are_fingers = _names(roster.table, summary)
        pairs, threshold = _matches(run, roster, names if are_fingers else None, summary)
        if len(roster.chosen) and not run.dry_run:
            rows, renamed = _judged(roster, names, are_fingers, pairs, threshold)
            _record(run, roster.store, rows, summary)
            _tell(summary, rows, threshold)
            _propose(roster.store, corrections, renamed, summary)
    summary.seconds = time.perf_counter() - started
    return summary


def _names(table: pd.DataFrame, summary: Summary) -> tuple[Numbers, bool]:
    """Number the names to check, and say whether they are those of fingers or only of people."""
    fingers, subjects = finger_numbers(table), table.reindex(columns=["subject"])
    if (fingers != NOBODY).any():
        return fingers, True
    is_known = subjects["subject"].notna()
    checked = "only subjects were checked" if is_known.any() else "no names were checked"
    summary.notes.append(f"The metadata has no `finger`, so {checked}. `fsdist annotate` adds it.")
    return numbered(subjects, is_known), False


def _matches(
    run: Run, roster: Roster, fingers: Numbers | None, summary: Summary
) -> tuple[pd.DataFrame, float]:
    """Return the pairs that may show one finger, and the score that proves it in this database."""
    fingers = np.full(len(roster.seats), NOBODY) if fingers is None else fingers
    contents = pd.factorize(pd.Index([seat.stamp for seat in roster.seats]))[0]
    about = np.stack([fingers, contents], axis=1)
    found, histogram = [np.zeros((0, 4), np.int32)], np.zeros(_BINS, int)
    for _, _, (some, counts, unread) in over_tiles(run, roster, summary, _search_tile, about):
        found.append(some)
        histogram += counts
        summary.failed |= {
            roster.table.index[place]: f"it could not be checked for copies: {why}"
            for place, why in unread.items()
            if place != NOBODY
        }
    pairs = pd.DataFrame(np.concatenate(found), columns=["first", "second", "score", "copy"])
    return pairs.assign(score=pairs["score"] / 10), threshold_for(histogram)


def _search_tile(tile: TileWork, ours: Numbers, theirs: Numbers) -> _Searched:
    """Boil a tile down on the worker.

    `ours` and `theirs` have for each seat the number of its finger, and that of its content.
    """
    scores, chosen = tile.scores(), chosen_pairs(tile.rows, tile.columns)
    mated, identical = ((ours[:, [n]] == theirs[:, n]) & (theirs[:, n] != NOBODY) for n in (0, 1))
    unread: dict[int, str] = {}
    is_copy = _copies_in(tile, identical, unread) | identical
    matter = is_copy | (scores >= 10 * LEAST_THRESHOLD) | (mated & (scores >= 10 * CONFIRMING))
    i, j = np.nonzero(chosen & matter)
    found: list[np.ndarray] = [tile.rows.places[i], tile.columns.places[j]]
    found += [scores[i, j], is_copy[i, j]]
    others = np.minimum(scores[chosen & ~mated], _BINS - 1)
    histogram = np.bincount(others, minlength=_BINS)
    return _Searched(np.stack(found, axis=1).astype(np.int32), histogram, unread)


def _copies_in(tile: TileWork, identical: np.ndarray, unread: dict[int, str]) -> np.ndarray:
    """Look at the pixels of the pairs whose minutiae fit suspiciously well."""
    if "copies" in tile.arrays:
        return tile.arrays["copies"]

    @lru_cache(_PICTURES_HELD)
    def picture(is_row: bool, seat: int) -> np.ndarray | None:
        block = tile.rows if is_row else tile.columns
        entry = block.entries[seat]
        assert entry
        try:
            return copies.softened(read_picture(tile.store, entry))
        except (DamagedData, ScanError) as error:
            unread[int(block.places[seat])] = str(error)
            return None

    is_copy = np.zeros(tile.scores().shape, bool)
    for i, j in np.argwhere((tile.scores() >= 10 * copies.LEAST_COPY_SCORE) & ~identical).tolist():
        ours, theirs = tile.galleries()
        if copies.lies_rigidly(*(places := paired_places(ours, i, theirs, j))):
            one, other = picture(True, i), picture(False, j)
            if one is not None and other is not None:
                is_copy[i, j] = copies.difference(one, other, *places) <= copies.MOST_DIFFERENCE
    if not unread:  # or the next audit looks again
        tile.arrays["copies"] = is_copy
    return is_copy


def _judged(
    roster: Roster, names: Numbers, are_fingers: bool, pairs: pd.DataFrame, threshold: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each chosen scan's results, and the names that some should have."""
    order = _originals_first(roster)
    table, number = roster.table.iloc[order], np.zeros(len(roster.seats), int)
    number[order] = np.arange(len(order))
    touches = table.reindex(columns=["subject", "finger", "sensor", "split", "touch"])
    found = findings(
        pd.DataFrame({"name": names[order], "touch": numbered(touches, touches["touch"].notna())}),
        pairs.assign(first=number[pairs["first"]], second=number[pairs["second"]]),
        threshold,
        are_fingers,
    ).set_index(table.index)
    groups = np.array([digest_of(roster.seats[place].key) for place in order])
    rows = pd.DataFrame(
        {
            "finding": found["finding"].astype("str"),
            "finding_with": pd.Series(table.index[found["shown_by"]], table.index),
            "finding_score": found["score"],
            "finger_group": groups[found["finger"]],
            "copy_group": groups[found["picture"]],
        }
    )
    rows["finding_with"] = rows["finding_with"].where(found["shown_by"] != NOBODY)
    models = found.loc[found["named_like"] != NOBODY, "named_like"]
    columns = ["subject", "finger"] if are_fingers else ["subject"]
    renamed = table.filter(columns).iloc[models].set_index(models.index)
    return rows.sort_index(), renamed.dropna(axis="columns", how="all").sort_index()


def _originals_first(roster: Roster) -> Numbers:
    """Order the chosen scans so that a crop follows its source, and test follows train."""
    table = roster.table.iloc[roster.chosen].reindex(columns=["shape", "split"])
    claims = pd.DataFrame(
        {
            "size": [
                -np.prod([int(side) for side in shape.split("x")]) for shape in table["shape"]
            ],
            "is_test": table["split"] == "test",
            "length": table.index.str.len(),  # as in "a - Copy"
            "place": roster.chosen,
        }
    )
    return claims.sort_values(["size", "is_test", "length", "scan"])["place"].to_numpy()


def _record(run: Run, store: Store, rows: pd.DataFrame, summary: Summary) -> None:
    # Findings hold only among the scans that were audited together, so other rows go out of date.
    version = {"method": METHOD_VERSION, "scans": digest_of(rows.index.tolist())}
    measure = Measure("audit", version=version, variables=matching.VARIABLES, auxiliary=True)
    stored = run.contents(store).finished(measure.name, settings_of(measure))
    is_latest = len(run.contents(store).finished(measure.name)) == len(stored) == len(rows)
    if is_latest and stored.reindex_like(rows).astype("str").equals(rows.astype("str")):
        return
    with run.recording(store, measure.name, summary, measure.settings):
        records = rows.assign(_with=rows["finding_with"]).reset_index().to_dict("records")
        record_rows(run, store, measure, as_rows(records))


def _tell(summary: Summary, rows: pd.DataFrame, threshold: float) -> None:
    counts = rows["finding"].value_counts().reindex(FINDINGS).dropna()
    summary.counts = {k.replace("none", "with no finding"): int(n) for k, n in counts.items()}
    for finding, heading in _HEADINGS.items():
        suspects = rows.loc[rows["finding"] == finding, ["finding_with", "finding_score"]]
        if lines := [f"{s}, like {other} ({score:g})" for s, other, score in suspects.itertuples()]:
            summary.lists[heading] = lines
    summary.notes.append(f"In a database of this size, a score of {threshold:g} shows one finger.")


def _propose(
    store: Store, location: Location | None, renamed: pd.DataFrame, summary: Summary
) -> None:
    write_csv(renamed.reset_index(), file := io.BytesIO())
    own = file.getvalue() if location is None and len(renamed) else None
    if store.read_if_there(CORRECTIONS) != own:
        store.delete([CORRECTIONS])
        if own:
            store.write(CORRECTIONS, own)
    if location is not None:
        write_file(location, file.getvalue())
    location = location or f"{store.url}/{CORRECTIONS}"
    if len(renamed):
        summary.notes.append(
            f"Corrections proposed: {len(renamed):,}. Check them in the report, then run "
            f"`fsdist annotate {store.url} {location}` and audit again."
        )
