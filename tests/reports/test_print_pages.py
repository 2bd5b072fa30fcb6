import pytest
from playwright.sync_api import expect

import fsdist
from fsdist.reports import detection
from fsdist.reports.page import percent
from fsdist.store.table import read_table
from tests.scans import write_ridges


@pytest.fixture(scope="module")
def tested(prints):
    return read_table(prints).query("not trained_on")


def test_the_rates_are_those_of_evaluate_without_the_training_images(opened, prints, tested):
    page = opened(prints, pictures=False)
    rates = fsdist.evaluate(prints).rates
    wrong = (tested["label"] != tested["prediction"]).sum()
    expect(page.locator("h1")).to_have_text(f"{wrong} of 24 prints were judged wrongly")
    for label, rate in (("Accuracy", rates.accuracy), ("Equal error", rates.eer)):
        expect(page.locator(".rates tr", has_text=label)).to_contain_text(percent(rate.value))
    lanes = dict(each.rsplit("\n", 1) for each in page.locator("#lanes .name").all_inner_texts())
    assert {"Live", "Spoof: latex", "Spoof: silicone"} <= lanes.keys()
    assert sum(map(int, lanes.values())) == 24


def test_both_errors_and_the_point_on_the_det_curve_follow_the_threshold(opened, prints, tested):
    page = opened(prints, pictures=False)
    threshold = float(tested["liveness"].sort_values().iloc[8])
    page.fill("#threshold-number", repr(threshold))
    live, called_live = tested["label"] == "live", tested["liveness"] > threshold
    missed, refused = called_live[~live], ~called_live[live]
    counts = [missed.sum() + refused.sum(), missed.sum(), refused.sum()]
    expect(page.locator("#tiles .tile b")).to_contain_text(list(map(str, counts)))
    point = page.locator("#det .point")
    expect(point).to_contain_text(f"{percent(missed.mean())} missed")
    expect(point).to_contain_text(f"{percent(refused.mean())} refused")


def test_the_worst_mistakes_come_first_with_their_pores_marked(opened, prints, tested):
    page = opened(prints)
    shown = [each.get_attribute("title") for each in page.locator(".thumbnail").all()]
    assert set(shown[:2]) == {tested["liveness"].idxmin(), tested["liveness"].idxmax()}
    assert (tested.loc[shown, "label"] != tested.loc[shown, "prediction"]).all()
    rings = page.locator(".thumbnail .pores").first.get_attribute("d").count("M")
    assert rings == tested.at[shown[0], "pore_count"]


def test_the_studies_that_the_metadata_allows_are_drawn_and_the_rest_named(opened, prints):
    studies = opened(prints, pictures=False, studies=None).locator("#studies")
    expect(studies.locator("figure", has_text="Which classifier").locator(".dot")).to_have_count(4)
    expect(studies).to_contain_text("Left out, pressure")


def test_slow_studies_are_left_out_unless_asked_for(prints, monkeypatch):
    monkeypatch.setattr(detection, "QUICK_STUDY_PRINTS", 10)
    studies = detection.studies_of(read_table(prints), None)
    assert not studies.panels
    assert "--studies" in studies.notes[0]


def test_a_report_on_training_images_alone_gives_no_rate(opened, prints):
    page = opened(prints, where="trained_on", pictures=False)
    expect(page.locator("h1")).to_have_text("No print is a fair test")
    expect(page.locator("#errors, #threshold")).to_have_count(0)


def test_prints_without_labels_or_a_model_are_reported_at_each_step(
    opened, prints, tmp_path, client
):
    source, store = write_ridges(tmp_path / "source", 3), tmp_path / "store"
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    page = opened(store)
    expect(page.locator("h1")).to_have_text("3 prints, not yet measured")
    expect(page.locator(".lead code").first).to_have_text("fsdist features")
    fsdist.features(store, client=client)
    expect(opened(store).locator("h1")).to_have_text("3 prints measured")
    fsdist.detect(store, prints.parent / "model", any_sensor=True, client=client)
    page = opened(store)
    expect(page.locator("h1")).to_contain_text("of 3 prints look")
    expect(page.locator("#lanes")).to_contain_text("No label")
    expect(page.locator(".badge")).to_have_count(0)
