"""The experiment `forecaster`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from anticipation.core import Array, InputError, Seconds, Times, Tracks, snap
from anticipation.data.examples import cut_off
from anticipation.data.splits import inner_folds
from anticipation.features.given import CLOCK, DIARY, Clock, Diary
from anticipation.features.sensors import SensorFeatures
from anticipation.features.sources import Source
from anticipation.predictors.forecaster import Forecaster
from anticipation.training.bayes import BayesMethod
from anticipation.training.courses import courses_of
from anticipation.training.foresight import PIECE, Foresight
from anticipation.training.logbook import Questions
from anticipation.training.method import FitContext, Fitted, Problem
from anticipation.training.perception import fit_perception
from anticipation.training.watching import watch

MOST_HORIZONS = 32


@dataclass(frozen=True)
class ForecasterMethod:
    """All that a user chooses. The rest follows from the training data.

    Attributes:
        task: The task's name. For `next_activity` the labels so far are input, as they are where there is no stream.
        horizons: The chance of a start is given within each of these.
        alert_horizon: How far ahead an alert looks. By default it is the longest horizon within half of the usual
            time between starts.
        false_alarms: How many an hour are accepted. By default it is a tenth as many as there are onsets.
    """

    task: str = "onset"
    horizons: tuple[Seconds, ...] = (1, 2, 5, 10, 30, 60, 300, 1800)
    alert_horizon: Seconds | None = None
    false_alarms: float | None = None

    label = "networks+trees"
    tasks = ("onset", "transition", "next_activity")

    def __post_init__(self) -> None:
        horizons = {*self.horizons, *([] if self.alert_horizon is None else [self.alert_horizon])}
        if not (0 < len(horizons) <= MOST_HORIZONS and min(horizons) > 0):
            raise InputError(f"forecaster.horizons and alert_horizon take 1 to {MOST_HORIZONS} times, each above 0 s.")
        if (self.false_alarms or 0) < 0:
            raise InputError("forecaster.false_alarms is how many an hour you accept: 0 or more, or null.")
        object.__setattr__(self, "horizons", tuple(sorted(map(float, horizons))))

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """Every stream, the clock, and the labels of a diary."""
        # Whole recordings are needed, and rows whose windows overlap almost entirely would add nothing but size.
        streams = {
            name: source.thinned(30 if name == "heart_rate" else 6) if isinstance(source, SensorFeatures) else source
            for name, source in usual.items()
        }
        return {**streams, **({DIARY: Diary()} if self.task == "next_activity" or not usual else {}), CLOCK: Clock()}

    def prepare(self, problem: Problem) -> "ForecasterLearner":
        """Extract the whole of every recording."""
        return ForecasterLearner(self, problem)


class ForecasterLearner:
    """Holds no features: each fit reads them from the cache, a recording at a time."""

    features = None

    def __init__(self, method: ForecasterMethod, problem: Problem) -> None:
        self._method, self._problem, self._questions = method, problem, Questions(problem)
        store, questions = problem.store, self._questions
        absent = dict.fromkeys(store.streams, 0)
        for name, tracks in store.gather(questions.members):
            for stream in absent:
                times = questions.times[questions.members[name]]
                absent[stream] += int(tracks[stream].silent(times).sum()) if stream in tracks else len(times)
        self.missing = {stream: count / len(questions.times) for stream, count in absent.items()}
        self._routine = BayesMethod().prepare(problem) if DIARY in store.sources else None

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit the recognizers, and on what they say of folds that they did not see, the rest."""
        method, problem, questions = self._method, self._problem, self._questions
        inner = inner_folds([problem.examples[row] for row in rows], problem.recordings, context.seed)
        folds = np.full(len(rows), len(inner))
        for number, fold in enumerate(inner):
            folds[fold.test] = number
        courses = courses_of(problem, questions, rows, folds)
        perception = fit_perception(problem.store, courses, context)
        suited = [horizon for horizon in method.horizons if horizon <= perception.history.pace / 2]
        horizon = method.alert_horizon or max(suited, default=method.horizons[0])
        classes = np.unique(questions.labels[rows])
        forecaster, curves = Foresight(problem, courses, perception, classes, method.horizons, horizon, context).fit(
            tuple(questions.classes[number] for number in classes), method.false_alarms
        )

        def answer(test: Array) -> dict[str, Array]:
            held_out = courses_of(problem, questions, test, np.zeros(len(test), np.int64))
            answers = self._answers(forecaster, test) | watch(forecaster, problem, held_out, classes)
            if self._routine:
                routine = self._routine.fit(rows, context).answer(test)
                answers |= {key: values for key, values in routine.items() if "baseline/" in key}
                answers |= {
                    "baseline/naive_bayes": routine["model"],
                    "silent/baseline/naive_bayes": routine["silent/model"],
                }
            return answers

        alerts = forecaster.alerts
        chosen = (
            f"trees' weight {forecaster.weights[0]:g}, alerts {alerts.horizon:g} s ahead from {alerts.threshold:.0%} "
            f"for {alerts.false_alarms:g} false alarms an hour"
        )
        return Fitted(forecaster, answer, chosen, curves)

    def _answers(self, forecaster: Forecaster, test: Array) -> dict[str, Array]:
        """At the task's lead, at the other leads, and without each stream."""
        questions, store = self._questions, self._problem.store
        times = {"model": questions.times[test]}
        for lead in questions.leads:
            times[f"lead/{lead}"] = snap([cut_off(onset, lead) for onset in questions.onsets[test].tolist()])
        lost = [*store.streams, *([CLOCK] if questions.clocked else [])]
        keys = [*times, *(f"without/{name}" for name in lost)]
        answers = {key: np.empty((len(test), len(forecaster.classes)), np.float32) for key in keys}
        for name, places in questions.by_recording(test):
            tracks = store.tracks(name)
            for key, values in zip(
                times, _ask(forecaster, tracks, [each[places] for each in times.values()]), strict=True
            ):
                answers[key][places] = values
            for stream in lost:
                others = {track: rows for track, rows in tracks.items() if track != stream}
                [answers[f"without/{stream}"][places]] = _ask(forecaster, others, [times["model"][places]])
        return answers


def _ask(forecaster: Forecaster, tracks: Tracks, sets: Sequence[Times]) -> Iterator[Array]:
    """Yield the answers at each set of times, from one pass along the recording."""
    times, places = np.unique(np.stack(sets), return_inverse=True)
    answers, state = np.empty((len(times), len(forecaster.classes)), np.float32), None
    for first in range(0, len(times), PIECE):
        answers[first : first + PIECE], state = forecaster.predict(tracks, times[first : first + PIECE], state)
    return (answers[rows] for rows in places.reshape(len(sets), -1))
