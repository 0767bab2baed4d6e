"""The paper's twelve probes, fitted and asked, beside twelve scikit-learn pipelines, on 7,434 generated features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from anticipation.core import Array
from anticipation.predictors.probes import Comparison
from anticipation.predictors.scaling import fit_scaler
from anticipation.training.probes import PAPER_PROBES, fit_scorer
from benchmarks.harness import SCALES, Result, measure


def shared(training: Array, labels: Array, queries: Array) -> Array:
    scaler = fit_scaler(training, [training.shape[1]])
    support = scaler(training).astype(np.float64)
    among, against = Comparison(support, support), Comparison(scaler(queries), support)
    return np.array([fit_scorer(probe, among, labels).scores(against).argmax(axis=1) for probe in PAPER_PROBES])


def pipelines(training: Array, labels: Array) -> list:
    classifiers = [
        KNeighborsClassifier(probe.k, weights=probe.weights) if probe.name == "knn" else SVC(kernel=probe.name[4:])
        for probe in PAPER_PROBES
    ]
    return [make_pipeline(StandardScaler(), classifier).fit(training, labels) for classifier in classifiers]


def _compare(trained: int, asked: int) -> Result:
    vectors, labels = make_classification(
        trained + asked, 7434, n_informative=40, n_redundant=3000, n_classes=9, n_clusters_per_class=1, random_state=0
    )
    training, queries, labels = *np.split(vectors.astype(np.float32), [trained]), labels[:trained]
    answered = []

    def separately() -> None:
        answered[:] = [(pipeline, pipeline.predict(queries)) for pipeline in pipelines(training, labels)]

    cost, peer = measure(lambda: shared(training, labels, queries)), measure(separately).seconds
    differing = untied = 0
    for ours, (pipeline, theirs) in zip(shared(training, labels, queries), answered, strict=True):
        is_svm = isinstance(pipeline[-1], SVC)
        votes = pipeline.decision_function(queries).round() if is_svm else pipeline.predict_proba(queries)
        clear = np.diff(np.sort(votes)[:, -2:]).ravel() > 0
        untied += clear.sum()
        differing += (ours != theirs)[clear].sum()
    note = f"{differing} of {untied:,} predictions without a tied vote differ from the peer's"
    return Result("Twelve probes", f"{trained} trained, {asked} asked", cost, "scikit-learn pipelines", peer, note)


def results(_: Path) -> Iterator[Result]:
    """Fitting and asking, together."""
    return (_compare(100 * scale, 24 * scale) for scale in SCALES)
