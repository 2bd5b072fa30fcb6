import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fsdist
from fsdist.analysis.studies.prints.designs import STUDIES
from fsdist.analysis.studies.prints.running import COLUMNS, run_studies
from fsdist.errors import FsdistError
from fsdist.variables.prints import PAPER_FEATURES


def noise_table(subjects=6, frames=3, ppis=(500,)):
    """The paper's layout, with features that say nothing. Each test plants its own effect."""
    levels = {
        "subject": [f"s{number}" for number in range(subjects)],
        "material": [None, "latex", "silicone"],
        "ppi": ppis,
        "pressure": ["normal", "high"],
        "frame": range(frames),
    }
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table["label"] = np.where(table.material.isna(), "live", "spoof")
    table[list(PAPER_FEATURES)] = np.random.default_rng(0).normal(size=(len(table), 9))
    return table.assign(finger="thumb").rename(index="print{:04}".format)


def telling(table, rows=True, feature="pore_count"):
    """Make `feature` give away the label of `rows`."""
    sign = np.where(table.label == "live", 20, -20)
    return table.assign(**{feature: table[feature] + sign * rows})


def accuracies(table, study, **options):
    return run_studies(table, [study], **options).table.set_index("condition").accuracy


def test_only_the_group_that_holds_the_signal_tells_the_labels_apart():
    accuracy = accuracies(telling(noise_table()), "features")
    assert accuracy[["pores", "quality + pores", "all nine"]].min() > 0.95
    assert accuracy[["statistics", "quality", "all but pore count"]].max() < 0.75


def test_each_resolution_is_studied_apart():
    table = noise_table(ppis=(500, 1000))
    accuracy = accuracies(telling(table, table.ppi == 1000), "resolution")
    assert accuracy["500 ppi"] < 0.75 < 0.95 < accuracy["1000 ppi"]


def test_each_pressure_is_studied_apart():
    table = noise_table()
    accuracy = accuracies(telling(table, table.pressure == "high"), "pressure")
    assert accuracy["normal"] < 0.75 < 0.95 < accuracy["high"]


def test_ten_frames_fall_into_the_papers_three_periods():
    table = noise_table(subjects=4, frames=10)
    accuracy = accuracies(telling(table, table.frame >= 7), "time")
    assert list(accuracy.index) == ["frames 0 to 3", "frames 4 to 6", "frames 7 to 9"]
    assert accuracy.iloc[:2].max() < 0.75 < 0.95 < accuracy.iloc[2]


def test_dropping_a_useless_first_frame_helps_wherever_frames_start():
    table = noise_table().eval("frame = frame + 1")
    accuracy = accuracies(telling(table, table.frame > 1), "first-frame")
    assert accuracy["only the first"] < accuracy["all frames"] < accuracy["without the first"]


def test_every_classifier_learns_a_plain_signal():
    accuracy = accuracies(telling(noise_table(subjects=4)), "classifiers")
    assert list(accuracy.index) == ["svm", "mlp", "knn", "opf"]
    assert accuracy.min() > 0.75


def test_a_material_unlike_the_others_passes_as_live_when_left_out():
    table = noise_table(subjects=4)
    table["pore_count"] += table.material.map({"latex": 20, "silicone": -20}).fillna(0)
    table[list(set(PAPER_FEATURES) - {"pore_count"})] = 0
    ferrfake = run_studies(table, ["materials"]).table.set_index("condition").ferrfake
    assert ferrfake["latex seen"] < 0.1 < 0.5 < ferrfake["latex left out"]


def test_the_change_between_frames_finds_what_single_frames_hide():
    table = noise_table(subjects=10)
    touch = table.groupby(["subject", "material", "pressure"], dropna=False).ngroup()
    start = np.random.default_rng(1).normal(0, 500, touch.max() + 1)[touch]
    table["mean"] += start + 10 * table.frame * (table.label == "live")
    rows = run_studies(table, ["touches"]).table.set_index("condition")
    assert rows.accuracy["single frames"] < 0.75 < 0.9 < rows.accuracy["touch: mean and change"]
    assert rows.n["single frames"] == 3 * rows.n["touch: change alone"]


def test_the_papers_split_rewards_remembering_fingers_and_grouped_folds_do_not():
    table = noise_table(subjects=8)
    finger = table.groupby(["subject", "material"], dropna=False).ngroup()
    table[list(PAPER_FEATURES)] += np.random.default_rng(1).normal(0, 30, (24, 9))[finger]
    assert accuracies(table, "pressure").max() < 0.8
    flattered = run_studies(table, ["first-frame"], protocol="paper")
    assert flattered.table.accuracy[0] > 0.9
    assert "flatters" in flattered.notes[0]


@pytest.mark.parametrize(
    ("study", "column"),
    [("pressure", "pressure"), ("time", "frame"), ("touches", "frame"), ("materials", "material")],
)
def test_a_study_says_which_column_it_lacks(study, column):
    results = run_studies(noise_table().drop(columns=column), [study])
    assert results.table.empty
    assert f"lacks the column {column}" in results.skipped[study]


def test_a_condition_with_one_label_is_skipped_and_the_rest_go_on():
    table = noise_table().query("pressure == 'normal' or label == 'live'")
    results = run_studies(table, ["pressure"])
    assert list(results.table.condition) == ["normal"]
    assert "0 spoof" in results.skipped["pressure: high"]


def test_what_cannot_run_at_all_is_refused():
    with pytest.raises(FsdistError, match="Choose from features"):
        run_studies(noise_table(), ["weather"])
    with pytest.raises(FsdistError, match="not a protocol"):
        run_studies(noise_table(), protocol="random")
    with pytest.raises(FsdistError, match="none has spoof"):
        run_studies(noise_table().query("label == 'live'"))


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    """Simulated prints, of which one is a copy of another and one is blank."""
    folder = tmp_path_factory.mktemp("study")
    rows = fsdist.write_prints(folder / "files", 4, frames=1, resolutions=[500])
    first, copy, blank = (folder / "files" / f"{row.scan}.png" for row in rows[:3])
    shutil.copy(first, copy)
    Image.new("L", (288, 352), 255).save(blank)
    truth = folder / "files" / "truth.csv"
    fsdist.ingest_prints(folder / "files", folder / "store", metadata=truth, client=client)
    return folder / "store"


def test_a_study_computes_features_and_leaves_out_blanks_and_copies(store, client):
    results = fsdist.study_prints(store, ["pressure"], client=client)
    table = results.table
    assert table.n.sum() == 48 - 2
    assert len(results.notes) == 2
    assert table.simulated.all()
    assert ((table.accuracy_low < table.accuracy) & (table.accuracy <= table.accuracy_high)).all()


def test_the_command_marks_simulated_figures_and_names_what_it_skips(store, fsdist_command):
    text = fsdist_command("study", "prints", store, "pressure", "time", "--workers", 1)
    assert "pressure (simulated prints, grouped folds" in text.stdout
    assert "Skipped time" in text.stderr
    assert text.returncode == 2


def test_the_command_prints_json_for_the_prints_that_meet_a_condition(store, fsdist_command):
    options = ["--json", "--where", "finger = 'index'", "--workers", 1]
    done = fsdist_command("study", "prints", store, "pressure", *options)
    rows = json.loads(done.stdout)["table"]
    assert [tuple(row) for row in rows] == [COLUMNS] * 2
    assert [row["n"] for row in rows] == [12, 12]
    assert done.returncode == 0  # the blank print does not meet it


def test_the_help_names_every_study(fsdist_command):
    shown = fsdist_command("study", "prints", "--help").stdout
    assert all(name in shown for name in STUDIES)
