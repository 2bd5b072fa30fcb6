import shutil

import numpy as np
import pandas as pd
import pytest

import fsdist
from testbed.report_pages import chromium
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
    fsdist.screen(store, client=client)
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


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser(tool):
    with chromium(tool("chromium")) as browser:
        yield browser


@pytest.fixture
def opened(browser, tmp_path):
    """Make a report and open it. Any error, broken policy or request then fails the test."""
    context = browser.new_context()
    context.set_default_timeout(20_000)
    trouble = []

    def open_report(store, **options):
        file = tmp_path / "report.html"
        fsdist.report(store, file, **{"studies": False} | options)
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        own = (file.as_uri(), "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(file.as_uri())
        page.wait_for_selector("body.ready")
        return page

    yield open_report
    context.close()
    assert trouble == []
