"""The job that runs a user's own function, or measure, on each scan."""

import pickle
import re
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location
from fsdist.measure import BUILT_IN, Measure, Results, find_measure
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.user_code import UserCode
from fsdist.store.folder import Store
from fsdist.store.views.contents import INGEST, METADATA, NAMING, REMOVALS, VERIFY, Contents

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")  # fit for SQL, netCDF and any file system
_JOBS = {INGEST, METADATA, NAMING, REMOVALS, VERIFY, *BUILT_IN, "texture", "network", "audit"}
_MOST_RESULTS = 1000  # as for the columns of metadata
_MOST_MAP_BYTES = 2**30  # a pack is held in memory whole


@takes_run_options
def apply(
    store: Location,
    function: Callable[..., Any] | Measure | str,
    name: str | None = None,
    *,
    version: int | str | None = None,
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Run your own function on each scan that lacks its result, and keep what it gives.

    A number, a text or an array becomes the column or map `name`. A mapping gives one for each
    key. Results go out of date when the function's code changes, or the code and values of yours
    that it uses, or its version. A scan on which it raises fails alone.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    function : callable, Measure or str
        It is given a print (y, x) or a volume (y, x, z), and may ask for more as a `Measure`
        does. A text is MODULE:NAME, or the name that a package has registered.
    name : str, optional
        By default, that of the function or measure.
    version : int or str, optional
        Change it when something else changes the results, such as a file that the function reads.
    where : str, optional
        An SQL condition that chooses the scans.
    **options

    Examples
    --------
    >>> np.save("finger.npy", np.full((3, 3, 3), 7))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> _ = fsdist.apply("store", np.mean, name="brightness")
    >>> fsdist.open_results("store")["brightness"].item()
    7.0
    """
    opened = Store.open(store)
    measure = _as_measure(function, name, version)
    with Run(**options) as run:
        ready = _ready(run.contents(opened), measure)
        return measure_scans(run, opened, ready, run.selected(opened, where))


class _OwnMeasure(Measure):
    """Gives only what a store can hold, and reaches workers as it was when it was applied."""

    own: ClassVar[bool] = True

    def __reduce_ex__(self, protocol: Any) -> Any:
        sent = vars(self).get("_sent")
        return (_received, (sent,)) if sent else super().__reduce_ex__(protocol)

    def named(self, result: Any) -> Results:
        results = super().named(result)
        if len(results) > _MOST_RESULTS:
            raise FsdistError(f"{self.name} gives over {_MOST_RESULTS:,} results. Give an array.")
        for name in results:
            _require_fit_name(name)
        if len({name.casefold() for name in results}) < len(results) or "scan" in results:
            raise FsdistError(f"{self.name} gives `scan`, or names that SQL cannot tell apart.")
        return {name: _storable(name, v) for name, v in results.items() if v is not None}


def _received(sent: bytes) -> Measure:
    try:
        return pickle.loads(sent)  # from the driver, within one of dask's own tasks
    except ImportError as error:
        message = f"A worker lacks what the function needs: {error}. Install it there too."

    def refuse(_: np.ndarray) -> None:
        raise FsdistError(message)

    return Measure("refused", refuse)


def _as_measure(given: Any, name: str | None, version: int | str | None) -> Measure:
    found = find_measure(given) if isinstance(given, str) else given
    if not isinstance(found, Measure):
        if not callable(found):
            raise FsdistError(f"{given} is neither a function nor a Measure.")
        called = re.split("[:.]", given)[-1] if isinstance(given, str) else None
        found = Measure(called or getattr(found, "__name__", ""), found)
    return replace(found, name=name or found.name, version=version or found.version)


def _ready(contents: Contents, measure: Measure) -> Measure:
    """Return a measure whose version also names its code and what it needs."""
    if measure.name in BUILT_IN and measure == find_measure(measure.name):
        return measure
    _require_fit_name(measure.name)
    if not (measure.reads_scans or measure.finish):
        raise FsdistError(f"Give {measure.name} a function, or per_slab and finish.")
    steps = {step for step in contents.steps if step != measure.name or not contents.step(step).own}
    if (name := measure.name.casefold()) in map(str.casefold, _JOBS | steps) or re.match(
        "detect(_|$)", name
    ):
        raise FsdistError(f"{measure.name} is the name of another step. Give `name` another.")
    needs = [_ready(contents, _as_measure(need, None, None)) for need in measure.needed]
    code = UserCode(measure.function, measure.per_slab, measure.finish, measure.prepare)
    version = measure.settings | {"code": code.digest, "needs": [need.settings for need in needs]}
    parts = {field.name: getattr(measure, field.name) for field in fields(measure)}
    own = _OwnMeasure(**parts)
    ready = replace(own, version=version, needs=needs)
    vars(ready)["_sent"] = code.pickled(replace(own, needs=()))
    return ready


def _require_fit_name(name: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise FsdistError(
            f"{name!r} cannot name a result. Give a name of letters, digits and underscores."
        )


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return str(value).encode(errors="backslashreplace").decode()
    if np.ma.is_masked(value):
        value = np.ma.filled(value.astype(float), np.nan)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ScanError(f"{name} is a {type(value).__name__}. Give numbers, text or an array.")
    if array.nbytes > _MOST_MAP_BYTES:
        raise ScanError(f"{name} is past the limit of 1 GiB for a map.")
    return array if array.ndim else bool(array) if array.dtype == bool else float(array)
