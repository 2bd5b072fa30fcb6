"""A store that is worked through in many parts gives what it gives in one."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fsdist
from fsdist.store.folder import Store
from fsdist.store.records import parts
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import read_table


@given(st.lists(st.text("ab/é\0", max_size=4), max_size=30), st.integers(1, 9))
def test_parts_hold_each_name_once_and_few_each(names, size):
    rows = pd.DataFrame(index=pd.Index(sorted(set(names)), dtype="str"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "PART_ROWS", size)
        pieces = [part.of(rows) for part in parts.parts_for(parts.samples_of(rows.index))]
    assert [name for piece in pieces for name in piece.index] == list(rows.index)
    assert max(map(len, pieces)) <= size


def test_every_command_gives_the_same_in_parts(tmp_path, client, monkeypatch):
    names = [f"{label}/{n}_1" for label in ("Live", "Spoof/Latex") for n in range(6)]
    for number, name in enumerate(names):
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9), number).save(tmp_path / f"source/{name}.png")
    early = pd.DataFrame(
        {"scan": names[:3], "age": 30, "seen": True, "day": pd.Timestamp(2026, 2, 1)}
    )

    def outcomes(store):
        def ingest(**options):
            fields = {"ppi": 500, "pattern": "{subject}_{finger}", "client": client}
            return fsdist.ingest_prints(tmp_path / "source", store, **fields, **options)

        def level(**options):
            return fsdist.apply(store, np.fliplr, name="level", client=client, **options)

        summaries = [ingest(limit=7, metadata=early), ingest(), level(limit=6)]
        fsdist.annotate(store, pd.DataFrame({"scan": names[-1:], "age": "unknown"}))
        summaries += [fsdist.remove(store, where="subject = '2'"), ingest(force=True)]
        summaries += [level(where="label = 'spoof'"), fsdist.verify(store)]
        state, sql = fsdist.status(store), "FROM scans WHERE age IS NOT NULL OR seen ORDER BY scan"
        return (
            [(s.scans, s.skipped, s.left, s.failed, s.lists) for s in summaries],
            (state.ok, state.pending, state.bytes, state.steps),
            fsdist.query(store, sql).sort_index(axis=1).to_csv(),
            read_table(store).sort_index(axis=1).to_csv(),
            xr.load_dataset(store / "results.nc").to_pandas().sort_index(axis=1).to_csv(),
            fsdist.open_results(store, maps=True)["level"].fillna(-1).values.tolist(),
        )

    whole = outcomes(tmp_path / "whole")
    monkeypatch.setattr(parts, "PART_ROWS", 4)
    assert outcomes(tmp_path / "parted") == whole
    assert len(list(Contents(Store.open(tmp_path / "parted")).parts())) >= 3
