"""Classifiers whose fitted state is a few arrays, so that scoring needs NumPy alone."""

from fsdist.liveness.classifiers import knn, linear, mlp, opf, svm
from fsdist.liveness.classifiers.classifier import Classifier

PAPER_CLASSIFIERS = ("svm", "mlp", "knn", "opf")

CLASSIFIERS: dict[str, Classifier] = {
    "linear": linear.CLASSIFIER,
    "svm": svm.CLASSIFIER,
    "mlp": mlp.CLASSIFIER,
    "knn": knn.CLASSIFIER,
    "opf": opf.CLASSIFIER,
}
