"""A store's results as one HTML file."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

import fsdist
from fsdist.drawing.destination import MAKER, checked_destination
from fsdist.errors import FsdistError
from fsdist.locations import Location, write_file
from fsdist.reports.browsing import browsing_data
from fsdist.reports.choosing import by_interest
from fsdist.reports.columns import describe, size_of
from fsdist.reports.detection import error_rates_of, studies_of
from fsdist.reports.failures import causes_of
from fsdist.reports.outcomes import WRONG, simulated_count
from fsdist.reports.page import render_page
from fsdist.reports.pictures import USUAL_COUNT, Pictures, picture_scans
from fsdist.reports.print_story import classes_of, print_story
from fsdist.reports.story import Story
from fsdist.reports.volume_story import volume_story
from fsdist.store.contents import Contents
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_scanner
from fsdist.store.selection import select
from fsdist.store.table import table_of
from fsdist.variables import RESERVED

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
) -> Report:
    """Write a report on the scans that meet the SQL condition `where`. It works offline.

    `pictures` is how many scans to draw: by default up to 100, and with False none, so that the
    file holds no fingerprint. The `studies` on prints run by default where they are quick.
    """
    if pictures < 0:
        raise FsdistError(f"The number of scans to picture cannot be {pictures}.")
    url = checked_destination(file, (".html", ".htm"))
    contents = Contents(Store.open(store))
    table = _chosen(contents, where)
    is_oct = contents.store.kind == "oct"
    story = volume_story(table, stored_scanner(contents.store)) if is_oct else print_story(table)
    data, left_out = browsing_data(table, story)
    notes = [f"There was no room for the columns {', '.join(left_out)}."] if left_out else []

    order = _in_order_of_interest(table, story)
    drawn: dict[str, Pictures] = {}
    if pictures:
        least, most = _PICTURE_BYTES
        room = min(most, max(least, _PAGE_BYTES - sum(map(size_of, data["columns"]))))
        drawn = picture_scans(contents, order, USUAL_COUNT if pictures is True else pictures, room)
    problems = [f"{scan}: {each['problem']}" for scan, each in drawn.items() if "problem" in each]
    seen = [scan for scan, each in drawn.items() if "problem" not in each]
    mistakes = [scan for scan in seen if story.outcomes[scan] in WRONG]
    data |= _picture_data(table, drawn, mistakes or seen, contents.store, bool(pictures))

    context = {
        "maker": MAKER,
        "version": fsdist.__version__,
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "name": title or contents.store.url.rpartition("/")[2],
        "is_oct": is_oct,
        "where": where,
        "scans": len(table),
        "simulated": simulated_count(table),
        "story": story,
        "counts": story.outcomes.value_counts().to_dict(),
        "has_scores": bool(story.tallies) and table[story.score].notna().any(),
        "has_trade_off": classes_of(table).dropna().eq("Live").nunique() == 2,
        "rates": error_rates_of(table),
        "studies": None if is_oct else studies_of(_with_digests(table, contents), studies),
        "causes": causes_of(table),
        "shareable": not pictures,
        "pictured": len(seen),
        "shows_mistakes": bool(mistakes),
        "first_rows": story.outcomes[order[:_ROWS_WITHOUT_SCRIPTS]].to_dict(),
        "glossary": [describe(name) for name in table if name in RESERVED and table[name].count()],
        "notes": notes + problems,
        "data": data,
    }
    page = render_page(context).encode(errors="backslashreplace")
    write_file(url, page)
    return Report(url, len(page), story.headline, len(table), len(seen), notes + problems)


def _chosen(contents: Contents, where: str | None) -> pd.DataFrame:
    table = select(table_of(contents), where)
    if where and table.empty:
        raise FsdistError(f"No scan meets the condition {where}.")
    if len(table) > MOST_SCANS:
        raise FsdistError(
            f"A report holds at most {MOST_SCANS:,} scans, and these are {len(table):,}. "
            "Choose some with --where."
        )
    return table


def _in_order_of_interest(table: pd.DataFrame, story: Story) -> pd.Index:
    """Scans that the model was trained on come last: they say nothing of it."""
    order = by_interest(story.outcomes, table[story.score], story.pass_mark)
    is_fair = (story.outcomes[order] != "trained_on").to_numpy()
    return order[is_fair].append(order[~is_fair])


def _with_digests(table: pd.DataFrame, contents: Contents) -> pd.DataFrame:
    """By these the studies know copies of one image."""
    return table.assign(_digest=contents.catalog["_digest"].reindex(table.index))


def _picture_data(
    table: pd.DataFrame, drawn: dict[str, Pictures], gallery: list[str], store: Store, wanted: bool
) -> dict[str, Any]:
    """A report that is to be shared does not say where its store lies."""
    why = "holds pictures of only some scans" if wanted else "holds no pictures"
    return {
        "pictures": {table.index.get_loc(scan): each for scan, each in drawn.items()},
        "gallery": [table.index.get_loc(scan) for scan in gallery],
        "whyNoPictures": f"This report {why}. The command below draws this one.",
        "store": store.url if wanted else "STORE",
        "key": f"fsdist marks {digest_of(store.url)}",
    }
