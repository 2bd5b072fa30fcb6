"""Every count, share and median of a page against SQL, on stores with random results."""

import math
import re

import duckdb
import numpy as np
import pytest

import fsdist
from fsdist.reports.story.wording import percent
from fsdist.reports.volumes.story import OUTCOMES as OF_VOLUMES
from tests.reports.pages import listed, tile

CASES = [
    *(("chromium", kind, seed) for kind in ("volumes", "prints") for seed in (1, 2)),
    ("firefox", "prints", 1),
]
on_random_stores = pytest.mark.parametrize(("browser", "kind", "seed"), CASES)

FAIR = "liveness IS NOT NULL AND NOT trained_on"
LABELLED = "coalesce(label IN ('live', 'spoof'), false)"
DECLINED = "liveness IS NULL AND model IS NOT NULL"


class Truth:
    """What SQL says of a store, at a threshold."""

    def __init__(self, connection, kind, threshold):
        self.connection, self.kind = connection, kind
        if kind == "volumes":
            self.score, self.scored = "quality", "quality IS NOT NULL"
            self.passes = f"coalesce(quality >= {threshold}, false)"
            judged = "defect IS NOT NULL"
            self.tallies = {
                "Dropped": (f"NOT {self.passes}", judged),
                "Accepted": (self.passes, judged),
            }
        else:
            self.score, self.scored = "liveness", FAIR
            self.passes = live = f"liveness > {threshold}"
            self.tallies = {
                "Wrong": (f"({live}) <> (label = 'live')", f"{FAIR} AND {LABELLED}"),
                "Spoofs missed": (live, f"{FAIR} AND label = 'spoof'"),
                "Live fingers refused": (f"NOT {live}", f"{FAIR} AND label = 'live'"),
                "Called spoof": (f"NOT {live}", f"{FAIR} AND NOT {LABELLED}"),
                "Called live": (live, f"{FAIR} AND NOT {LABELLED}"),
                "Declined": (DECLINED, f"({FAIR}) OR ({DECLINED})"),
            }

    def value(self, aggregate, *conditions):
        where = " AND ".join(f"({condition})" for condition in (*conditions, "true"))
        sql = f"SELECT {aggregate} FROM scans WHERE {where}"
        [(value,)] = self.connection.execute(sql).fetchall()
        return value

    def count(self, *conditions):
        return self.value("count(*)", *conditions)

    def tally(self, label, *conditions):
        hits, among = self.tallies[label]
        return self.count(hits, among, *conditions), self.count(among, *conditions)

    def outcome(self, name):
        """Return the conditions for a tile of the headline, and for what its share is of."""
        if self.kind == "volumes":
            if name in ("pending", "failed"):
                return f"defect IS NULL AND status = '{name}'", "true"
            return f"defect = '{name}'", "defect IS NOT NULL"
        tallies = {"false_live": "Spoofs missed", "false_spoof": "Live fingers refused"}
        tallies |= {"live": "Called live", "spoof": "Called spoof", "declined": "Declined"}
        opposites = {"true_spoof": "false_live", "true_live": "false_spoof"}
        if label := tallies.get(opposites.get(name, name)):
            hits, among = self.tallies[label]
            return f"({among}) AND {'NOT' * (name in opposites)} ({hits})", among
        status = "ok" if name == "measured" else name
        unseen = f"liveness IS NULL AND model IS NULL AND status = '{status}'"
        return "liveness IS NOT NULL AND trained_on" if name == "trained_on" else unseen, "true"

    def lane(self, name):
        if self.kind == "volumes":
            [defect] = [key for key, outcome in OF_VOLUMES.items() if outcome.label == name]
            return f"defect = '{defect}'"
        return {
            "Live": "label = 'live'",
            "No label": f"NOT {LABELLED}",
            "Spoof: other or not given": "label = 'spoof' AND material IS NULL",
        }.get(name) or f"label = 'spoof' AND material = '{name.removeprefix('Spoof: ')}'"


def within(column, words):
    """Turn the name of a bar or a group into SQL."""
    column, number = f'"{column}"', r"(-?[\d.]+(?:e[-+]\d+)?)"
    for pattern, sql in {
        "not given": "{0} IS NULL",
        f"under {number}": "{0} < {1}::DOUBLE",
        f"from {number}": "{0} >= {1}::DOUBLE",
        f"{number} to under {number}": "{0} >= {1}::DOUBLE AND {0} < {2}::DOUBLE",
        f"{number} to {number}": "{0} BETWEEN {1}::DOUBLE AND {2}::DOUBLE",
    }.items():
        if found := re.fullmatch(pattern, words):
            return sql.format(column, *(f"'{each}'" for each in found.groups()))
    return f"{column} = '{words.replace(chr(39), 2 * chr(39))}'"


def numbers(text):
    return [
        int(each.replace(",", "")) for each in re.findall(r"(?<![\d.])\d[\d,]*(?![\d.]*%)", text)
    ]


def share(hits, among):
    return percent(hits / among if among else math.nan)


def assert_shown(text, value):
    """`text` is `value`, to the decimals that it has."""
    if value is None:
        assert text == ""
    else:
        assert abs(float(text) - value) <= 0.500001 * 10 ** -len(text.partition(".")[2])


def bars(tab, chart):
    """Return the name of each bar in the elements `chart`, and how many scans it has."""
    script = "return all(value).map((each) => texts('.bin title', each).map((t) => t.split('\\n')))"
    return [
        {name: sum(numbers(part.rpartition(":")[2])[0] for part in parts) for name, *parts in each}
        for each in tab.run(script, chart)
    ]


@pytest.fixture
def page_and_sql(opened, random_store, kind, seed):
    store = random_store(kind, seed)
    with duckdb.connect() as connection:
        connection.from_df(fsdist.query(store, "FROM scans")).create("scans")
        yield opened(store, pictures=8), lambda threshold: Truth(connection, kind, threshold)


def check_headline(tab, sql):
    total, shown = 0, tab.run("return all('#overview .tile').map((tile) => tile.dataset.value)")
    for name in shown:
        hits, among = (sql.count(condition) for condition in sql.outcome(name))
        assert tab.text(f"#overview {tile(name)} b") == str(hits)
        assert tab.text(f"#overview {tile(name)} .share").startswith(
            f"{share(hits, among)} of {among} "
        )
        total += hits
    assert total == sql.count()
    assert tuple(numbers(tab.text("h1"))) == sql.tally(tab.texts("#tiles span")[0])
    causes = [int(count) for count in tab.texts(".cause summary b")]
    assert sum(causes) == sql.count("reason IS NOT NULL")
    assert len(causes) <= 7  # three in each of two steps, and the broken file


def check_threshold(tab, sql):
    tiles = {
        label: (number, note)
        for number, label, note in tab.run(
            "return all('#tiles .tile').map((tile) => texts('b, span, small', tile))"
        )
    }
    for label in sql.tallies:
        hits, among = sql.tally(label)
        if hits or label != "Declined":
            assert tiles[label][0] == str(hits)
            assert tiles[label][1].startswith(f"{share(hits, among)} of {among} ")
    lanes = tab.run("return all('#lanes .lane').map((lane) => texts('button > *', lane))")
    assert sum(int(count) for _, count, *_ in lanes) == sql.count(sql.scored)
    for (name, count, rate, _), bins in zip(lanes, bars(tab, "#lanes .lane"), strict=True):
        lane = sql.lane(name), sql.scored
        assert (int(count), rate) == (
            sql.count(*lane),
            share(sql.count(*lane, sql.passes), int(count)),
        )
        assert sum(bins.values()) == int(count)
        for words, number in list(bins.items())[::3]:
            assert number == sql.count(*lane, within(sql.score, words.partition(" ")[2]))
    if sql.kind == "prints":
        missed, refused = (
            share(*sql.tally(name)) for name in ("Spoofs missed", "Live fingers refused")
        )
        assert tab.text("#det .point") == f"{missed} missed, {refused} refused"


def check_breakdown(tab, sql, label, column):
    tab.fill("#group-by", label)
    for tally in tab.texts("#group-tally option")[::2]:
        tab.fill("#group-tally", tally)
        groups = tab.run("return all('#groups tr').map((row) => texts('th, .number', row))")
        assert sum(int(group[1]) for group in groups) == sql.count()
        for name, count, *figures, median in groups:
            group = within(column, name)
            hits, among = sql.tally(tally, group)
            assert int(count) == sql.count(group)
            assert figures == ([str(hits), str(among), share(hits, among)] if among else [""] * 3)
            assert_shown(median, sql.value(f"median({sql.score})", group, sql.scored))


def check_histograms(tab, sql):
    charts = tab.run(
        "return all('#histograms figure').map((f) => [f.dataset.name, texts('small', f)[0]])"
    )
    assert len(charts) > 5
    for (column, facts), bins in zip(charts, bars(tab, "#histograms figure"), strict=True):
        assert_shown(facts.split()[1], sql.value(f'median("{column}")'))
        assert sum(bins.values()) == sql.value(f'count("{column}")')
        for words, number in bins.items():
            span = re.search(r"(under |from |-?[\d.e-]+ to (under )?)?-?[\d.e-]+$", words)[0]
            assert number == sql.count(within(column, span)), (column, words)


@on_random_stores
def test_every_figure_is_what_sql_gives_wherever_the_threshold_is(page_and_sql, seed):
    tab, sql_at = page_and_sql
    check_headline(tab, sql_at(50))
    check_histograms(tab, sql_at(50))
    tab.run("one('#more-groups').click()")
    for threshold, groupings in (
        (50, {"site": "site", "age": "age"}),
        ((70, 23.45)[seed % 2], {"Subject": "subject", "weight": "weight", "consent": "consent"}),
    ):
        tab.fill("#threshold-number", str(threshold))
        check_threshold(tab, sql_at(threshold))
        for label, column in groupings.items():
            check_breakdown(tab, sql_at(threshold), label, column)
    check_headline(tab, sql_at(50))


@pytest.mark.parametrize(("kind", "seed"), [("volumes", 1), ("prints", 2)])
def test_a_click_on_any_count_lists_so_many_scans(page_and_sql):
    tab, _ = page_and_sql
    counts = tab.run(
        """const clicked = [];
        const sum = (text) => text.match(/(?<=: )\\d+$/gm).reduce((n, k) => n + Number(k), 0);
        for (const [selector, countOf] of [
          ["#overview .tile, #tiles .tile:enabled", (each) => texts("b", each)[0]],
          [".shares rect, .bin:nth-of-type(2)", (each) => sum(each.textContent.trim())],
          ["#lanes .name", (each) => texts("small", each)[0]],
          ["#groups tr:first-child .number:nth-child(-n+5)", (each) => each.textContent],
          ["#groups tr:first-child .stack span", (each) => sum(each.title)],
          [".cause button", (each) => texts("summary b", each.closest(".cause"))[0]],
        ]) {
          for (const each of all(selector)) {
            each.dispatchEvent(new MouseEvent("click", { bubbles: true }));
            await frame();
            clicked.push([texts("#filter")[0], Number(countOf(each)), texts("#range")[0]]);
          }
        }
        return clicked"""
    )
    assert len(counts) > 40
    assert [each for each in counts if numbers(each[2])[-1:] != [each[1]][: each[1]]] == []


@pytest.mark.parametrize(("kind", "seed"), [("prints", 2)])
def test_an_open_list_and_the_worst_mistakes_follow_the_threshold(page_and_sql):
    tab, sql_at = page_and_sql
    tab.click(tile("false_live"))
    for threshold in (50, 97, 3):
        tab.fill("#threshold-number", str(threshold))
        sql = sql_at(threshold)
        assert listed(tab) == sql.tally("Spoofs missed")[0]
        assert ("at the threshold" in tab.text("#filter")) == (threshold != 50)
        shown = tab.run("return all('#mistakes .thumbnail').map((each) => each.title)")
        assert numbers(tab.text("#mistakes .extent")) == [len(shown), sql.tally("Wrong")[0]]
        assert shown
        assert sql.tally("Wrong", f"list_contains({shown}, scan)")[0] == len(shown)


@pytest.mark.parametrize(("kind", "seed"), [("prints", 2)])
def test_the_point_lies_on_the_det_curve_however_many_errors_there_are(page_and_sql):
    tab, _ = page_and_sql
    for threshold in (0, 2, 50, 99, 100):
        tab.fill("#threshold-number", str(threshold))
        point, path = tab.run(
            """const ring = one("#det .point");
            return [["cx", "cy"].map((name) => parseFloat(ring.getAttribute(name)) / 100),
              one("#det .line.black").getAttribute("d")]"""
        )
        corners = np.array([step.split() for step in re.split("[ML]", path)[1:]], float)
        on_curve = np.linspace(corners[:-1], corners[1:], 500)
        assert np.linalg.norm(on_curve - point, axis=-1).min() < 0.004
        assert all(0 <= place <= 1 for place in point)
