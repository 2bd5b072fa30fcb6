"""The search box against SQL."""

import numpy as np

import fsdist
from fsdist.reports.page import browsing
from testbed.report_pages import SITES
from tests.reports.pages import in_both_browsers

# What people type, and the SQL that they mean.
TYPED = {
    "site=St Mary": "site = 'St Mary'",
    "site = st mary quality<60": "site = 'St Mary' AND quality < 60",
    "site=St": "site = 'St'",
    "site: O'Neill ward": "site = 'O''Neill ward'",
    "site='O''Neill ward'": "site = 'O''Neill ward'",
    "site=\u201cZu\u0308rich\u201d": "site = 'Zürich'",
    "accepted=true": "accepted",
    "Accepted = No": "NOT accepted",
    "not accepted and consent": "NOT accepted AND consent",
    "consent=0": "NOT consent",
    "date>=2026-02-01": "date >= '2026-02-01'",
    "date<2026-2-3": "date < '2026-02-03'",
    "seen at <= 2026-02-01": "\"seen at\" <= '2026-02-01'",
    "\"seen at\" > '2026-02-01 08:00'": "\"seen at\" > '2026-02-01 08:00'",
    "defect!=none": "defect <> 'none'",
    "subject='007'": "subject = '007'",
    "subject>7": "subject::INT > 7",
    "quality<60 and split=train": "quality < 60 AND split = 'train'",
    "quality ≥ 60, split == test": "quality >= 60 AND split = 'test'",
    "field_mm>=3.96": "field_mm >= 3.96",
    "Field (mm) = 3,96": "field_mm = 3.96",
    "skin cover > 99%": "skin_share > 0.99",
    "Motion > 2 µm": "motion_um > 2",
    "motion (um)<2um": "motion_um < 2",
    "Outcome = No defect": "defect = 'none'",
    "no defect age<40": "defect = 'none' AND age < 40",
    "outcome=tremor or (age between 30 and 40 and not site=north)": (
        "defect = 'tremor' OR (age BETWEEN 30 AND 40 AND site <> 'north')"
    ),
    "age in (20,21, 22,23,24) || weight is null": "age BETWEEN 20 AND 24 OR weight IS NULL",
    "site not in ('St', north)": "site NOT IN ('St', 'north')",
    "material is not null": "material IS NOT NULL",
    "site = not given": "site IS NULL",
    "site like 'St%'": "site LIKE 'St%'",
    "scan=site-3/*": "scan LIKE 'site-3/%'",
    "reason~disk": "reason LIKE '%disk%'",
    "qs1 > qs2": "qs1 > qs2",
    "MARY failed": "site = 'St Mary' AND status = 'failed'",
    "'wood glue' or woodglue": "material LIKE 'wood%glue'",
}
NOT_UNDERSTOOD = {
    "qualty<60": "Did you mean quality",
    "colour is null": "no column “colour”",
    "quality<high": "needs a number",
    "quality<": "value is missing",
    "quality<60 and": "missing at the end",
    "(quality<60": "closing bracket",
    "quality<60)": "Nothing opens",
    "40<quality<60": "no column",
    "motion>2mm": "in µm",
    "age>1,000": "comma",
    "date>01/02/2026": "2026-02-01",
    "accepted=perhaps": "yes or no",
    "site>5": "holds text",
    "site='St": "closing quote",
    "qs1 - qs2 > 3": "is a column",
}


def search(tab, queries):
    """Return what the page says to each query: its count, its notes, and its first scans."""
    return tab.run(
        """one("#head button").click();
        const found = [];
        for (const query of value) {
          one("#search").value = query;
          one("#search").dispatchEvent(new Event("input"));
          await frame();
          found.push([...texts("#range"), ...texts("#search-notes"), texts("#body th")]);
        }
        return found""",
        list(queries),
    )


def random_conditions(rng, count):
    def comparison():
        sign = rng.choice(["<", "<=", "=", "<>", ">=", ">"])
        return rng.choice(
            [
                f"quality {sign} {rng.integers(1, 10) * 10}",
                f"qs2 {sign.replace('=', '>') if sign == '=' else sign} {rng.uniform(0, 100):.1f}",
                f"age {sign} {rng.integers(18, 80)}",
                f"date {sign} '2026-02-{rng.integers(1, 20):02}'",
                f"site {rng.choice(['=', '<>'])} '{rng.choice(SITES[:3])}'",
                f"consent = {rng.choice(['true', 'false'])}",
                f"weight IS {rng.choice(['', 'NOT '])}NULL",
            ]
        )

    def condition(depth):
        if depth == 0 or rng.random() < 0.25:
            return comparison()
        joined = f"{condition(depth - 1)} {rng.choice(['AND', 'OR'])} {condition(depth - 1)}"
        return rng.choice([joined, f"({joined})", f"NOT ({joined})"])

    return [str(condition(3)) for _ in range(count)]


def assert_finds_the_same(tab, store, sql_of):
    columns = (f"list(scan) FILTER ({sql}) AS c{n}" for n, sql in enumerate(sql_of.values()))
    expected = fsdist.query(store, f"SELECT {', '.join(columns)} FROM scans").iloc[0]
    for typed, (count, _, first), scans in zip(sql_of, search(tab, sql_of), expected, strict=True):
        scans = scans if isinstance(scans, list) else []
        assert scans or typed not in TYPED, typed
        assert count.endswith(f" of {len(scans)}" if scans else "No scan matches"), typed
        assert set(first) <= set(scans), typed


@in_both_browsers
def test_what_people_type_finds_what_the_same_sql_does(opened, random_store):
    store = random_store("volumes", 1)
    conditions = random_conditions(np.random.default_rng(0), 30)
    assert_finds_the_same(opened(store), store, TYPED | {sql: sql for sql in conditions})


def test_a_large_report_shortens_its_numbers_and_still_finds_the_same(
    opened, random_store, monkeypatch
):
    monkeypatch.setattr(browsing, "_MOST_EXACT_CELLS", 0)
    store = random_store("volumes", 2)
    tab = opened(store)
    values = fsdist.query(
        store, "SELECT DISTINCT round(qs2, 1) FROM scans WHERE qs2 > 1 ORDER BY 1 LIMIT 6"
    )
    conditions = [f"qs2 {sign} {value}" for value in values.iloc[:, 0] for sign in "<>"]
    assert_finds_the_same(tab, store, {sql: sql for sql in [*conditions, "field_mm >= 3.96"]})
    assert "keeps 2 decimals" in search(tab, ["qs2 < 50.12345"])[0][1]


def test_a_search_that_finds_nothing_says_why(opened, random_store):
    tab = opened(random_store("volumes", 1))
    for (typed, words), (count, notes, _) in zip(
        NOT_UNDERSTOOD.items(), search(tab, NOT_UNDERSTOOD), strict=True
    ):
        assert (count, words in notes) == ("The search was not understood", True), (typed, notes)
    zeros = {"subject=7": "Try “007”", "thumbb": "No scan has “thumbb”", "quality>100": ""}
    for words, (count, notes, _) in zip(zeros.values(), search(tab, zeros), strict=True):
        assert (count, words in notes) == ("No scan matches", True)


def test_a_number_finds_the_scans_that_are_shown_with_it(opened, volumes):
    tab = opened(volumes)
    scan, quality = tab.texts("#body tr:nth-child(5) :is(th, td:nth-child(4))")
    [(_, notes, found)] = search(tab, [f"quality={quality}"])
    assert scan in found, (quality, notes)
    assert "exactly" in notes
