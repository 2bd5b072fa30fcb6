"""What the spoof detectors are held against."""

import numpy as np
from scipy.ndimage import correlate1d
from skimage.feature import local_binary_pattern
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from fsdist.liveness.folds import grouped_folds
from fsdist.prints.texture.cells import CELL, survey
from fsdist.prints.texture.variants import variants_of


def local_binary_patterns(image):
    return [
        np.bincount(local_binary_pattern(image, 8 * radius, radius, "uniform").astype(int).ravel())
        for radius in (1, 2, 3)
    ]


def lpq_with_variants(image, ppi, among_few):
    """Return a row for the print, and one for each of the variants that `texture` trains on."""
    cells = survey(image, ppi)
    whole = [(image, cells, [cells.touched]), *variants_of(image, ppi, cells, among_few)]
    return np.concatenate([local_phase_quantisation(each, regions) for each, _, regions in whole])


def local_phase_quantisation(image, regions):
    """Return histograms of Ojansivu and Heikkilä's codes in each region, for three windows."""
    fingers = [region.repeat(CELL, 0).repeat(CELL, 1) for region in regions]
    places = np.argwhere(np.logical_or.reduce(regions)) * CELL
    box = tuple(map(slice, np.maximum(places.min(axis=0) - CELL, 0), places.max(axis=0) + 2 * CELL))
    grey = image[box].astype(np.float32)
    histograms = []
    for window in (3, 5, 7):
        flat = np.ones(window)
        wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)
        codes = np.zeros(grey.shape, int)
        for down, across in ((flat, wave), (wave, flat), (wave, wave), (wave.conj(), wave)):
            response = correlate1d(correlate1d(grey, down, axis=0), across, axis=1)
            codes = 4 * codes + 2 * (response.real > 1e-3) + (response.imag > 1e-3)
        inside = [codes[finger[box]] for finger in fingers]
        histograms.append([np.bincount(each, minlength=256) / len(each) for each in inside])
    return np.sqrt(np.hstack(histograms))


def linear_svm(features, live, groups):
    """Tune on grouped folds, and return a function that says which rows are live."""
    model = make_pipeline(StandardScaler(), LinearSVC(dual=False))
    return _tuned(model, {"linearsvc__C": [0.001, 0.01, 0.1, 1]}, features, live, groups)


def ridge(features, live, groups):
    """Do the same with ridge regression, which also chooses how many windows to use."""
    model = make_pipeline(FunctionTransformer(np.take), StandardScaler(), RidgeClassifier())
    windows = [{"indices": range(256 * count), "axis": 1} for count in (3, 2, 1)]
    choices = {"functiontransformer__kw_args": windows, "ridgeclassifier__alpha": [10, 1, 100]}
    return _tuned(model, choices, features, live, groups)


def _tuned(model, choices, features, live, groups):
    folds = PredefinedSplit(grouped_folds(live, groups))
    return GridSearchCV(model, choices, cv=folds).fit(features, live).predict
