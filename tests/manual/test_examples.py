"""The examples in docstrings. Each runs in an empty folder, with `fsdist` and `np` imported."""

import doctest
import importlib
from pathlib import Path

import numpy as np
import pytest

import fsdist

PACKAGE = Path(fsdist.__file__).parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def examples():
    for file in sorted(PACKAGE.rglob("*.py")):
        if ">>> " in file.read_text(encoding="utf-8"):
            name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
            module = importlib.import_module(name.removesuffix(".__init__"))
            found = doctest.DocTestFinder().find(module, globs={"fsdist": fsdist, "np": np})
            yield from (pytest.param(each, id=each.name) for each in found if each.examples)


@pytest.mark.usefixtures("as_a_reader")
@pytest.mark.parametrize("example", list(examples()))
def test_an_example_gives_what_it_shows(example):
    report = []
    result = doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(example, out=report.append)
    assert not result.failed, "".join(report)
