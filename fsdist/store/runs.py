"""The record that each run leaves: its versions, settings and timings, but no scan's name."""

import platform
import uuid
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import fsdist
from fsdist.store.folder import Store

_LIBRARIES = ("numpy", "numba", "dask", "distributed", "pyarrow", "s3fs")


def record_run(store: Store, details: dict[str, Any]) -> None:
    now = datetime.now(UTC)
    versions = {"fsdist": fsdist.__version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    document = {"ended": now.isoformat(timespec="seconds"), **details, "versions": versions}
    store.write_json(f"runs/{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}.json", document)


def read_runs(store: Store, last: int | None = None) -> list[dict[str, Any]]:
    """Return the records of all runs, or of the `last` few, oldest first."""
    keys = [key for key in store.keys("runs") if key.endswith(".json") and "/." not in key]
    return [store.read_json(key) for key in keys[-last if last else 0 :]]
