"""Reports: their size, the time to make them, and the time to use one on 100,000 scans."""

import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fsdist
from benchmarks.commands import command, python, ratio, scratch
from benchmarks.measuring import Figure, least_seconds
from fsdist.store.views.table import read_table
from testbed.browsers import chromium
from testbed.report_pages import enlarge

SCANS = 100_000
USUAL_SCANS = {"volumes": 300, "prints": 3000}

_IMPORT = partial(python, "-c", "import dask.distributed, xarray, zarr")

# Each runs in the page, which is then timed until it has drawn the change.
_ACTIONS = {
    "sort": "document.querySelector('#head th:nth-child(5) button').click()",
    "search": "search.value = 'site-3 ab'; search.dispatchEvent(new Event('input'))",
    "move the threshold": "slider.value = 70; slider.dispatchEvent(new Event('input'))",
}
_TIMED = """async () => {{
    const start = performance.now();
    {action};
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}}"""


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        for kind, store in (("volumes", _volumes(folder)), ("prints", _prints(folder))):
            page, scan = folder / f"{kind}.html", read_table(store).index[0]
            enlarge(store, USUAL_SCANS[kind])
            for what, arguments in {
                f"`report` on {USUAL_SCANS[kind]:,} {kind}": ("report", store, page),
                f"`show` on one of the {kind}": ("show", store, scan, folder / "scan.png"),
            }.items():
                seconds, floor = least_seconds(partial(command, *arguments), _IMPORT, runs=3)
                yield Figure(
                    f"{what}, against the import", ratio(seconds, floor), "2x", "simulated"
                )
            enlarge(store, SCANS, seed=1)
            cost = command("report", store, page)
            what = f"A report on {SCANS:,} {kind}"
            yield Figure(what, f"{page.stat().st_size / 1e6:.1f} MB", "under 25 MB", "simulated")
            making = f"{ratio(cost.seconds, floor)}, {cost.peak_megabytes:.0f} MB"
            yield Figure("Making it, against the import", making, "", "simulated")
            if program := shutil.which("chromium"):
                yield from _in_browser(program, page)


def _volumes(folder: Path) -> Path:
    source, store = folder / "volume files", folder / "volumes"
    fsdist.write_volumes(source, count=12)
    fsdist.ingest_oct(source, store, metadata=source / "truth.csv", workers=1)
    fsdist.extract(store, folder / "extracted", workers=1)
    return store


def _prints(folder: Path) -> Path:
    source, store = folder / "print files", folder / "prints"
    fsdist.write_prints(source, 8, frames=2, resolutions=(500,), pressures=("normal",))
    fsdist.ingest_prints(source, store, metadata=source / "truth.csv", workers=1)
    fsdist.train(store, folder / "model", where="split = 'train'", method="paper", workers=1)
    fsdist.detect(store, folder / "model", workers=1)
    return store


def _in_browser(program: str, file: Path) -> Iterator[Figure]:
    with chromium(program) as new_tab:
        page = new_tab().page
        start = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("#body tr")
        opening = f"{time.perf_counter() - start:.1f} s"
        yield Figure("Opening it in Chromium", opening, "seconds", "simulated")
        times = [page.evaluate(_TIMED.format(action=action)) for action in _ACTIONS.values()]
        spelt = ", ".join(f"{each:.0f}" for each in times)
        yield Figure(f"Time to {', '.join(_ACTIONS)}", f"{spelt} ms", "", "simulated")
