"""The paper's twelve probes, fitted and asked, beside twelve scikit-learn pipelines, on 7,434 generated features."""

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
from benchmarks.timing import best_times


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


def compare(trained: int, asked: int) -> None:
    vectors, labels = make_classification(
        trained + asked, 7434, n_informative=40, n_redundant=3000, n_classes=9, n_clusters_per_class=1, random_state=0
    )
    training, queries, labels = *np.split(vectors.astype(np.float32), [trained]), labels[:trained]
    ours, theirs = best_times(
        lambda: shared(training, labels, queries),
        lambda: [pipeline.predict(queries) for pipeline in pipelines(training, labels)],
    )
    differing = untied = 0
    for answers, pipeline in zip(shared(training, labels, queries), pipelines(training, labels), strict=True):
        votes = (
            pipeline.decision_function(queries).round()
            if isinstance(pipeline[-1], SVC)
            else pipeline.predict_proba(queries)
        )
        clear = np.diff(np.sort(votes)[:, -2:]).ravel() > 0
        untied += clear.sum()
        differing += (answers != pipeline.predict(queries))[clear].sum()
    print(
        f"{trained} trained, {asked} asked: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}x; "
        f"{differing} of {untied} predictions without a tied vote differ"
    )


if __name__ == "__main__":
    compare(249, 60)
    compare(1000, 240)
