"""What the spoof detectors are held against."""

import numpy as np
from scipy.ndimage import correlate1d
from skimage.feature import local_binary_pattern
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from fsdist.liveness.folds import grouped_folds
from fsdist.prints.texture.cells import CELL, survey


def local_binary_patterns(image):
    return [
        np.bincount(local_binary_pattern(image, 8 * radius, radius, "uniform").astype(int).ravel())
        for radius in (1, 2, 3)
    ]


def local_phase_quantisation(image, ppi):
    """Return histograms of Ojansivu and Heikkilä's codes over the finger, for three windows."""
    finger = survey(image, ppi).touched.repeat(CELL, 0).repeat(CELL, 1)
    grey = image[: finger.shape[0], : finger.shape[1]].astype(np.float32)
    histograms = []
    for window in (3, 5, 7):
        flat = np.ones(window)
        wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)
        codes = np.zeros(finger.sum(), int)
        for down, across in ((flat, wave), (wave, flat), (wave, wave), (wave.conj(), wave)):
            response = correlate1d(correlate1d(grey, down, axis=0), across, axis=1)[finger]
            codes = 4 * codes + 2 * (response.real > 1e-3) + (response.imag > 1e-3)
        histograms.append(np.bincount(codes, minlength=256) / len(codes))
    return np.sqrt(np.concatenate(histograms))


def linear_svm(features, live, groups):
    """Tune on grouped folds, and return a function that says which rows are live."""
    model = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    return _tuned(model, {"svc__C": [0.001, 0.01, 0.1, 1]}, features, live, groups)


def ridge(features, live, groups):
    """Do the same with ridge regression, which also chooses how many windows to use."""
    model = make_pipeline(FunctionTransformer(np.take), StandardScaler(), RidgeClassifier())
    windows = [{"indices": range(256 * count), "axis": 1} for count in (3, 2, 1)]
    choices = {"functiontransformer__kw_args": windows, "ridgeclassifier__alpha": [10, 1, 100]}
    return _tuned(model, choices, features, live, groups)


def _tuned(model, choices, features, live, groups):
    folds = PredefinedSplit(grouped_folds(live, groups))
    return GridSearchCV(model, choices, cv=folds).fit(features, live).predict
