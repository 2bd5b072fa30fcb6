"""A user's own code: naming it so that a change shows, and sending it to workers that lack it."""

import dis
import functools
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from dask.base import tokenize

from fsdist.errors import FsdistError
from fsdist.store.digests import digest_of

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)
_PLAIN = (str, bytes, int, float, complex, type(None), type(...))


class UserCode:
    """Some callables, with all of the user's functions, classes and values that they reach.

    Comments, line numbers and the cell of a notebook that they stand in do not count. Nor does the
    code of installed libraries, apart from the callables themselves.
    """

    def __init__(self, *callables: Any) -> None:
        self._roots, self._modules, self._seen = callables, set[ModuleType](), dict[int, Any]()
        self._looked_into = set[tuple[ModuleType, tuple[str, ...]]]()
        self.digest = digest_of(self._described(callables))

    def pickled(self, holder: object) -> bytes:
        """Serialise what holds the callables. The user's modules travel with it."""
        registered = cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as by_value:
            for module in self._modules:
                if module.__name__ not in registered:
                    cloudpickle.register_pickle_by_value(module)
                    by_value.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cloudpickle.dumps(holder)
            except Exception as error:
                raise FsdistError(
                    f"The function cannot be sent to workers: {error}. Have it open files and "
                    "connections itself."
                ) from error

    def _described(self, thing: Any, names: tuple[str, ...] = ()) -> Any:
        describe = functools.partial(self._described, names=names)
        if isinstance(thing, _PLAIN):
            return repr(thing)
        if isinstance(thing, set | frozenset):
            return sorted(map(str, map(describe, thing)))
        if isinstance(thing, CodeType):
            parameters = thing.co_varnames[: thing.co_argcount + thing.co_kwonlyargcount]
            return [thing.co_code.hex(), thing.co_names, parameters, describe(thing.co_consts)]
        if type(thing) is tuple:
            return list(map(describe, thing))
        if isinstance(thing, ModuleType):
            if not self._is_users(thing) or (thing, names) in self._looked_into:
                return thing.__name__
            self._looked_into.add((thing, names))
            return [thing.__name__, *(describe(vars(thing).get(name)) for name in names)]
        if id(thing) in self._seen:
            return "as before"
        self._seen[id(thing)] = thing  # held, so that no other object takes its number
        return self._contents(thing, names)

    def _contents(self, thing: Any, names: tuple[str, ...]) -> Any:
        describe = functools.partial(self._described, names=names)
        if isinstance(thing, list):
            return list(map(describe, thing))
        if isinstance(thing, Mapping):
            return [[describe(key), describe(value)] for key, value in thing.items()]
        if isinstance(thing, functools.partial):
            return [describe(thing.func), describe(thing.args), describe(thing.keywords)]
        if inspect.ismethod(thing):
            return [describe(thing.__func__), describe(thing.__self__)]
        if isinstance(thing, property):
            return describe(thing.fget)
        if isinstance(thing, functools.cached_property):
            return describe(thing.func)
        if isinstance(thing, FunctionType) and self._is_followed(thing):
            return self._function(thing)
        if (wrapped := inspect.getattr_static(thing, "__wrapped__", None)) is not None:
            return describe(getattr(thing, "__wrapped__", wrapped))  # by numba, or by a cache
        if isinstance(thing, type | FunctionType):
            if not self._is_users(inspect.getmodule(thing)):
                return [thing.__module__, thing.__qualname__]
            members = [
                m for n, m in vars(thing).items() if not n.startswith(("__", "_abc")) or callable(m)
            ]
            return [describe(thing.__bases__), *map(describe, members)]  # type: ignore[union-attr]
        if self._is_users(inspect.getmodule(type(thing))) and hasattr(thing, "__dict__"):
            return [describe(type(thing)), describe(vars(thing))]
        return tokenize(thing)

    def _function(self, function: FunctionType) -> Any:
        steps = list(_instructions(function.__code__))
        looked_up = (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        used = [function.__globals__.get(name) for name in dict.fromkeys(looked_up)]
        names = tuple(dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname))
        imported = (step.argval for step in steps if step.opname == "IMPORT_NAME")
        used += [self._imported(name) for name in imported]
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # one that is not filled yet
                cells.append(cell.cell_contents)
        parts = (function.__code__, function.__defaults__, function.__kwdefaults__, *cells, *used)
        return self._described(parts, names)

    def _imported(self, name: str) -> ModuleType | None:
        """Load a module that a function imports itself, unless it is a library's."""
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and not (spec.origin or "").startswith(_LIBRARY_FOLDERS):
                return importlib.import_module(name)
        return None

    def _is_followed(self, function: FunctionType) -> bool:
        module = sys.modules.get(function.__globals__.get("__name__", ""))
        return self._is_users(module) or any(function is root for root in self._roots)

    def _is_users(self, module: ModuleType | None) -> bool:
        """Code from a notebook has no module, or one with no file."""
        if module is None or module.__name__ == "__main__":
            return True
        file = getattr(module, "__file__", None)
        if (
            not file
            or file.startswith(_LIBRARY_FOLDERS)
            or module.__name__.split(".")[0] == "fsdist"
        ):
            return False
        self._modules.add(module)
        return True


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
