"""The forecaster's parts, each against a plain statement of what it should do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.tree import ExtraTreeClassifier

from anticipation.core import InputError, Series
from anticipation.features.extractor import tick_times
from anticipation.features.sensors import SensorFeatures
from anticipation.models.committee import Members
from anticipation.predictors.alerts import NOTHING_SOON, Alerts, announced, raise_alarms
from anticipation.predictors.history import NO_START, Evidence, History
from anticipation.predictors.senses import Sense
from anticipation.training.committee import CommitteeModule, Lesson, LessonDataModule, Schooling
from anticipation.training.forest import fit_forest

SENSE = Sense(np.zeros(2, "f4"), np.ones(2, "f4"), None, np.zeros(2, "f4"), np.array([0.5, 8.0]), hold=1.0)


def lesson_of(features, labels, folds):
    return Lesson(features.astype(np.float16), labels[:, None], folds, np.ones(len(folds)), folds >= 0)


@pytest.mark.parametrize("stream", ["acceleration", "heart_rate"])
def test_thinned_sensor_rows_are_some_of_the_usual_ones(stream):
    random, channels = np.random.default_rng(0), ("x", "y", "z") if stream == "acceleration" else ("bpm",)
    samples = Series(np.arange(2000) / 40, random.normal(5, 1, (2000, len(channels))))
    usual = SensorFeatures(stream, channels)
    every = usual.extract(samples, tick_times(np.arange(1500), 30), None)[0]
    thinned, state = usual.thinned(6).extract(samples[:1601], tick_times(np.arange(201), 5), None)
    later = usual.thinned(6).extract(samples[1601:], tick_times(np.arange(201, 250), 5), state)[0]
    np.testing.assert_allclose(
        np.concatenate([thinned.values, later.values]), every.values[np.rint(every.times * 30) % 6 == 0]
    )


def test_a_sense_is_a_weighted_mean_of_the_rows_so_far():
    random = np.random.default_rng(0)
    rows = Series(np.sort(random.uniform(0, 20, 300)), random.normal(size=(300, 2)))
    features = SENSE.recall(rows, np.array([7.0, 20.0]), None)[0].reshape(2, 2, 5)
    seen = rows[: rows.count_until(7.0)]
    encoded = seen.values / np.sqrt(1 + np.abs(seen.values))
    both = np.hstack([encoded, np.abs(np.diff(encoded, axis=0, prepend=encoded[:1]))])
    fast, slow = (np.average(both, axis=0, weights=np.exp(seen.times / seconds)) for seconds in SENSE.scales)
    np.testing.assert_allclose(features[0], [[*fast, 0], [*1.5 * (fast - slow), 0]], atol=1e-5)


def test_a_stream_that_stops_fades_into_one_that_never_began():
    rows = Series(np.arange(50) / 5, np.arange(100.0).reshape(50, 2) // 90 * 3)
    features, overdue, _ = SENSE.recall(rows, np.array([10.5, 15, 500]), None)
    never = SENSE.recall(None, np.array([500.0]), None)[0]
    np.testing.assert_allclose(overdue, [0, 4.2, 489.2])
    np.testing.assert_allclose(features[2], never[0], atol=1e-6)
    # The fast scale is gone while the slow one still remembers.
    assert features[1, 0] < 0.01 < 0.5 < features[1, 5]


def test_history_tells_orders_apart_and_stays_bounded():
    history = History(("a", "b", "c"), np.arange(3), pace=10.0)

    def after(order, time):
        certain = np.eye(4)[order]
        return history.recall(
            Evidence(10.0 * np.arange(len(order)), certain, certain, np.array(order)), np.array([time]), None
        )[0]

    assert np.abs(after([0, 1, 2], 25.0) - after([1, 0, 2], 25.0)).max() > 0.9
    assert np.abs(after([0, 1] * 20_000, 1e9)).max() < 3
    nothing = Evidence(np.empty(0), np.empty((0, 4)), np.empty((0, 4)), np.full(0, NO_START))
    assert history.recall(nothing, np.array([5.0]), None)[0].shape == (1, history.width)


def test_the_committee_answers_as_its_networks_do():
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    centre, gain, features = random.normal(size=6), random.uniform(1, 2, 6), random.normal(size=(9, 6)).astype("f4")
    module = CommitteeModule(Members(3, (6, 5, 4), (2, 7)), centre, gain, Schooling((5, 4), 1, 0, 0, 0.1))
    heads = module.average(torch.tensor((features - centre) * gain, dtype=torch.float32).expand(3, -1, -1))
    members = np.arange(9) % 3
    for head in range(2):
        expected = heads[head].numpy()
        np.testing.assert_allclose(module.committee().scores(features)[head], expected.mean(axis=0), atol=1e-5)
        np.testing.assert_allclose(
            module.committee().scores(features, members)[head], expected[members, np.arange(9)], atol=1e-5
        )


def test_a_member_trains_on_the_other_folds_and_is_judged_on_its_own():
    folds = np.arange(60) % 3
    data = LessonDataModule(lesson_of(folds[:, None], folds, folds), members=3, steps=10, seed=0)
    trained = torch.cat([batch[1] for batch in data.train_dataloader()], dim=1)
    judged = torch.cat([batch[1] for batch in data.val_dataloader()], dim=1)
    assert [member.unique().tolist() for member in trained] == [[1, 2], [0, 2], [0, 1]]
    assert [member.unique().tolist() for member in judged] == [[0], [1], [2]]


@pytest.mark.parametrize("classes", [4, 70])
def test_the_forest_learns_any_number_of_classes_and_a_member_never_sees_its_fold(classes):
    random = np.random.default_rng(0)
    labels = np.arange(2100) % classes
    features = random.normal(size=(classes, 8))[labels] * 3 + random.normal(size=(2100, 8)) / 3
    folds = random.integers(3, size=2100)
    # Fold 0 alone has the last class.
    folds[labels == classes - 1] = 0
    forest = fit_forest(lesson_of(features, labels, folds), classes, seed=0)
    unseen = forest.probabilities(features, folds)
    np.testing.assert_allclose(unseen.sum(axis=1), 1, atol=1e-4)
    assert not unseen[folds == 0, -1].any()
    assert (unseen.argmax(axis=1) == labels)[labels < classes - 1].mean() > 0.97


def test_flattened_trees_vote_as_scikit_learns(monkeypatch):
    random, grown = np.random.default_rng(0), []
    features, labels = random.normal(size=(200, 5)).astype(np.float16), random.integers(3, size=200)
    fit = ExtraTreeClassifier.fit
    monkeypatch.setattr(ExtraTreeClassifier, "fit", lambda tree, *a, **k: grown.append(fit(tree, *a, **k)) or tree)
    forest = fit_forest(lesson_of(features, labels, np.arange(200) % 2), 3, seed=0)
    asked = random.normal(size=(50, 5)).astype("f4")
    votes = [tree.predict_proba(asked)[:, np.random.default_rng(tree.random_state).permutation(3)] for tree in grown]
    np.testing.assert_allclose(forest.probabilities(asked), np.mean(votes, axis=0), atol=1e-5)
    with pytest.raises(ValueError, match="outside"):
        replace(forest, children=forest.children * 0)


def test_alarms_pair_with_their_own_onsets_within_the_horizon():
    random = np.random.default_rng(0)
    times, alerts = np.arange(400) / 2, random.integers(NOTHING_SOON, 3, 400)
    starts, labels = np.sort(random.integers(0, 400, 60)) / 2, random.integers(3, size=60)
    expected = [
        (alarm, onset)
        for alarm in range(400)
        for onset in range(60)
        if labels[onset] == alerts[alarm] and 0 < starts[onset] - times[alarm] <= 5
    ]
    assert list(zip(*announced(times, alerts, starts, labels, 5), strict=True)) == expected
    raised = raise_alarms(times, np.zeros(400, np.int64), 5.0, np.full(1, -np.inf))
    assert times[raised].tolist() == list(range(0, 200, 5))


def test_the_threshold_is_the_lowest_that_keeps_to_the_rate():
    thresholds, rates = np.array([0.1, 0.5, 0.9, 2]), np.array([60.0, 10, 1, 0])
    assert [Alerts(5, thresholds, rates, rate).threshold for rate in (100, 10, 9, 0)] == [0.1, 0.5, 0.9, 2]
    with pytest.raises(InputError, match="0 or more"):
        Alerts(5, thresholds, rates, -1)


@pytest.mark.parametrize(
    "change", [{"usual_change": np.zeros(3)}, {"inverse_deviation": np.ones(1)}, {"projection": np.ones((2, 1))}]
)
def test_arrays_that_do_not_fit_never_reach_compiled_code(change):
    with pytest.raises(ValueError, match="do not fit"):
        replace(SENSE, **change)
