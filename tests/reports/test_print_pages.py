import pandas as pd
import pytest

import fsdist
from fsdist.reports.story.wording import percent
from fsdist.store.table import read_table
from tests.reports.pages import view
from tests.scans import write_ridges


@pytest.fixture(scope="module")
def tested(prints):
    return read_table(prints).query("not trained_on and liveness.notna()")


def pictured(tab, gallery):
    return tab.run("return all(value).map((each) => each.title)", f"#{gallery} .thumbnail")


def test_the_worst_mistakes_come_first_with_their_pores_marked(opened, prints, tested):
    tab = opened(prints, pictures=True)
    shown = pictured(tab, "mistakes")
    assert set(shown[:2]) == {tested["liveness"].idxmin(), tested["liveness"].idxmax()}
    assert (tested.loc[shown, "label"] != tested.loc[shown, "prediction"]).all()
    tab.click(".thumbnail")
    rings = tab.run("return one('#viewer .overlay').src.split(' d=')[1]").count("M")
    assert rings == tested.at[shown[0], "pore_count"]


def test_a_few_labels_leave_the_suspects_in_view(opened, prints, tested, copy_of):
    store = copy_of(prints)
    unlabelled = tested.sort_values("liveness")[1:-1]
    fsdist.annotate(store, pd.DataFrame({"scan": unlabelled.index, "label": "unknown"}))
    tab = opened(store, pictures=True)
    suspects = unlabelled.query("prediction == 'spoof'").index.tolist()
    assert tab.text("h1") == f"{len(suspects)} of {len(unlabelled)} prints look like spoofs"
    assert "2 of 2 prints were judged wrongly" in tab.text(".lead")
    assert pictured(tab, "suspects") == suspects[:12]
    assert tab.texts("#group-tally option")[0] == "Called spoof"


def test_the_studies_are_drawn_and_that_of_materials_counts_only_spoofs(opened, prints):
    tab = opened(prints, studies=True)
    script = """return all("#studies figure").map((figure) => {
      return [texts("b", figure)[0], texts(".number", figure)] })"""
    answers = dict(tab.run(script))
    assert len(answers["Which classifier is best?"]) == 4
    missed = fsdist.study_prints(prints, ["materials"], workers=1).table["ferrfake"]
    assert answers["Is an unseen material caught?"] == [percent(1 - share) for share in missed]
    assert "Left out, pressure" in tab.text("#studies")


def test_the_studies_are_only_offered_unless_asked_for(opened, prints):
    tab = opened(prints, studies=None)
    assert not tab.texts("#studies figure")
    assert "--studies" in tab.text("#studies")


def test_a_report_on_training_images_alone_gives_no_rate(opened, prints):
    tab = opened(prints, where="trained_on")
    assert tab.text("h1") == "No print is a fair test"
    assert tab.texts("#errors, #threshold") == []


def test_prints_without_labels_or_a_model_are_reported_at_each_step_and_nothing_is_false(
    opened, tmp_path, client
):
    source, store = write_ridges(tmp_path / "source", 3), tmp_path / "store"
    fsdist.ingest_prints(source, store, client=client)
    tab = opened(store, pictures=True)
    view(tab, "p00")
    assert "No pores are marked: the resolution is not known" in tab.text("#viewer")
    assert "pores" not in tab.text("main")
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    tab = opened(store)
    assert tab.text("h1") == "3 prints, not yet measured"
    assert tab.texts(".lead code")[0] == "fsdist features"
    fsdist.features(store, client=client)
    tab = opened(store, pictures=True, studies=None)
    assert tab.text("h1") == "3 prints measured"
    assert "rated above" not in tab.text("main")
    assert "liveness" not in tab.run("return one('#search').placeholder")
    assert tab.texts(".badge") == []
