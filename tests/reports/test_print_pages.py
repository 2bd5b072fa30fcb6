import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fsdist
from fsdist.reports.story.wording import percent
from fsdist.store.views.table import read_table
from testbed.report_pages import record
from tests.reports.pages import listed, names, tile, view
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


def rates_shown(tab):
    script = """return all(".rates tr:has(b)").map((row) => {
      return [row.firstElementChild.firstChild.textContent.toLowerCase(), texts("b", row)] })"""
    return dict(tab.run(script))


@pytest.mark.parametrize("where", [None, "split = 'test'"])
def test_the_rates_and_the_warnings_are_those_of_evaluate(opened, random_store, where):
    store = random_store("prints", 2)
    tab, evaluation = opened(store, where=where), fsdist.evaluate(store, where=where)
    rates = evaluation.rates
    titled = rates.titled(name_worst=False)
    assert {title: first for title, (first, *_) in rates_shown(tab).items()} == {
        title.lower(): percent(rate.value) for title, rate in titled.items()
    }
    assert rates.apcer_by_material[tab.texts(".rates .worst")[0].split(", ")[0]] == rates.apcer
    assert any("subject" in note for note in evaluation.notes)
    assert tab.texts("#errors .warning") == [note.replace("`", "") for note in evaluation.notes]
    missed = f"{percent(rates.ferrfake.value)} of {rates.ferrfake.n} spoofs"
    assert tab.text(f"{tile('false_live')} .share") == missed


def test_several_models_stand_side_by_side_and_a_name_chooses_the_one_that_leads(
    opened, prints, copy_of, tmp_path, client
):
    store, model = copy_of(prints), tmp_path / "near.model"
    fsdist.train(
        store, model, where="split = 'train'", method="paper", classifier="knn", client=client
    )
    fsdist.detect(store, model, name="near", client=client)
    evaluation = fsdist.evaluate(store)
    for name, order in (
        (None, ["liveness", "liveness_near"]),
        ("near", ["liveness_near", "liveness"]),
    ):
        tab, scores = opened(store, name=name), [evaluation.scores[column] for column in order]
        assert tab.texts(".rates thead th") == order
        assert rates_shown(tab)["accuracy"] == [percent(each.accuracy.value) for each in scores]
        wrong = round((1 - scores[0].accuracy.value) * scores[0].accuracy.n)
        assert tab.text("h1").startswith(f"{wrong} of {scores[0].accuracy.n} ")
        assert evaluation.models[order[0]][0] in tab.text("#overview")
        assert set(tab.texts("#det-legend span")) == set(order)
        assert f"p = {evaluation.comparisons[0].p:.2g}" in tab.text(".comparison")


def test_prints_that_the_model_declines_are_no_failures(opened, prints, tmp_path, client):
    source, store = tmp_path / "source", tmp_path / "store"
    source.mkdir()
    rng = np.random.default_rng(0)
    for name in "abc":
        Image.fromarray(rng.integers(256, size=(200, 200), dtype=np.uint8)).save(
            source / f"{name}.png"
        )
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    fsdist.detect(store, prints.parent / "model", client=client)
    tab = opened(store, pictures=True)
    assert tab.text("h1") == "No print got an answer"
    assert (tab.text(f"{tile('declined')} b"), tab.texts(tile("failed"))) == ("3", [])
    assert sorted(pictured(tab, "declined")) == ["a", "b", "c"]
    assert tab.texts(".cause summary b") == ["3"]


def test_the_audits_pairs_stand_side_by_side_but_none_from_outside_the_report(
    opened, prints, copy_of
):
    store = copy_of(prints)
    table = read_table(store)
    original, copy = table.query("trained_on").index[0], table.query("not trained_on").index[0]
    rows = pd.DataFrame({"finding": "none", "copy_group": table.index}, table.index)
    rows.loc[copy, ["finding", "finding_with", "copy_group"]] = "copy", original, original
    record(store, "audit", rows)

    tab = opened(store, pictures=2)
    assert "1 of 48 audited prints seems copied" in tab.text("#overview")
    assert pictured(tab, "findings") == [copy, original]
    assert len(tab.texts("#findings img")) == 2
    assert f" of {fsdist.evaluate(store).rates.accuracy.n} prints" in tab.text("h1")
    tab.click(f"#findings {tile('copy')}")
    assert names(tab) == [copy]
    part = opened(store, where="not trained_on", pictures=2)
    assert pictured(part, "findings") == [copy]
    assert "outside this report" in part.text("#findings")


def test_a_users_own_measure_has_its_chart_column_breakdown_and_map(
    opened, prints, copy_of, client
):
    def ink(image):
        dark = image < 128
        return {
            "ink": dark.mean(),
            "side": "top" if dark[:80].mean() > 0.3 else "low",
            "dark": dark[::8, ::8],
        }

    store = copy_of(prints)
    described = fsdist.Variable("ink", "<b>Ink</b>", "The share of dark pixels")
    fsdist.apply(store, fsdist.Measure("ink", ink, variables=[described]), client=client)
    table, tab = read_table(store), opened(store, pictures=1)
    assert tab.texts("#histograms figcaption")[0] == f"<b>Ink</b>median {table['ink'].median():.3f}"
    assert {"<b>Ink</b>", "side"} <= {*tab.texts("#head th")} & {*tab.texts("#group-by option")}
    tab.fill("#search", f"ink > {table['ink'].median()}")
    assert listed(tab) == (table["ink"] > table["ink"].median()).sum()
    tab.click(".thumbnail")
    assert tab.texts("#viewer figcaption")[-1].startswith("dark")
