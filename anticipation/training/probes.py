"""Fitting, calibrating and choosing probes, on one shared matrix of products."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from anticipation.core import Array, InputError
from anticipation.data.splits import Fold
from anticipation.predictors.probes import (
    Comparison,
    Linear,
    NearestNeighbours,
    Probe,
    Scorer,
    SupportVectorMachine,
    tempered,
)

MOST_COMPARED = 15_000
"""SVMs and k-NN compare every training example with every other, which takes 7 GB at this many."""

# LIBSVM can take minutes over the last digits of a linear SVM whose classes overlap; its answers settle long before.
_SVM_STEPS_PER_EXAMPLE = 200


@dataclass(frozen=True)
class ProbeSettings:
    """Which classifier to put on the features; `auto` is the best of the paper's twelve on inner folds.

    Attributes:
        c: The inverse strength of regularisation, for SVMs and logistic regression.
    """

    name: Literal["svm_linear", "svm_rbf", "knn", "logistic", "auto"]
    k: int = 5
    weights: Literal["uniform", "distance"] = "distance"
    c: float = 1.0

    def __post_init__(self) -> None:
        if not (self.k >= 1 and self.c > 0):
            raise InputError("probe.k must be 1 or more, and probe.c above 0.")

    @property
    def label(self) -> str:
        """Such as `svm_rbf` or `knn_5_distance`."""
        return f"knn_{self.k}_{self.weights}" if self.name == "knn" else self.name


PAPER_PROBES = (
    ProbeSettings("svm_linear"),
    ProbeSettings("svm_rbf"),
    *(ProbeSettings("knn", k, "uniform") for k in (1, 3, 5, 7, 9)),
    *(ProbeSettings("knn", k, "distance") for k in (1, 3, 5, 7, 9)),
)


def fit_scorer(settings: ProbeSettings, training: Comparison, labels: Array) -> Scorer:
    """Fit to training vectors compared with themselves. Every label from 0 to the highest must occur."""
    if settings.name == "knn":
        return NearestNeighbours(min(settings.k, len(labels)), settings.weights, labels)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", message="The number of unique classes")
        if settings.name == "logistic":
            return _fit_logistic(training.support, labels, settings.c)
        # On standardised features this is scikit-learn's gamma="scale".
        variance = training.squared_distances.mean() / 2
        gamma = None if settings.name == "svm_linear" else float(1 / variance if variance > 0 else 1)
        machine = SVC(C=settings.c, kernel="precomputed", max_iter=_SVM_STEPS_PER_EXAMPLE * len(labels))
        machine.fit(training.kernel(gamma), labels)
    # scikit-learn turns LIBSVM's signs round when there are two classes.
    sign = -1 if len(machine.classes_) == 2 else 1
    return SupportVectorMachine(
        gamma, machine.support_, machine.n_support_, sign * machine.dual_coef_, sign * machine.intercept_
    )


def _fit_logistic(vectors: Array, labels: Array, c: float) -> Linear:
    model = LogisticRegression(C=c, max_iter=200).fit(vectors, labels)
    weights, intercepts = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:
        weights, intercepts = weights * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    return Linear(weights, intercepts)


def calibrate(checks: Sequence[tuple[Array, Array]]) -> tuple[float, float]:
    """The inverse temperature that fits (scores, labels) of unseen examples best, and its log loss."""
    count = sum(len(labels) for _, labels in checks)
    # As in Platt's method, a few right answers must not pass for certainty.
    doubt = 1 / (count + 2)

    gaps = [scores.max(axis=1, keepdims=True) - scores.astype(np.float64) for scores, _ in checks]
    expected_gap = sum(
        (1 - doubt) * gap[np.arange(len(gap)), labels].sum() + doubt * gap.mean(axis=1).sum()
        for gap, (_, labels) in zip(gaps, checks, strict=True)
    )

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        normalisers = sum(np.log(np.exp(-sharpness * gap).sum(axis=1)).sum() for gap in gaps)
        return float(sharpness * expected_gap + normalisers) / count

    best = minimize_scalar(loss, bounds=(-6, 5), method="bounded", options={"xatol": 1e-2})
    return float(np.exp(best.x)), float(best.fun)


class ProbeBench:
    """Any number of probes on one set of training vectors.

    Args:
        vectors: Shape (n, d).
        labels: Class numbers; every one from 0 to the highest occurs.
        checks: Inner folds whose held-out vectors nothing has been trained on, not even the encoder that made
            them. Calibration and `auto` use those alone.
    """

    def __init__(self, vectors: Array, labels: Array, checks: Sequence[Fold]) -> None:
        self._vectors, self._labels = vectors, labels
        precise = vectors.astype(np.float64)
        self._all = Comparison(precise, precise)
        self._checks = []
        for fold in checks:
            known, training_labels = np.unique(labels[fold.train], return_inverse=True)
            test = fold.learnable(labels)
            parts = self._all.part(fold.train, fold.train), self._all.part(test, fold.train)
            self._checks.append((*parts, training_labels, np.searchsorted(known, labels[test])))
        # `functools.cache` on a method would make a cycle, which keeps every fold's vectors until a collection.
        self._calibrations: dict[ProbeSettings, tuple[float, float]] = {}

    def _calibration(self, settings: ProbeSettings) -> tuple[float, float]:
        if settings not in self._calibrations:
            self._calibrations[settings] = self._calibrate(settings)
        return self._calibrations[settings]

    def _calibrate(self, settings: ProbeSettings) -> tuple[float, float]:
        return calibrate(
            [
                (tempered(fit_scorer(settings, training, labels).scores(test)), answers)
                for training, test, labels, answers in self._checks
            ]
        )

    def choose(self, settings: ProbeSettings) -> ProbeSettings:
        """Resolve `auto` to the probe with the lowest loss."""
        return min(PAPER_PROBES, key=self.loss) if settings.name == "auto" else settings

    def loss(self, settings: ProbeSettings) -> float:
        """The probe's calibrated log loss on the checks."""
        return self._calibration(self.choose(settings))[1]

    def fit(self, settings: ProbeSettings) -> Probe:
        """Fit one probe to all the vectors."""
        settings = self.choose(settings)
        scorer = fit_scorer(settings, self._all, self._labels)
        support = self._vectors[:0] if isinstance(scorer, Linear) else self._vectors
        return Probe(support, scorer, self._calibration(settings)[0])

    def grid(self, queries: Array) -> dict[str, Array]:
        """The probabilities of each of the paper's twelve probes for vectors of shape (m, d)."""
        comparison = Comparison(queries, self._all.support)
        return {settings.label: self.fit(settings).judge(comparison) for settings in PAPER_PROBES}
