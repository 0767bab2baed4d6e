import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from anticipation.data.splits import Fold
from anticipation.predictors.probes import Comparison
from anticipation.predictors.scaling import fit_scaler
from anticipation.training.probes import PAPER_PROBES, ProbeBench, ProbeSettings, fit_scorer


def problem(classes, count=600):
    vectors, labels = make_classification(count, 20, n_informative=8, n_classes=classes, flip_y=0.15, random_state=0)
    vectors = fit_scaler(vectors[: count // 3], [20])(vectors.astype(np.float32))
    return vectors[: count // 3], labels[: count // 3], vectors[count // 3 :], labels[count // 3 :]


def bench_of(vectors, labels):
    rows = np.arange(len(labels))
    return ProbeBench(vectors, labels, [Fold(str(k), rows[rows % 5 != k], rows[rows % 5 == k]) for k in range(5)])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("settings", [*PAPER_PROBES, ProbeSettings("logistic")], ids=lambda settings: settings.label)
def test_probes_predict_as_scikit_learn_does(settings, classes):
    vectors, labels, queries, _ = problem(classes)
    peer = {
        "svm_linear": SVC(kernel="linear", break_ties=True),
        "svm_rbf": SVC(break_ties=True),
        "knn": KNeighborsClassifier(settings.k, weights=settings.weights),
        "logistic": LogisticRegression(),
    }[settings.name].fit(vectors, labels)
    votes = peer.decision_function(queries).round() if "svm" in settings.name and classes > 2 else None
    votes = peer.predict_proba(queries) if settings.name == "knn" else votes
    untied = slice(None) if votes is None else np.diff(np.sort(votes)[:, -2:]).ravel() > 1e-3
    ours = bench_of(vectors, labels).fit(settings).probabilities(queries)
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    assert len(ours[untied]) > 200
    assert (ours.argmax(axis=1) == peer.predict(queries))[untied].mean() >= 0.997


def test_a_tied_vote_goes_to_the_nearest_and_not_the_first_class():
    support, labels = np.array([[0.0], [3.0], [9.0], [20.0]]), np.array([0, 1, 3, 2])
    scorer = fit_scorer(ProbeSettings("knn", 2, "uniform"), Comparison(support, support), labels)
    assert np.argsort(-scorer.scores(Comparison(np.array([[2.0]]), support))).tolist() == [[1, 0, 3, 2]]


def test_every_probe_is_calibrated_on_new_examples():
    vectors, labels, queries, answers = problem(5, 1800)
    for name, probabilities in bench_of(vectors, labels).grid(queries).items():
        accuracy = (probabilities.argmax(axis=1) == answers).mean()
        assert abs(probabilities.max(axis=1).mean() - accuracy) < 0.06, name


def test_auto_picks_what_works_on_the_checks():
    vectors = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    ring = (np.linalg.norm(vectors, axis=1) > 1.2).astype(int)
    assert bench_of(vectors, ring).choose(ProbeSettings("auto")).name == "svm_rbf"


def test_a_wide_modality_does_not_drown_a_narrow_one():
    features = np.random.default_rng(0).normal(5, 3, (200, 104)).astype(np.float32)
    features[:, 0], features[::2, 103] = 7, np.nan
    scaled = fit_scaler(features, [101, 2, 1])(features)
    assert scaled[:, :101].var(axis=0).sum() == pytest.approx(scaled[:, 101:103].var(axis=0).sum(), rel=1e-3)
    assert not scaled[:, 0].any()
    assert not scaled[::2, 103].any()
