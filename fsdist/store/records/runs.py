"""The record that each run leaves: its versions, settings and timings, but no scan's name."""

import json
import platform
import sys
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import fsdist
from fsdist.store.folder import Store
from fsdist.store.records.rows import recorded_steps

_LIBRARIES = ("numpy", "numba", "dask", "distributed", "pyarrow", "s3fs")


def record_run(store: Store, details: dict[str, Any]) -> None:
    now = datetime.now(UTC)
    versions = {"fsdist": fsdist.__version__, "python": platform.python_version()}
    versions |= {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    document = {
        "ended": now.isoformat(timespec="seconds"),
        **details,
        "versions": versions,
        "records": recorded_steps(store),  # so that a step that goes missing is noticed
    }
    key = f"runs/{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}.json"
    store.write(key, json.dumps(document, indent=2).encode())


def run_files(store: Store) -> list[str]:
    return [key for key in store.keys("runs") if key.endswith(".json") and "/." not in key]


def read_run(store: Store, key: str) -> dict[str, Any] | None:
    """Return the record of a run, or None if it is damaged. Nothing depends on it."""
    with suppress(ValueError, TypeError, KeyError):
        run = json.loads(store.read_if_there(key) or b"")
        if run["step"] and run["versions"]:
            return run
    return None


def read_runs(store: Store, last: int | None = None) -> list[dict[str, Any]]:
    """Return the records of all runs, or of the `last` few, oldest first."""
    runs = (read_run(store, key) for key in run_files(store)[-last if last else 0 :])
    return [run for run in runs if run]
