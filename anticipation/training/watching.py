"""Replaying held-out stretches, to see what the forecaster says at moments that no onset singles out."""

from collections.abc import Sequence

import numpy as np

from anticipation.core import Array, Times
from anticipation.predictors.alerts import NOTHING_SOON, announced, raise_alarms, review_rate
from anticipation.predictors.forecaster import Forecaster
from anticipation.training.committee import UNUSABLE
from anticipation.training.courses import Course, watches
from anticipation.training.foresight import PIECE, WATCHED_MOMENTS
from anticipation.training.lanes import lane, true_lane
from anticipation.training.method import Problem


def watch(forecaster: Forecaster, problem: Problem, courses: Sequence[Course], classes: Array) -> dict[str, Array]:
    """What `Fitted.answer` gives under `watch/` and `timeline/`.

    Args:
        classes: The problem's number of each of the forecaster's classes.
    """
    rate = review_rate(forecaster.alerts.horizon)
    ticks = list(watches(courses, rate, WATCHED_MOMENTS, np.random.default_rng(0)))
    shown = max(zip(courses, ticks, strict=True), key=lambda pair: (bool(len(pair[1])), len(pair[0].rows)))[0]
    parts, lanes = [], true_lane(problem, shown.rows)[1]
    for course, times in zip(courses, ticks, strict=True):
        now, now_sure, following, following_sure, within, alerts = _replay(forecaster, problem, course, times)
        activities = forecaster.perception.history.activities
        numbers, (starts, labels) = {name: number for number, name in enumerate(activities)}, course.starts()
        current = course.current(times, numbers, len(activities), hide=False)
        coming = course.following[course.stretch(times)]
        raised = raise_alarms(times, alerts, forecaster.alerts.horizon, np.full(len(classes), -np.inf))
        alarms, onsets = announced(times[raised], classes[alerts[raised]], starts, labels, forecaster.alerts.horizon)
        watched = np.searchsorted(starts, [times, times + 1 / rate], side="right")
        parts.append(
            {
                "now": np.column_stack([now_sure, now == current]),
                "next": np.column_stack([following_sure, classes[following] == coming])[coming != UNUSABLE],
                "within": within,
                "wait": course.wait(times),
                "earliness": starts[onsets] - times[raised][alarms],
                "totals": np.array(
                    [[len(times) / rate, np.diff(watched, axis=0).sum(), raised.sum() - len(set(alarms))]]
                ),
            }
        )
        if course is shown:
            lanes |= _lane("recognized", times, rate, np.where(now == len(activities), NOTHING_SOON, now), activities)
            lanes |= _lane("next", times, rate, following, forecaster.classes)
            lanes |= _lane("alert", times, rate, alerts, forecaster.classes)
    found = {f"watch/{key}": np.concatenate([part[key] for part in parts]) for key in parts[0]}
    settings = np.array([[forecaster.alerts.horizon, forecaster.alerts.false_alarms]])
    return found | lanes | {"watch/horizons": np.array([forecaster.horizons]), "watch/settings": settings}


def _replay(forecaster: Forecaster, problem: Problem, course: Course, times: Times) -> list[Array]:
    """The likeliest now and next, each with its probability, then the chances by horizon and the alerts."""
    numbers, sure = np.empty(0, np.int64), np.empty(0)
    pieces = [(numbers, sure, numbers, sure, np.empty((0, len(forecaster.horizons))), numbers)]
    tracks, state = problem.store.tracks(course.recording.id) if len(times) else {}, None
    for first in range(0, len(times), PIECE):
        _, (now, following, within, alerts), state = forecaster.forecast(tracks, times[first : first + PIECE], state)
        pieces.append((now.argmax(1), now.max(1), following.argmax(1), following.max(1), within, alerts))
    return list(map(np.concatenate, zip(*pieces, strict=True)))


def _lane(name: str, times: Times, rate: float, numbers: Array, names: Sequence[str]) -> dict[str, Array]:
    """A span for each unbroken run of one number."""
    firsts = np.flatnonzero((np.diff(numbers, prepend=-2) != 0) | (np.diff(times, prepend=-np.inf) > 1.5 / rate))
    spans = np.column_stack([times[firsts], times[np.roll(firsts, -1) - 1] + 1 / rate])
    said = numbers[firsts] != NOTHING_SOON
    return lane(name, spans[said], np.array(names)[numbers[firsts][said]])
