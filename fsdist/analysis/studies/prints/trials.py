"""One trial of a study: train on some prints, and rate the answers for prints held out."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import as_liveness
from fsdist.liveness.folds import Flags, Numbers, grouped_folds, groups_of, paper_folds
from fsdist.liveness.rates import Rates, error_rates
from fsdist.liveness.touches import Touches, touches_of
from fsdist.liveness.training.fitting import fit_detector
from fsdist.variables.prints import PAPER_FEATURES

PROTOCOLS = ("grouped", "paper")


class Cohort:
    """The labelled prints of one sensor and resolution. Studies never pool two cohorts."""

    def __init__(self, table: pd.DataFrame, protocol: str) -> None:
        self.table = table
        self.protocol = protocol
        self.live: Flags = (table["label"] == "live").to_numpy(bool)
        self.groups = groups_of(table, self.live)

    def features(self, names: Sequence[str] = PAPER_FEATURES) -> Array:
        return self.table[list(names)].to_numpy(float)

    @cached_property
    def touches(self) -> Touches:
        return touches_of(self.table)

    @cached_property
    def baseline(self) -> Array:
        """Each print's held-out liveness by the paper's method: nine features and an SVM."""
        return self.held_out(self.features(), slice(None))

    def trial(
        self,
        rows: Flags | slice = slice(None),
        names: Sequence[str] = PAPER_FEATURES,
        classifier: str = "svm",
    ) -> Rates:
        """Train and test within `rows`, as the paper does for each of its scenarios."""
        return self.rates(self.held_out(self.features(names)[rows], rows, classifier), rows)

    def rates(self, liveness: Array, rows: Flags | Numbers | slice = slice(None)) -> Rates:
        return error_rates(self.live[rows], liveness, self.groups.numbers[rows])

    def held_out(
        self, features: Array, rows: Flags | Numbers | slice, classifier: str = "svm"
    ) -> Array:
        """Give each of `rows`, whose `features` these are, a liveness from the other folds."""
        live, groups = self.live[rows], self.groups.numbers[rows]
        if self.protocol == "grouped":
            return as_liveness(fit_detector(features, live, groups, classifier).held_out)
        return self._fold_by_fold(features, live, groups, np.ones_like(live), classifier)

    def held_out_without(self, unseen: Flags) -> Array:
        """Give each print a liveness from the other folds, less all their `unseen` prints."""
        return self._fold_by_fold(self.features(), self.live, self.groups.numbers, ~unseen, "svm")

    def _fold_by_fold(
        self, features: Array, live: Flags, groups: Numbers, trainable: Flags, classifier: str
    ) -> Array:
        if self.protocol == "grouped":
            folds = grouped_folds(live, groups)
        else:
            folds, groups = paper_folds(live), np.arange(len(live))
        liveness = np.empty(len(live))
        for fold in np.unique(folds):
            seen = trainable & (folds != fold)
            detector = fit_detector(features[seen], live[seen], groups[seen], classifier).detector
            liveness[folds == fold] = detector.liveness(features[folds == fold])
        return liveness
