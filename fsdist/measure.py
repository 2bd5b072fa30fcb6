"""The one unit of work: a thing computed for each scan. Running it on a store is `runtime`'s."""

import inspect
import math
import os
import pkgutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location
from fsdist.variables.variable import Variable

if TYPE_CHECKING:
    from fsdist.profile.scanner import Scanner

Results = dict[str, Any]

# By name, so that nothing is imported until it is asked for.
BUILT_IN = {
    "screen": "fsdist.oct.assessment:SCREEN",
    "layers": "fsdist.oct.assessment:SCREEN",
    "extract": "fsdist.oct.extraction.volume:EXTRACT",
    "features": "fsdist.prints.measures:FEATURES",
}
ENTRY_POINTS = "fsdist.measures"

BAND = 3  # B-scans that the layers are found in together, so no slab may part them
_SLAB_VOXELS = 2**25  # small beside a whole finger, and a 4x4 mm scan is one slab


@dataclass(frozen=True)
class Measure:
    """A thing computed for each scan.

    Give either `function`, which takes a whole print (y, x) or volume (y, x, z), or `per_slab`
    and `finish`, which never hold a whole volume. `finish` alone reads no scan at all.

    The result is a number, a text or an array, which takes the measure's name, or a mapping from
    names to those. Arrays become maps, and the rest columns of the table.

    After its first parameter, each function may ask for these by naming them, with no default:
    `scan` (the name), `shape`, `ppi`, `scanner` (the profile), `first_row` (the slab's first
    B-scan), `prepared`, and any variable of the measures in `needs`, such as `outer_depth`.

    Parameters
    ----------
    name : str
        Letters, digits and underscores.
    function : callable, optional
        From a scan to the result.
    version : int, str or mapping
        Stored results of another version are out of date.
    kind : {"oct", "prints"}, optional
        The kind of scan that it reads. By default, either.
    variables : sequence of Variable
        Descriptions, units and axes for its results.
    needs : sequence of Measure or str
        Measures to run first, such as "layers", "extract" or "features".
    per_slab : callable, optional
        From some consecutive B-scans, read-only and as they are stored, to anything.
    finish : callable, optional
        From the list of what `per_slab` gave to the result. By default they are joined along y.
    prepare : callable, optional
        Makes `prepared`, once for many slabs.
    auxiliary : bool
        Whether it only serves another job, which reports its failures.

    Examples
    --------
    >>> peak = fsdist.Measure("peak", per_slab=np.max, finish=max)
    >>> print(peak(np.arange(24).reshape(2, 3, 4))["peak"])
    23
    """

    name: str
    function: Callable[..., Any] | None = None
    _: KW_ONLY
    version: int | str | Mapping[str, Any] = 1
    kind: Literal["oct", "prints"] | None = None
    variables: Sequence[Variable] = ()
    needs: Sequence["Measure | str"] = ()
    per_slab: Callable[..., Any] | None = None
    finish: Callable[..., Any] | None = None
    prepare: Callable[..., Any] | None = None
    auxiliary: bool = False

    own: ClassVar[bool] = False
    """Whether it is a user's own, as `apply` runs it."""

    def __post_init__(self) -> None:
        if self.function and (self.per_slab or self.finish):
            raise FsdistError(f"Give {self.name} a function, or per_slab and finish, not both.")

    @property
    def settings(self) -> dict[str, Any]:
        """All that its results depend on, apart from the scan."""
        return dict(self.version) if isinstance(self.version, Mapping) else {"method": self.version}

    @cached_property
    def needed(self) -> list["Measure"]:
        needs = [self.needs] if isinstance(self.needs, str | Measure) else self.needs
        return [find_measure(need) if isinstance(need, str) else need for need in needs]

    @property
    def reads_scans(self) -> bool:
        return bool(self.function or self.per_slab)

    def __call__(
        self,
        array: ArrayLike,
        *,
        ppi: float | None = None,
        scanner: "Scanner | Location | None" = None,
        **known: Any,
    ) -> Results:
        """Measure one scan in memory. What it needs is measured first, unless `known` has it."""
        values = np.asarray(array)
        for need in self.needed:
            if not any(variable.name in known for variable in need.variables):
                known |= need(values, ppi=ppi, scanner=scanner, **known)
        facts = Facts(values.shape, scanner, {"scan": "", "ppi": ppi, **known})
        if self.function:
            return self.of_whole(values, facts)
        return self.of_parts(self.parts(slabs_of(values), facts), facts)

    def of_whole(self, array: np.ndarray, facts: "Facts") -> Results:
        assert self.function
        return self.named(facts.call(self.function, array))

    def parts(self, slabs: Iterable[tuple[int, np.ndarray]], facts: "Facts") -> list[Any]:
        """Run `per_slab` on slabs, each given with its first row."""
        if not self.per_slab:
            return []
        prepared = facts.call(self.prepare) if self.prepare else None
        return [
            facts.call(self.per_slab, _read_only(slab), first_row=row, prepared=prepared)
            for row, slab in slabs
        ]

    def of_parts(self, parts: list[Any], facts: "Facts") -> Results:
        arguments = [parts] if self.per_slab else []
        return self.named(facts.call(self.finish or joined, *arguments))

    def named(self, result: Any) -> Results:
        if hasattr(result, "_asdict"):
            return result._asdict()
        return dict(result.items()) if hasattr(result, "items") else {self.name: result}


@dataclass
class Facts:
    """What a measure's functions may ask for, by the names of their parameters."""

    shape: tuple[int, ...]
    profile: "Scanner | Location | None"
    known: Mapping[str, Any]

    @cached_property
    def scanner(self) -> "Scanner":
        from fsdist.profile.scanner import scanner_for  # pydantic is slow to load

        return scanner_for(self.shape, self.profile)

    def call(self, function: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
        asked = {}
        look = _known_parameters if isinstance(function, FunctionType) else _required_parameters
        for name in look(function)[len(arguments) :]:
            if name in ("shape", "scanner"):
                asked[name] = getattr(self, name)
            elif name in more or name in self.known:
                asked[name] = more[name] if name in more else self.known[name]
            else:
                offered = ", ".join(["shape", "scanner", *more, *self.known])
                raise ScanError(
                    f"{getattr(function, '__name__', 'the function')} asks for {name}, which "
                    f"is not among {offered}. Name the measure that gives it in `needs`."
                )
        return function(*arguments, **asked)


def find_measure(name: str) -> Any:
    """Return what is built in or registered as `name`, or what MODULE:NAME or FILE.py:NAME is."""
    module, colon, attribute = BUILT_IN.get(name, name).rpartition(":")
    if colon:
        try:
            name_here = _imported_file(module) if module.endswith(".py") else module
            return pkgutil.resolve_name(f"{name_here}:{attribute}")
        except Exception as error:  # a user's module may raise anything
            raise FsdistError(
                f"{name} cannot be loaded. {type(error).__name__}: {error}"
            ) from error
    registered = entry_points(group=ENTRY_POINTS)
    if name not in registered.names:
        known = ", ".join([*BUILT_IN, *sorted(registered.names)])
        raise FsdistError(f"There is no measure {name}. Give MODULE:NAME, or one of {known}.")
    return registered[name].load()


def joined(parts: Sequence[Any]) -> Any:
    """Join what the slabs gave along y: arrays, or named tuples or mappings of arrays."""
    first = parts[0]
    if isinstance(first, Mapping):
        return {name: joined([part[name] for part in parts]) for name in first}
    if hasattr(first, "_make"):
        return first._make(map(joined, zip(*parts, strict=True)))
    if not np.ndim(first):
        raise ScanError("per_slab gives a number for each slab. Give `finish` to combine them.")
    return first if len(parts) == 1 else np.concatenate(parts)


def slabs_of(array: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Cut a scan in memory as a store would. Each slab comes with its first row."""
    rows = BAND * max(1, _SLAB_VOXELS // max(1, BAND * math.prod(array.shape[1:])))
    for start in range(0, max(len(array), 1), rows):
        yield start, np.ascontiguousarray(array[start : start + rows])


def _imported_file(file: str) -> str:
    """Run a user's file as it is now, under a name that no other module has."""
    path = os.path.abspath(file)
    sys.path.append(os.path.dirname(path))  # for the modules beside it
    module = ModuleType(f"user_{zlib.crc32(os.fsencode(path)):08x}")
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    return module.__name__


def _read_only(slab: np.ndarray) -> np.ndarray:
    view = slab.view()
    view.flags.writeable = False
    return view


def _required_parameters(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # built into Python, as `max` is
        return []
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [p.name for p in parameters if p.default is p.empty and p.kind not in starred]


# A signature takes a fiftieth of a screening to read. Other callables may have no hash.
_known_parameters = lru_cache(_required_parameters)
