"""Random sequences of commands, against a plain model of what the store should hold."""

import functools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import fsdist
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, traces

names = st.sampled_from(["a", "b", "day2/a"])
fingers, lengths = st.integers(0, 3), st.sampled_from([54, 60])
subjects = st.sampled_from(["007", "7", None])


@functools.cache
def capture(finger, length):
    return fsdist.simulate_volume(finger, "none", SCANNER, (60, 54, 256))[0][:length]


@dataclass
class Held:
    content: tuple[int, int]
    subject: str | None = None
    screened: bool = False


class Commands(RuleBasedStateMachine):
    def __init__(self, client):
        super().__init__()
        self.client, self.folder, self.clock = client, tempfile.TemporaryDirectory(), 0
        self.source, self.store, self.prints = (Path(self.folder.name, name) for name in "abc")
        self.files, self.held = {}, {}
        self.removed = {}  # the content under each name, until that name is restored

    def teardown(self):
        self.folder.cleanup()

    @initialize()
    def begin(self):
        self.save("a", 0, 54)
        self.save("b", 1, 60)
        self.ingest(replace=False, restore=False)

    @rule(name=names, finger=fingers, length=lengths)
    def save(self, name, finger, length):
        self.files[name], self.clock = (finger, length), self.clock + 1
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(self.source / name, capture(finger, length))
        os.utime(self.source / f"{name}.npy", (self.clock, self.clock))

    @rule(replace=st.booleans(), restore=st.booleans())
    def ingest(self, replace, restore):
        options = {"replace": replace, "restore": restore, "client": self.client}
        summary = fsdist.ingest_oct(self.source, self.store, scanner=SCANNER, **options)
        refused, barred = set(), set() if restore else set(self.removed.values())
        for name, content in self.files.items():
            if restore:
                self.removed.pop(name, None)
            held = self.held.get(name)
            if name in self.removed or (held and held.content == content):
                continue
            continues = held and held.content[0] == content[0] and held.content[1] < content[1]
            if (held and not continues and not replace) or (content in barred and held):
                refused.add(name)
            elif content in barred:
                self.removed[name] = content
            else:
                self.held[name] = Held(content, held.subject if continues else None)
        assert summary.failed.keys() == refused

    @precondition(lambda self: self.held)
    @rule(data=st.data(), subject=subjects, column=st.sampled_from(["subject", "Subject"]))
    def annotate(self, data, subject, column):
        name = data.draw(st.sampled_from(sorted(self.held)))
        fsdist.annotate(self.store, pd.DataFrame({"scan": [name], column: [subject]}))
        self.held[name].subject = subject

    @rule(extracts=st.booleans())
    def screen_or_extract(self, extracts):
        summary = fsdist.extract(self.store, self.prints) if extracts else fsdist.screen(self.store)
        assert summary.failed == {}
        for held in self.held.values():
            held.screened = True
        if extracts:
            volumes = {name.partition("/")[2] for name in read_table(self.prints).index}
            assert volumes <= self.held.keys()

    @rule(name=names)
    def remove(self, name):
        self.erase([name] if name in self.held else [], scans=[name])

    @precondition(lambda self: any(held.subject for held in self.held.values()))
    @rule(subject=st.sampled_from(["007", "7"]))
    def remove_subject(self, subject):
        own = [name for name, held in self.held.items() if held.subject == subject]
        self.erase(own, where=f"subject = '{subject}'")

    def erase(self, expected, **choice):
        if not expected:
            with pytest.raises(fsdist.FsdistError, match=r"(?i)nothing was removed"):
                fsdist.remove(self.store, **choice)
            return
        assert sorted(fsdist.remove(self.store, **choice).lists["Removed"]) == sorted(expected)
        self.removed |= {name: self.held.pop(name).content for name in expected}

    @rule()
    def verify(self):
        assert fsdist.verify(self.store).failed == {}
        gone = set(range(4)) - {held.content[0] for held in self.held.values()}
        assert traces(self.store, *(capture(finger, 54)[9].tobytes() for finger in gone)) == []
        for name, held in self.held.items():
            np.testing.assert_array_equal(
                fsdist.open_volume(self.store, name), capture(*held.content)
            )

    @invariant()
    def the_table_is_the_models(self):
        table = read_table(self.store).reindex(columns=["shape", "subject", "status"])
        assert {name: tuple(row) for name, row in table.astype(object).fillna("").iterrows()} == {
            name: (f"{h.content[1]}x54x256", h.subject or "", "ok" if h.screened else "pending")
            for name, h in self.held.items()
        }


def test_the_store_holds_what_the_model_says(client):
    machine = seed(int(os.environ.get("FSDIST_TEST_SEED", 1)))(lambda: Commands(client))
    run_state_machine_as_test(machine, settings=settings(max_examples=8, stateful_step_count=16))
