import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fsdist.liveness.classifiers import CLASSIFIERS, PAPER_CLASSIFIERS, knn, linear, opf, svm
from fsdist.liveness.classifiers.classifier import Family
from fsdist.liveness.training.calibration import calibrate
from fsdist.liveness.training.fitting import Variants, fit_detector

LIVE = np.arange(120) % 2 == 0
GROUPS = np.arange(120) // 12


def clouds(seed, gap=3.0, width=3):
    return np.random.default_rng(seed).normal(size=(120, width)) + gap * LIVE[:, None]


def fit_linear(features, variants=None):
    families = [Family(features.shape[1])]
    return fit_detector(features, LIVE, GROUPS, "linear", families=families, variants=variants)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_separates_clouds_whatever_their_units(classifier):
    units = np.array([1e-4, 1, 1e6])
    fit = fit_detector(clouds(0) * units, LIVE, GROUPS, classifier)
    assert ((fit.detector.liveness(clouds(1) * units) > 50) == LIVE).mean() > 0.95
    assert ((fit.held_out > 0) == LIVE).mean() > 0.95


@pytest.mark.parametrize("classifier", PAPER_CLASSIFIERS)
def test_remembering_fingers_earns_nothing_on_held_out_folds(classifier):
    rng = np.random.default_rng(0)
    fingers = np.arange(240) // 4
    features = rng.normal(size=(60, 6))[fingers] + rng.normal(0, 0.01, (240, 6))
    live = fingers % 2 == 0
    fit = fit_detector(features, live, fingers, classifier)
    assert ((fit.held_out > 0) == live).mean() < 0.7


def test_variants_of_held_out_prints_are_held_out_too():
    noise = clouds(0, gap=0, width=300)
    fit = fit_linear(noise, Variants(noise, np.arange(120)))
    assert ((fit.held_out > 0) == LIVE).mean() < 0.7


def test_variants_teach_what_to_ignore():
    features = clouds(0, gap=np.array([3, 30]), width=2)
    swapped = np.column_stack([features[:, 0], 30 - features[:, 1]])
    taught, plain = fit_linear(features, Variants(swapped, np.arange(120))), fit_linear(features)
    assert ((taught.detector.evidence(swapped) > 0) == LIVE).mean() > 0.85
    assert ((plain.detector.evidence(swapped) > 0) == LIVE).mean() < 0.5


def test_a_missing_feature_is_neutral_and_no_features_give_no_answer():
    detector = fit_detector(clouds(0), LIVE, GROUPS).detector
    partly, wholly = detector.liveness(np.array([[3, np.nan, 3], [np.nan] * 3]))
    assert partly > 50
    assert np.isnan(wholly)


def test_large_training_sets_lose_rows_of_the_commoner_label(monkeypatch):
    monkeypatch.setitem(CLASSIFIERS, "knn", knn.CLASSIFIER._replace(most_rows=40))
    live = np.arange(120) % 12 == 0
    votes = fit_detector(clouds(0), live, GROUPS, "knn").detector.weights["votes"]
    assert ((votes > 0).sum(), (votes < 0).sum()) == (10, 30)


def test_the_svm_and_the_neighbours_score_as_scikit_learn_does():
    features, new = clouds(0, gap=1), clouds(1, gap=1)
    machine = SVC(C=10, gamma=0.5 / 3, class_weight="balanced").fit(features, LIVE)
    assert np.allclose(
        svm.score(svm.fit(features, LIVE, 10, 0.5), new), machine.decision_function(new)
    )
    votes = KNeighborsClassifier(7, weights="distance").fit(features, LIVE).predict_proba(new) @ [
        -1,
        1,
    ]
    assert np.allclose(knn.score(knn.fit(features, LIVE, 7), new), votes, atol=1e-4)


@pytest.mark.parametrize("width", [5, 200])
def test_ridge_scores_as_scikit_learn_does_on_all_rows_and_on_some(width):
    features = clouds(0, gap=0.3, width=width)
    features -= features.mean(axis=0)
    subsets = [GROUPS >= 0, GROUPS != 3]
    for rows, weights in zip(subsets, linear.fit_each(features, LIVE, 1e-3, subsets), strict=True):
        ridge = Ridge(1e-3 * features.var(axis=0).sum() * 120)
        ridge.fit(features[rows], 2.0 * LIVE[rows] - 1)
        assert np.allclose(linear.score(weights, features), ridge.predict(features), atol=0.005)


def test_a_family_that_fails_on_held_out_fingers_loses_its_vote():
    features = np.hstack([clouds(0, width=2), clouds(1, gap=0, width=100)])
    families = [Family(2), Family(100)]
    fit = fit_detector(features, LIVE, GROUPS, "linear", families=families)
    slopes = np.abs(fit.detector.weights["slopes"])
    assert slopes[2:].sum() < 0.5 * slopes[:2].sum()
    assert ((fit.held_out > 0) == LIVE).mean() > 0.95


@pytest.mark.parametrize("bpcer", [0.001, 0.05, 0.3])
def test_the_threshold_refuses_the_chosen_share_of_new_live_scans(bpcer):
    rng = np.random.default_rng(0)
    refused = [
        ndtr(calibrate(rng.normal(size=120) - 2 * ~LIVE, LIVE, bpcer=bpcer).threshold)
        for _ in range(100)
    ]
    assert np.median(refused) == pytest.approx(bpcer, rel=0.2, abs=0.001)


def test_the_forest_costs_each_row_the_longest_step_from_a_prototype():
    places = np.array([[0.0], [3], [4], [6], [7], [12]])
    forest = opf.fit(places, np.arange(6) < 3)
    assert forest["costs"].tolist() == [3, 1, 0, 0, 1, 5]
    assert (opf.score(forest, np.array([[-1], [4.9], [5.1], [20]])) > 0).tolist() == [1, 1, 0, 0]


def test_overlapping_scores_get_the_threshold_of_equal_errors():
    scores = clouds(0, gap=2)[:, 0] + 5
    called_live = calibrate(scores, LIVE)(scores) > 0
    assert abs((~called_live[LIVE]).sum() - called_live[~LIVE].sum()) <= 3


def test_an_empty_gap_goes_to_spoofs_yet_unseen():
    scores = clouds(0, gap=40)[:, 0] - 20
    assert 2 < calibrate(scores, LIVE).threshold < 8


def test_features_that_say_nothing_give_no_confident_answer():
    detector = fit_detector(np.ones((120, 2)), LIVE, GROUPS).detector
    assert np.allclose(detector.liveness(np.ones((1, 2))), 50, atol=1)
