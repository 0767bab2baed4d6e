"""Fitting the forecaster's networks, trees, calibration and alerts to the moments of training recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from anticipation.core import MICROSECOND, Array, Seconds, Times, Tracks, snap
from anticipation.data.limits import HOUR
from anticipation.features.given import CLOCK
from anticipation.predictors.alerts import NOTHING_SOON, Alerts, announced, raise_alarms, review_rate
from anticipation.predictors.forecaster import Forecaster, with_task, with_trees
from anticipation.predictors.perception import Perception
from anticipation.training.committee import UNUSABLE, Lesson, Schooling, epoch_steps, fit_committee, unreported
from anticipation.training.courses import Course, watches
from anticipation.training.forest import fit_forest
from anticipation.training.method import FitContext, Problem
from anticipation.training.probes import calibrate

WATCHED_MOMENTS = 30_000
PIECE = 2048
"""How many moments are described or answered at a time."""

_LEADS_DRAWN = 8
# Rows are kept in float16, so these bound the memory of the two lessons to 400 and 200 MB.
_TASK_VALUES, _MOMENT_VALUES = 200_000_000, 100_000_000
_RARE_VIEW = 0.1
_SIGNAL_GAIN, _HISTORY_GAIN = 1.0, 3.0
_TREE_WEIGHTS, _TREES_ALLOWANCE = (0.0, 0.5, 1.0, 2.0, 4.0), 0.05
_TASK_WEIGHTS = (0.0, 0.25, 0.5, 0.75)
_CALIBRATION_VALUES = 4_000_000


class Foresight:
    """One fit, from a perception on.

    Args:
        classes: The problem's numbers of the activities that are answers here, increasing.
        alert_horizon: One of `horizons`.
    """

    def __init__(
        self,
        problem: Problem,
        courses: Sequence[Course],
        perception: Perception,
        classes: Array,
        horizons: tuple[Seconds, ...],
        alert_horizon: Seconds,
        context: FitContext,
    ) -> None:
        self._problem, self._courses, self._perception, self._classes = problem, courses, perception, classes
        self._horizons, self._alert_horizon, self._context = horizons, alert_horizon, context
        self._examples = sum(len(course.rows) for course in courses)
        self._seconds = sum(course.seconds for course in courses)
        self._random = np.random.default_rng([context.seed, 1])

    def fit(self, names: tuple[str, ...], false_alarms: float | None) -> tuple[Forecaster, dict[str, list[float]]]:
        """Give the forecaster and its curves. By default one false alarm is accepted for every ten onsets."""
        task, moments, watched = self._describe()
        width = 128 if self._examples < 5_000 else 256
        steps = epoch_steps(self._examples)
        schooling = Schooling((width, width), steps, noise=0.4, dropout=0.2, learning_rate=3e-3)
        gain = np.repeat([_SIGNAL_GAIN, _HISTORY_GAIN], self._perception.widths)
        network, curves = fit_committee(task, [len(names)], gain, schooling, self._context, "task")
        heads = len(self._perception.history.activities) + 1, len(names), len(self._horizons) + 1
        schooling = replace(schooling, hidden=(width,), steps=max(steps // 2, 10), noise=0.15, dropout=0.15)
        lookout = fit_committee(moments, heads, gain, schooling, unreported(self._context), "outlook")[0]
        forest = fit_forest(task, len(names), self._context.seed)
        silent = Alerts(self._alert_horizon, np.array([np.inf]), np.zeros(1), 0.0)
        lead = self._problem.task.lead if self._problem.task.anticipates else None
        forecaster = Forecaster(
            names, self._perception, network, forest, lookout, (0, 0), (), self._horizons, silent, lead
        )
        forecaster = self._calibrated(forecaster, task, moments)
        if false_alarms is None:
            onsets = sum(len(course.starts()[0]) for course in self._courses)
            false_alarms = float(f"{onsets / 10 * HOUR / max(self._seconds, 1):.2g}")
        alerts = Alerts(self._alert_horizon, *self._false_alarm_rates(forecaster, watched), false_alarms)
        return replace(forecaster, alerts=alerts), curves

    def _views(self, tracks: Tracks) -> Iterator[tuple[Tracks, float]]:
        """A recording as it is, and with streams or the clock left out, each with its share of the training."""
        streams = [name for name in tracks if name in self._perception.senses]
        yield tracks, 1.0
        if len(streams) > 1:
            order = self._random.permutation(streams).tolist()
            cut = self._random.integers(1, len(streams))
            for lost in (order[:cut], order[cut:]):
                yield {name: track for name, track in tracks.items() if name not in lost}, 1.0
        for lost in filter(None, (streams, tracks.keys() & {CLOCK})):
            yield {name: track for name, track in tracks.items() if name not in lost}, _RARE_VIEW

    def _questions(self, course: Course, share: float, draws: float) -> tuple[Times, Array]:
        """When to ask about which of the course's examples, in time order."""
        task = self._problem.task
        if task.name == "next_activity":
            times, places = (
                np.array([self._problem.examples[row].time for row in course.rows]),
                np.arange(len(course.rows)),
            )
        else:
            places = np.repeat(np.arange(len(course.rows)), round(draws))
            # An example's draws spread over all short leads, and lie thickest at the task's own.
            spread = 2 * (np.arange(len(places)) % round(draws) + self._random.random(len(places))) / round(draws) - 1
            leads = np.abs(task.lead + spread * np.abs(spread) * max(task.lead, 2 - task.lead))
            times = snap(course.onsets[places] - MICROSECOND - leads)
        order = np.argsort(times)
        order = order[self._random.random(len(order)) < share]
        return times[order], places[order]

    def _describe(self) -> tuple[Lesson, Lesson, list[tuple[Times, Array]]]:
        """The lesson of the task, that of all moments, and each course's ticks to replay with their features."""
        perception, history, width = self._perception, self._perception.history, sum(self._perception.widths)
        views = 3 if len(perception.senses) > 1 else 1
        draws = float(np.clip(_TASK_VALUES // (width * views * self._examples), 1, _LEADS_DRAWN))
        density = min(max(20 * self._examples, 2000), _MOMENT_VALUES / width) / (views * max(self._seconds, 1))
        numbers = {name: number for number, name in enumerate(history.activities)}
        replays = watches(self._courses, review_rate(self._alert_horizon), WATCHED_MOMENTS, self._random)
        task: list[tuple[Array, ...]] = []
        moments: list[tuple[Array, ...]] = []
        watched = []
        for course, ticks in zip(self._courses, list(replays), strict=True):
            folds = course.fold(snap(course.onsets - MICROSECOND))
            for number, (tracks, share) in enumerate(self._views(self._problem.store.tracks(course.recording.id))):
                asked, places = self._questions(course, share, draws)
                times = course.sample(share * density * course.seconds, self._random)
                at_asked, at_times, at_ticks = self._features(
                    course, tracks, asked, times, ticks[: None if number == 0 else 0]
                )
                labels = np.searchsorted(self._classes, course.labels[places])
                task.append((at_asked, labels[:, None], folds[places], np.full(len(asked), number == 0)))
                following = course.following[course.stretch(times)]
                usable = course.owns(times)
                truths = [
                    course.current(times, numbers, len(numbers)),
                    np.where(following == UNUSABLE, UNUSABLE, np.searchsorted(self._classes, following)),
                    np.searchsorted(self._horizons, course.wait(times)),
                ]
                labels = np.where(usable[:, None], np.column_stack(truths), UNUSABLE)
                moments.append((at_times, labels, course.fold(times), np.full(len(times), number == 0)))
                if number == 0:
                    watched.append((ticks, at_ticks))
        return _lesson(task), _lesson(moments), watched

    def _features(self, course: Course, tracks: Tracks, *sets: Times) -> list[Array]:
        """The features at each set of times, from recognizers that never saw them."""
        times, places = np.unique(np.concatenate(sets), return_inverse=True)
        features, state = np.empty((len(times), sum(self._perception.widths)), np.float16), None
        for first in range(0, len(times), PIECE):
            piece = slice(first, first + PIECE)
            features[piece], state = self._perception.describe(tracks, times[piece], state, course.fold)
        return [features[rows] for rows in np.split(places, np.cumsum([len(each) for each in sets[:-1]]))]

    def _calibrated(self, forecaster: Forecaster, task: Lesson, moments: Lesson) -> Forecaster:
        """Set the weights and each answer's sharpness by what members say of the folds that they did not see."""

        def unseen(lesson: Lesson) -> tuple[Array, Array, Array]:
            rows = self._random.permutation(np.flatnonzero(lesson.whole))
            rows = rows[: min(_CALIBRATION_VALUES // len(self._classes), 8000)]
            return lesson.features[rows].astype(np.float32), lesson.folds[rows], lesson.labels[rows].T

        features, folds, [labels] = unseen(task)
        [scores], votes = forecaster.network.scores(features, folds), forecaster.forest.probabilities(features, folds)
        fits = {weight: _calibration(with_trees(scores, votes, weight), labels) for weight in _TREE_WEIGHTS}
        # One member's few trees are noisier than the whole forest, so they get the benefit of the doubt.
        least = min(loss for _, loss in fits.values())
        trees = max(weight for weight, (_, loss) in fits.items() if loss <= least + _TREES_ALLOWANCE)
        forecaster = replace(forecaster, weights=(trees, 0.0), sharpness=(fits[trees][0],))
        features, folds, labels = unseen(moments)
        (now, following, when), task_scores = (
            forecaster.lookout.scores(features, folds),
            forecaster.task_scores(features, folds),
        )
        fits = {weight: _calibration(with_task(following, task_scores, weight), labels[1]) for weight in _TASK_WEIGHTS}
        weight = min(fits, key=lambda candidate: fits[candidate][1])
        sharpness = _calibration(now, labels[0])[0], fits[weight][0], _calibration(when, labels[2])[0]
        return replace(forecaster, weights=(trees, weight), sharpness=(*forecaster.sharpness, *sharpness))

    def _false_alarm_rates(self, forecaster: Forecaster, watched: Sequence[tuple[Times, Array]]) -> tuple[Array, Array]:
        """Thresholds, and the false alarms an hour that each gives when the inner folds are replayed."""
        horizon, thresholds = self._alert_horizon, 1 / (1 + np.exp(-np.arange(-50, 61) / 10))
        false = np.zeros(len(thresholds))
        for course, (times, features) in zip(self._courses, watched, strict=True):
            likeliest, chances = np.empty(len(times), np.int64), np.empty(len(times))
            for first in range(0, len(times), PIECE):
                piece = slice(first, first + PIECE)
                rows, folds = features[piece].astype(np.float32), course.fold(times[piece])
                each = forecaster.outlook(rows, forecaster.task_scores(rows, folds), folds)[-1]
                likeliest[piece], chances[piece] = each.argmax(axis=1), each.max(axis=1)
            wrong, (starts, labels) = np.ones(len(times), bool), course.starts()
            wrong[announced(times, self._classes[likeliest], starts, labels, horizon)[0]] = False
            for place, threshold in enumerate(thresholds):
                alerts = np.where(chances >= threshold, likeliest, NOTHING_SOON)
                false[place] += wrong[raise_alarms(times, alerts, horizon, np.full(len(self._classes), -np.inf))].sum()
        hours = max(sum(len(times) for times, _ in watched), 1) / review_rate(horizon) / HOUR
        # No chance reaches the last threshold.
        return np.append(thresholds, 2.0), np.append(np.maximum.accumulate(false[::-1])[::-1] / hours, 0.0)


def _calibration(scores: Array, labels: Array) -> tuple[float, float]:
    usable = labels != UNUSABLE
    return calibrate([(scores[usable], labels[usable])]) if usable.any() else (1.0, 0.0)


def _lesson(parts: list[tuple[Array, ...]]) -> Lesson:
    features, labels, folds, whole = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    return Lesson(features, labels, folds, np.ones(len(labels)), whole)
