"""One scan's files, as plain data that a later job or release can read them by."""

import heapq
import json
import marshal
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, Self

_RUN = 256  # inputs that are packed together
_SORTED_AT_ONCE = 2**14


class Input(NamedTuple):
    """One scan's file, or its folder, whose `url` then ends in a slash.

    `size` is in bytes. `stamp` changes when the files do, or when others take their names.
    """

    scan: str
    url: str
    size: int
    stamp: str
    problem: str | None = None
    archive: str | None = None
    """The URL of the archive that holds it, which `url` continues."""
    peers: tuple[str, ...] = ()
    """For a print, the names of a few files of its series, with which it shares a grey scale."""

    def to_json(self) -> str:
        """Stores keep this form, so a field may be added with a default, but never changed."""
        defaults = self._field_defaults
        fields = self._asdict().items()
        return json.dumps({k: v for k, v in fields if k not in defaults or v != defaults[k]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"peers": tuple(fields.get("peers", ()))})


class Inputs(Sequence[Input]):
    """Inputs in compressed runs. A million take about 20 MB, where a list takes 400."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._runs: list[bytes] = []
        self._length = 0
        self._latest: tuple[int, list[Input]] = -1, []
        for run in _in_runs(inputs, _RUN):
            self._runs.append(zlib.compress(marshal.dumps(list(map(tuple, run))), 1))
            self._length += len(run)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Input]:
        return chain.from_iterable(map(_unpacked, self._runs))

    def __getitem__(self, index: Any) -> Any:
        places = range(self._length)[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        number, within = divmod(places, _RUN)
        latest = self._latest
        if latest[0] != number:
            latest = self._latest = number, _unpacked(self._runs[number])
        return latest[1][within]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


def in_order(inputs: Iterable[Input]) -> Iterator[Input]:
    """Take in all of `inputs` now, and yield them by name, with few unpacked at any time."""
    parts = [Inputs(sorted(part, key=_name)) for part in _in_runs(inputs, _SORTED_AT_ONCE)]
    return heapq.merge(*parts, key=_name)


def _name(one: Input) -> tuple[str, str]:
    return one.scan, one.url


def _in_runs(inputs: Iterable[Input], size: int) -> Iterator[list[Input]]:
    left = iter(inputs)
    while run := list(islice(left, size)):
        yield run


def _unpacked(run: bytes) -> list[Input]:
    return list(map(Input._make, marshal.loads(zlib.decompress(run))))
