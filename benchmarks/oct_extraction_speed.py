"""The time and memory of extraction, against screening the same volumes."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import fsdist
from benchmarks.commands import python
from benchmarks.measuring import Figure, least_seconds
from fsdist.simulate.oct.volume import simulate_volume
from testbed.clients import in_process_client

TARGET = "2x"
WHOLE_FINGER = {"scanner": "zjut-eifd", "shape": (1400, 1800, 500)}


def figures() -> Iterator[Figure]:
    volumes = [simulate_volume(seed)[0] for seed in range(8)]
    calls = [partial(_on_each, call, volumes) for call in (fsdist.extract_prints, fsdist.assess)]
    yield _ratio("`extract_prints` against `assess`, 200x200x512", calls, runs=15)
    yield from _jobs("24 small volumes", count=24)
    yield from _jobs("a whole finger", count=1, **WHOLE_FINGER)


def _on_each(function: Callable[[object], object], volumes: list) -> None:
    for volume in volumes:
        function(volume)


def _jobs(what: str, **options: object) -> Iterator[Figure]:
    """One worker thread in this process, so that its CPU time can be counted."""
    cluster = in_process_client(set_as_default=False)
    with tempfile.TemporaryDirectory() as folder, cluster as client:
        files, store = f"{folder}/files", f"{folder}/store"
        fsdist.write_volumes(files, **options)
        fsdist.ingest_oct(files, store, scanner=options.get("scanner"), client=client)
        calls = [
            partial(fsdist.extract, store, f"{folder}/prints", client=client, force=True),
            partial(fsdist.screen, store, client=client, force=True),
        ]
        yield _ratio(f"`extract` against `screen`, {what}", calls, runs=4)
        extracting, screening = (
            python("-m", "fsdist", *command, "--force", "--workers", 1).peak_megabytes
            for command in (("extract", store, f"{folder}/prints"), ("screen", store))
        )
        measured = f"{extracting:.0f} MB against {screening:.0f} MB"
        yield Figure(f"Memory of their largest process, {what}", measured, "the same", "simulated")


def _ratio(what: str, calls: list[partial], runs: int) -> Figure:
    extracting, screening = least_seconds(*calls, runs=runs, clock=time.process_time)
    return Figure(f"Time of {what}", f"{extracting / screening:.2f}x", TARGET, "simulated")
