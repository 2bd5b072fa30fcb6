import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fsdist
from testbed.browsers import chromium, firefox
from testbed.report_pages import randomise
from tests.scans import SCANNER, SHAPE

DEFECTS = ("none", "none", "none", "no_finger", "shaken", "lifted")


@pytest.fixture(scope="session")
def volume_source(tmp_path_factory):
    """Three good scans, three bad ones and a broken file."""
    source = tmp_path_factory.mktemp("volume-source")
    names = [f"{defect}{seed}" for seed, defect in enumerate(DEFECTS)]
    for seed, (name, defect) in enumerate(zip(names, DEFECTS, strict=True)):
        np.save(source / f"{name}.npy", fsdist.simulate_volume(seed, defect, SCANNER, SHAPE)[0])
    (source / "broken.npy").write_bytes(b"\x93NUMPY")
    sites = ["north"] * 4 + ["south"] * 2
    metadata = pd.DataFrame({"scan": names, "site": sites, "simulated": "true"})
    metadata.to_csv(source / "metadata.csv", index=False)
    return source


@pytest.fixture(scope="session")
def volumes(tmp_path_factory, volume_source, client):
    store = tmp_path_factory.mktemp("screened") / "store"
    metadata = volume_source / "metadata.csv"
    fsdist.ingest_oct(volume_source, store, scanner=SCANNER, metadata=metadata, client=client)
    fsdist.extract(store, client=client)
    return store


@pytest.fixture(scope="session")
def prints(tmp_path_factory, client):
    """Prints on which a model that knows half of them has run. Two test labels are swapped."""
    folder = tmp_path_factory.mktemp("detected")
    source, store = folder / "source", folder / "store"
    fsdist.write_prints(source, 8, frames=1, resolutions=(500,), pressures=("normal",))
    fsdist.ingest_prints(source, store, metadata=source / "truth.csv", client=client)
    fsdist.train(store, folder / "model", where="split = 'train'", method="paper", client=client)
    fsdist.detect(store, folder / "model", client=client)
    tested = fsdist.open_results(store).to_dataframe().query("split == 'test'")["liveness"]
    swapped = pd.DataFrame({"scan": [tested.idxmin(), tested.idxmax()], "label": ["live", "spoof"]})
    swapped.to_csv(folder / "swapped.csv", index=False)
    fsdist.annotate(store, folder / "swapped.csv")
    return store


@pytest.fixture
def copy_of(tmp_path):
    return lambda store: shutil.copytree(store, tmp_path / "copy")


@pytest.fixture(scope="session")
def random_store(request, tmp_path_factory):
    """Make a store of 200 `volumes` or `prints` with random results, once for each seed."""

    @cache
    def make(kind, seed):
        store = tmp_path_factory.mktemp("random") / "store"
        shutil.copytree(request.getfixturevalue(kind), store)
        randomise(store, 200, seed)
        return store

    return make


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def chromium_tabs(tool):
    with chromium(tool("chromium")) as new_tab:
        yield new_tab


@pytest.fixture(scope="session")
def firefox_tabs(tool):
    with firefox(tool("firefox-esr")) as new_tab:
        yield new_tab


@pytest.fixture
def browser():
    """A test runs in Chromium, or with `in_both_browsers` in Firefox too."""
    return "chromium"


@pytest.fixture
def visit(request, browser):
    """Open a URL in a new tab. Any error, broken policy or request then fails the test."""
    new_tab, tabs = request.getfixturevalue(f"{browser}_tabs"), []

    def open_tab(url):
        tabs.append(new_tab())
        return tabs[-1].go_to(url)

    yield open_tab
    for tab in tabs[-1:]:
        tab.run("localStorage.clear()")
    assert [trouble for tab in tabs for trouble in tab.close()] == []


@pytest.fixture
def opened(visit, tmp_path):
    """Make a report and open it."""

    def open_report(store, file="report.html", **options):
        fsdist.report(store, tmp_path / file, **{"studies": False, "pictures": False} | options)
        return visit((tmp_path / file).as_uri())

    return open_report
