"""A store's results as one HTML file."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

import fsdist
from fsdist.drawing.destination import MAKER, checked_destination
from fsdist.errors import FsdistError
from fsdist.locations import Location, write_file
from fsdist.reports.kinds import KINDS
from fsdist.reports.page.browsing import browsing_data
from fsdist.reports.page.columns import size_of
from fsdist.reports.page.marks import marking_data
from fsdist.reports.page.pictures import USUAL_COUNT, picture_scans
from fsdist.reports.page.rendering import render_page
from fsdist.reports.prints.detection import detection_in
from fsdist.reports.prints.rates import error_rates_of
from fsdist.reports.prints.studies import studies_of
from fsdist.reports.story.choosing import in_order_of_interest
from fsdist.reports.story.failures import cause_numbers, causes_of
from fsdist.reports.story.findings import FINDINGS, IDENTITY, Pair, audit_of
from fsdist.reports.story.outcomes import Story, simulated_count
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import table_of

MOST_SCANS = 2_000_000

_PAGE_BYTES = 23 * 10**6
_PICTURE_BYTES = (3 * 10**6, 10 * 10**6)  # the least and the most, whatever the table leaves
_ROWS_WITHOUT_SCRIPTS = 200


@dataclass(frozen=True)
class Report:
    """What `report` wrote."""

    file: str
    bytes: int
    headline: str
    scans: int
    pictured: int
    """How many scans have pictures in the file."""
    notes: list[str]


def report(
    store: Location,
    file: Location,
    *,
    where: str | None = None,
    pictures: bool | int = True,
    studies: bool | None = None,
    title: str | None = None,
    name: str | None = None,
) -> Report:
    """Write one HTML file on a store's results, which works offline.

    Parameters
    ----------
    store : path or s3:// URL
        It is only read.
    file : path or s3:// URL
        Ends in `.html`. It may replace an earlier report, but no other file.
    where : str, optional
        An SQL condition that chooses the scans.
    pictures : bool or int
        How many scans to draw. By default up to 100, and with False none, so that the file holds
        no fingerprint.
    studies : bool, optional
        Whether to run the studies on prints, which take longer than all the rest. By default
        the page only offers them.
    title : str, optional
        A name in place of the store's.
    name : str, optional
        The `detect --name` whose predictions the report is about. By default, those that have no
        name, or else the first. The error rates show all.

    Returns
    -------
    Report
        The file, its size, its headline, and notes on what could not be shown.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", 1, frames=1, resolutions=[500], pressures=["normal"])
    >>> _ = fsdist.ingest_prints("files", "store", ppi=500, workers=1)
    >>> fsdist.report("store", "report.html", pictures=False).headline
    '6 prints, not yet measured'
    """
    if pictures < 0:
        raise FsdistError(f"The number of scans to picture cannot be {pictures}.")
    url = checked_destination(file, (".html", ".htm"))
    contents = Contents(Store.open(store))
    whole = table_of(contents)
    table = _chosen(whole, where)
    detection, audit, causes = (
        detection_in(table, whole, name),
        audit_of(table),
        causes_of(table["reason"]),
    )
    story = KINDS[contents.store.kind].story(contents, detection, audit)
    rates = error_rates_of(detection, story)

    store_id = contents.store.identity()
    marking, derived = marking_data(
        whole, table.index, contents.stated_at("mark"), store_id, story.mark_meaning
    )
    derived["_cause"] = cause_numbers(causes, table.index)
    data, left_out = browsing_data(table, contents.variables, story, derived)
    notes = [f"There was no room for the columns {', '.join(left_out)}."] if left_out else []

    count, pairs = USUAL_COUNT if pictures is True else pictures, audit.pairs if audit else []
    order = in_order_of_interest(story, table[story.score], pairs, count)
    least, most = _PICTURE_BYTES
    room = min(most, max(least, _PAGE_BYTES - sum(map(size_of, data["columns"]))))
    drawn = picture_scans(contents, order, count, room)
    notes += [f"{scan}: {each['problem']}" for scan, each in drawn.items() if "problem" in each]
    seen = [scan for scan, each in drawn.items() if "problem" not in each]
    story = story._replace(galleries=story.galleries if seen else [])
    why = "holds pictures of only some scans" if pictures else "holds no pictures"
    data |= {
        "marking": marking,
        "tradeOff": rates and rates.trade_off,
        "whyNoPictures": f"This report {why}. The command below draws this one.",
        "store": contents.store.url if pictures else "STORE",  # a report to share has no path
        "identity": [column for column in IDENTITY if column in table and column not in left_out],
        **_picture_data(table.index, story, drawn, seen, pairs),
    }

    shown = [each["name"] for each in data["columns"] if _has(table, each["name"])]
    context = {
        "maker": MAKER,
        "version": fsdist.__version__,
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "name": title or contents.store.url.replace("\\", "/").rpartition("/")[2],
        "where": where,
        "scans": len(table),
        "simulated": simulated_count(table),
        "story": story,
        "counts": story.outcomes.value_counts().to_dict(),
        "provenance": detection.provenance(),
        "has_scores": story.passing.over(story.outcomes).among and table[story.score].notna().any(),
        "rates": rates,
        "audit": audit,
        "findings": FINDINGS,
        "studies": studies_of(contents, table, studies),
        "causes": causes,
        "shareable": not pictures,
        "pictured": len(seen),
        "first_rows": story.outcomes[order[:_ROWS_WITHOUT_SCRIPTS]].to_dict(),
        "glossary": [contents.variables[name] for name in shown if name in contents.variables],
        "notes": notes,
        "data": data,
    }
    page = render_page(context).encode(errors="backslashreplace")
    write_file(url, page)
    return Report(url, len(page), story.headline, len(table), len(seen), notes)


def _has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def _chosen(table: pd.DataFrame, where: str | None) -> pd.DataFrame:
    if where is not None:
        from fsdist.store.views.selection import select  # DuckDB is slow to load

        if (table := select(table, where)).empty:
            raise FsdistError(f"No scan meets the condition {where}.")
    if len(table) > MOST_SCANS:
        raise FsdistError(
            f"A report holds at most {MOST_SCANS:,} scans, and these are {len(table):,}. "
            "Choose some with --where."
        )
    return table


def _picture_data(
    scans: pd.Index, story: Story, drawn: dict[str, Any], seen: list[str], pairs: list[Pair]
) -> dict[str, Any]:
    """The page knows a scan by its row. One outside the report has none, and is not shown."""

    def row_of(scan: str) -> int | None:
        return int(scans.get_loc(scan)) if scan in scans else None

    return {
        "pictures": {row_of(scan): each for scan, each in drawn.items()},
        "pictured": list(map(row_of, seen)),
        "galleries": [
            {
                "id": each.id,
                "title": each.title,
                "outcomes": each.outcomes,
                "isRanked": each.is_ranked,
            }
            for each in story.galleries
        ],
        "pairs": [
            {"label": finding.label, "tone": finding.tone, "rows": list(map(row_of, pair[1:]))}
            for pair in pairs
            for finding in [FINDINGS[pair.finding]]
        ],
    }
