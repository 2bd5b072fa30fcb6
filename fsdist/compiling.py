"""How loops are compiled: when first called, once for each install, and without the GIL."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import is_jitted

import fsdist
from fsdist.compiling_ahead import compile_ahead
from fsdist.kernel_cache import cache_folder, give_notice, is_in_command

Function = TypeVar("Function", bound=Callable[..., Any])

_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Far longer than a kernel takes. The process that has the turn may have been suspended.
_TURN_SECONDS = 120


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, *, cache: bool = True, **options: Any) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk.

    Of the processes that need it at once, one compiles it and the others load what that one made.
    """
    if function is None:
        return partial(kernel, cache=cache, **options)
    # Numba misses a change to a callee in another file. A new name is a new cache entry.
    function.__qualname__ += f"_{_checksum(function):08x}"
    compiled: Any = numba.njit(**_DEFAULTS | options)(function)
    if cache and not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled.compile = partial(_load_or_compile, compiled, compiled.compile)
    return cast(Function, compiled)


@cache
def load_compiler() -> None:
    """Do now what numba does before it loads its first kernel, which takes longer than the rest."""
    cpu_target.target_context.refresh()


class _NotCachedError(Exception):
    pass


class _OnlyLoading(event.Listener):
    """Stops numba where it has searched its cache in vain and would begin to compile."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def on_start(self, event: event.Event) -> None:
        if event.data["dispatcher"] is self._compiled:
            raise _NotCachedError

    def on_end(self, event: event.Event) -> None:
        pass


def _only_loading(compiled: Any) -> AbstractContextManager[Any]:
    return event.install_listener("numba:compile", _OnlyLoading(compiled))


def _load_or_compile(compiled: Any, compile: Callable[[Any], Any], signature: Any) -> Any:
    # Numba's lock comes first, or two threads could each hold one lock and wait for the other.
    with global_compiler_lock:
        if (folder := cache_folder()) is None:
            return compile(signature)
        if compiled.stats.cache_path is None:
            _keep_in(folder, compiled)
        # Loading takes no turn, so that a hundred workers can load at once.
        with suppress(_NotCachedError), _only_loading(compiled):
            return compile(signature)
        with _turn(folder / f"{compiled.py_func.__qualname__}.lock"):
            with suppress(_NotCachedError), _only_loading(compiled):
                return compile(signature)
            if is_in_command():
                give_notice()
                compile_ahead(compiled.py_func.__module__.rpartition(".")[0])
            with suppress(OSError):
                return compile(signature)
            return compile(signature)  # It could not be saved, as on a full disk, but is at hand.


def _keep_in(folder: Path, compiled: Any) -> None:
    """Numba has one setting for all functions, and reads it when a function's cache is enabled."""
    config: Any = numba.config
    earlier, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        compiled.enable_caching()
    finally:
        config.CACHE_DIR = earlier


@contextmanager
def _turn(file: Path) -> Iterator[None]:
    from filelock import FileLock

    with ExitStack() as held:
        # Without the lock, which some network file systems lack, work is only done twice.
        with suppress(OSError, NotImplementedError):
            held.enter_context(FileLock(file, timeout=_TURN_SECONDS))
        yield


def _checksum(function: Callable[..., Any]) -> int:
    """Sum up the release, the function's folder, and those of the kernels that it may call."""
    callees = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    files = {each.__code__.co_filename for each in (function, *callees)}
    sums = sorted({_folder_checksum(file) for file in files})
    return zlib.crc32(f"{fsdist.__version__} {sums}".encode())


@cache
def _folder_checksum(file: str) -> int:
    sources = sorted(Path(file).parent.glob("*.py"))
    return zlib.crc32(b"".join(map(_content, sources)))


_content = cache(Path.read_bytes)
