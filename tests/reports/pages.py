"""What the tests of pages share."""

import pytest

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"])


def names(tab):
    return tab.texts("#body th")


def listed(tab):
    """Return how many scans the table lists, on all its pages."""
    _, of, count = tab.text("#range").partition(" of ")
    return int(count.replace(",", "")) if of else 0


def view(tab, scan):
    tab.fill("#search", f"scan='{scan}'")
    tab.click("#body th button")


def tile(outcome):
    return f".tile[data-value={outcome}]"
