"""What runs on a worker: a task, and the guard that turns one scan's fault into its row."""

import errno
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
from dask.delayed import Delayed

import fsdist
from fsdist.errors import DamagedData, FsdistError, ScanError, SourceChanged
from fsdist.store.arrays.packs import Row
from fsdist.store.folder import Store


def task(store: Store, function: Callable[..., Any], *arguments: Any) -> Callable[..., Delayed]:
    """Prepare `function(store, *arguments, *inputs)`. Call the result with the tasks it needs.

    Dask does not look into `arguments`, so a scan's name is never taken for a task's key.
    """
    call = partial(_on_worker, fsdist.__version__, store, function, *arguments)
    key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
    return partial(dask.delayed(call, name=key, traverse=False), dask_key_name=key)


def attempt(scan: str, work: Callable[..., Row], *arguments: Any) -> Row:
    """Return the row that `work` makes for one scan, or a failed row."""
    try:
        return {"scan": scan, **work(*arguments)}
    except (Exception, SystemExit) as error:  # a user's function may call sys.exit
        return failed_row(scan, error)


def failed_row(scan: str, error: BaseException) -> Row:
    """Blame one scan for `error`, or raise it if no other scan could succeed either."""
    if isinstance(error, DamagedData):
        reason = f"the stored copy is damaged: {error}. Ingest it again to mend it."
        reason = str(error) if isinstance(error, SourceChanged) else reason
        return {"scan": scan, "_error": reason, "_damaged": "yes"}
    if isinstance(error, ScanError):
        return {"scan": scan, "_error": _storable(str(error))}
    if isinstance(error, FsdistError) or is_disk_full(error):
        raise error
    return {"scan": scan, "_error": _storable(f"{type(error).__name__}: {error}")}


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _storable(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode().replace("\0", "")[:2000]


def _on_worker(version: str, store: Store, function: Callable[..., Any], *arguments: Any) -> Any:
    # Workers join at any time, so checking them once at the start would not do.
    if version != fsdist.__version__:
        raise FsdistError(
            f"A worker has fsdist {fsdist.__version__}, but the run was started with {version}. "
            "Install the same version everywhere."
        )
    if store.is_local:  # on S3 it costs a request, so it waits until something is missing
        store.require_in_reach()
    return function(store, *arguments)
