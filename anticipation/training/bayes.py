"""Kataoka's prediction method: naive Bayes on a diary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from anticipation.core import Array, InputError, Times, snap, suggestion
from anticipation.data.cells import folded, identifier
from anticipation.data.examples import cut_off, spelling_key
from anticipation.features.given import CLOCK, DIARY, Clock, Diary
from anticipation.features.sources import Source
from anticipation.predictors.attributes import ABSENT, BUILT_IN, Attributes, steps_back
from anticipation.predictors.bayes import BayesPredictor, NaiveBayes
from anticipation.training.lanes import lane, true_lane
from anticipation.training.logbook import BASELINES, Logbook, Questions
from anticipation.training.method import FitContext, Fitted, Problem

MOST_COUNTS = 100_000_000
MOST_TIMED_ACTIVITIES = 200


@dataclass(frozen=True)
class BayesMethod:
    """The experiment `bayes`, and the last link of `bayes_chain`.

    Attributes:
        attributes: Any of `current`, `previous`, `previous_N`, `time_of_day`, `weekday` and `time_since`, and the
            names of the labels' further columns.
        observed: The only activities that are told apart as current or previous, if not all.
        day_parts: The hours at which the parts of the day begin.
        alpha: Added to every count.
        threshold: The probability from which an answer counts as decided.
    """

    attributes: tuple[str, ...] = ("time_of_day", "previous", "current")
    observed: tuple[str, ...] | None = None
    day_parts: tuple[float, ...] = (5, 11, 18)
    alpha: float = 1.0
    threshold: float = 0.8

    label = "naive_bayes"
    tasks = ("next_activity", "onset")

    def __post_init__(self) -> None:
        names = tuple(
            dict.fromkeys("previous" if name == "previous_1" else name for name in map(identifier, self.attributes))
        )
        object.__setattr__(self, "attributes", names)
        if not names:
            raise InputError(f"bayes.attributes is empty. Choose from: {', '.join(BUILT_IN)}.")
        if not (self.day_parts and all(0 <= hour <= 24 for hour in self.day_parts)):
            raise InputError("bayes.day_parts must list the hours, from 0 to 24, at which the parts of a day begin.")
        if not (self.alpha > 0 and 0 <= self.threshold <= 1):
            raise InputError("bayes.alpha must be above 0, and bayes.threshold a probability such as 0.8.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The attributes that are columns of the labels."""
        return tuple(name for name in self.attributes if name not in BUILT_IN and steps_back(name) is None)

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """The labels and the clock; no stream."""
        return {DIARY: Diary(self.columns), CLOCK: Clock()}

    def prepare(self, problem: Problem) -> "BayesLearner":
        """Describe every entry."""
        return BayesLearner(self, problem)

    def describer(self, problem: Problem) -> Attributes:
        """Number the values of the data set. Those that a fold does not train on have no effect in it."""
        entries = [entry for recording in problem.recordings for entry in recording.intervals]
        activities = {spelling_key(name): name for name in sorted({entry.activity for entry in entries})}
        for name in self.observed or ():
            if spelling_key(name) not in activities:
                raise InputError(
                    f"bayes.observed has {name!r}, but no label does. {suggestion(name, activities.values())}"
                )
        observed = {activities[spelling_key(name)] for name in self.observed or activities}
        if "time_since" in self.attributes and len(observed) > MOST_TIMED_ACTIVITIES:
            raise InputError(
                f"time_since takes up to {MOST_TIMED_ACTIVITIES} activities, not {len(observed):,}. Name those that "
                "matter in bayes.observed."
            )
        columns = {}
        for name in self.columns:
            columns[name] = tuple(sorted(set(map(folded, {entry.notes.get(name, "") for entry in entries})) - {""}))
            if not columns[name]:
                valid = {*BUILT_IN, *(column for entry in entries for column in entry.notes)}
                raise InputError(f"{name!r} is no attribute, nor a column of the labels. {suggestion(name, valid)}")
        hours = tuple(sorted({hour % 24.0 for hour in self.day_parts}))
        return Attributes(self.attributes, hours, tuple(sorted(observed)), problem.task.ignore, columns)

    def fit(self, attributes: Attributes, codes: Array, labels: Array, classes: Sequence[str]) -> "Routine":
        """Count what followed the entries.

        Args:
            codes: The entries as a `Logbook` describes them.
            labels: What followed each, as positions in `classes`.
        """
        present = np.flatnonzero(np.bincount(labels))
        labels = np.searchsorted(present, labels)
        bayes = fit_naive_bayes(codes[:, : -len(BASELINES)], labels, attributes.sizes, self.alpha)
        predictor = BayesPredictor(
            tuple(classes[number] for number in present.tolist()), attributes, bayes, self.threshold
        )
        sizes = replace(attributes, names=tuple(BASELINES.values())).sizes
        columns = zip(BASELINES, codes[:, -len(BASELINES) :].T, sizes, strict=True)
        return Routine(predictor, {name: _frequencies(column, labels, size) for name, column, size in columns})


def _counts(values: Array, labels: Array, size: int) -> Array:
    """How often each value goes with each class, shape (size, classes)."""
    classes, known = labels.max() + 1, values != ABSENT
    return np.bincount(values[known] * np.int64(classes) + labels[known], minlength=size * classes).reshape(
        size, classes
    )


def fit_naive_bayes(codes: Array, labels: Array, sizes: Sequence[int], alpha: float) -> NaiveBayes:
    """Fit to codes of shape (n, attributes). Every label from 0 to the highest must occur."""
    support, tables = np.bincount(labels), []
    if sum(sizes) * len(support) > MOST_COUNTS:
        raise InputError(
            f"{sum(sizes):,} values of attributes for {len(support):,} targets are past the limit of {MOST_COUNTS:,} "
            "counts. Narrow bayes.attributes, bayes.observed or task.targets."
        )
    for values, size in zip(codes.T, sizes, strict=True):
        counts = _counts(values, labels, size)
        seen = counts.any(axis=1)
        smoothed, table = counts[seen] + alpha, np.zeros(counts.shape)
        table[seen] = np.log(smoothed / smoothed.sum(axis=0))
        tables.append(table)
    return NaiveBayes(np.log(support / len(labels)), np.concatenate(tables), np.array(sizes, np.int64))


def _frequencies(values: Array, labels: Array, size: int) -> Array:
    """Of the classes after each value, and last after `ABSENT`. The prior counts once, to settle ties."""
    counts = np.pad(_counts(values, labels, size), [(0, 1), (0, 0)]) + np.bincount(labels) / len(labels)
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True)
class Routine:
    """A fitted predictor, and for each of `BASELINES` the classes' frequencies by the value of its one attribute."""

    predictor: BayesPredictor
    baselines: Mapping[str, Array]

    def probabilities(self, logbook: Logbook, entries: Array) -> Array:
        """What the predictor says after each of these entries."""
        codes = np.ascontiguousarray(logbook.codes[entries, : -len(BASELINES)])
        return self.predictor.bayes.probabilities(codes).astype(np.float32)

    def answer_at(self, key: str, logbook: Logbook, rows: Array, times: Times) -> dict[str, Array]:
        """The answer that stood at each example's time, if any did, under this key of `Fitted.answer`."""
        entries = logbook.standing(rows, times)
        return {key: self.probabilities(logbook, entries), f"silent/{key}": entries < 0}

    def answers(self, logbook: Logbook, questions: Questions, rows: Array) -> dict[str, Array]:
        """What `Fitted.answer` gives for the examples at these positions."""
        answers = self.answer_at("model", logbook, rows, questions.times[rows])
        for lead in questions.leads:
            times = snap([cut_off(onset, lead) for onset in questions.onsets[rows]])
            answers |= self.answer_at(f"lead/{lead}", logbook, rows, times)
        entries = logbook.standing(rows, questions.times[rows])
        for (name, table), values in zip(
            self.baselines.items(), logbook.codes[entries, -len(BASELINES) :].T, strict=True
        ):
            if name != "time_of_day" or questions.clocked:
                answers[f"baseline/{name}"] = table[values]
        answers["silent/baseline/markov"] = entries < 0
        answers["detail/notice"] = questions.onsets[rows] - logbook.times[entries]
        answers["detail/threshold"] = np.full(len(rows), self.predictor.threshold)
        return answers

    def lanes(self, logbook: Logbook, recording: str, until: float) -> dict[str, Array]:
        """One recording's answers, for the timeline: each stands until the next, and the last until this time."""
        entries = logbook.entries(recording)
        starts = logbook.times[entries]
        likeliest = np.array(self.predictor.classes)[self.probabilities(logbook, entries).argmax(axis=1)]
        return lane(
            "predicted", np.column_stack([starts, np.append(starts, np.max(starts, initial=until))[1:]]), likeliest
        )


class BayesLearner:
    """Holds the description of every entry of the diaries."""

    def __init__(self, method: BayesMethod, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self._attributes, self._questions = method.describer(problem), Questions(problem)
        diary = Diary(method.columns)
        diaries = {name: diary.series(problem.store.recordings[name]) for name in self._questions.members}
        self._logbook = Logbook(self._attributes, self._questions, diaries)
        self.features = len(self._attributes.sizes)
        self.missing = self._questions.missing(self._attributes)

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Count what followed the entries of these examples."""
        questions, logbook = self._questions, self._logbook
        codes = logbook.codes[logbook.standing(rows, questions.times[rows])]
        routine = self._method.fit(self._attributes, codes, questions.labels[rows], questions.classes)

        def answer(test: Array) -> dict[str, Array]:
            shown, truth = true_lane(self._problem, test)
            until = questions.onsets[questions.members[shown]].max()
            return routine.answers(logbook, questions, test) | truth | routine.lanes(logbook, shown, until)

        return Fitted(routine.predictor, answer)
