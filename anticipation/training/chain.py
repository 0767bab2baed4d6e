"""Kataoka's whole method: a recognizer of short windows, and naive Bayes on the segments that it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from anticipation.core import Array, InputError, Seconds, Series
from anticipation.data.examples import Task
from anticipation.data.splits import inner_folds
from anticipation.features.given import CLOCK, Clock, Diary
from anticipation.features.sources import Source, kind_of
from anticipation.predictors.chain import ChainPredictor, Tagger
from anticipation.predictors.segments import Segment, as_entries, find_segments
from anticipation.training.bayes import BayesMethod, Routine
from anticipation.training.lanes import lane, true_lane
from anticipation.training.logbook import Logbook, Questions
from anticipation.training.method import FitContext, Fitted, Method, Problem
from anticipation.training.windows import sample_windows

SMOOTHINGS: tuple[Seconds, ...] = (0.25, 0.5, 1.0, 2.0, 4.0)
INNER_PARTS = 3
MOST_TICKS_A_SECOND = 30
MOST_WINDOWS = 10_000
"""The recognizer learns from an even sample of this many, since a probe's memory grows with their square."""


@dataclass(frozen=True)
class ChainMethod:
    """The experiment `bayes_chain`.

    Attributes:
        with_video: The recognition method where one of the streams is a video.
        without_video: The recognition method for sensors and ready-made features alone.
        window: How far back the recognizer looks.
        rate: How many times a second it is asked.
        smoothing: The time constant with which its answers are averaged; None picks the best of `SMOOTHINGS`.
    """

    bayes: BayesMethod
    with_video: Method
    without_video: Method
    window: Seconds = 2.0
    rate: float = 2.0
    smoothing: Seconds | None = None

    label = "recognizer+naive_bayes"
    tasks = ("onset", "transition")

    def __post_init__(self) -> None:
        if not (self.window > 0 and 0 < self.rate <= MOST_TICKS_A_SECOND and (self.smoothing or 0) >= 0):
            raise InputError(
                f"chain.window must be above 0, chain.rate above 0 and at most {MOST_TICKS_A_SECOND}, and "
                "chain.smoothing 0 or more, or null."
            )
        if self.bayes.columns:
            raise InputError(
                f"The chain cannot use the attribute {self.bayes.columns[0]!r}: a recognized segment has no columns. "
                "Choose from current, previous, previous_N, time_of_day, weekday and time_since."
            )

    def recognition(self, sources: Mapping[str, Source]) -> Method:
        """The method that suits these sources."""
        filmed = any(kind_of(source) == "video" for source in sources.values())
        return self.with_video if filmed else self.without_video

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """The recognizer's tracks, and the clock."""
        if not usual:
            raise InputError(
                "bayes_chain needs a video, a sensor or features. For labels alone, use +experiment=bayes."
            )
        return {**self.recognition(usual).sources(usual), CLOCK: Clock()}

    def prepare(self, problem: Problem) -> "ChainLearner":
        """Extract the whole of every recording, and describe the recognizer's windows."""
        return ChainLearner(self, problem)


@dataclass(frozen=True)
class _Tagged:
    """What one fitted recognizer saw in the recordings of the examples at `rows`."""

    tagger: Tagger
    rows: Array
    evidence: Mapping[str, Series]

    def segments(self, recording: str, smoothing: Seconds) -> list[Segment]:
        finished, state = find_segments(self.evidence[recording], self.tagger.activities, smoothing)
        return [*finished, state.open] if state.open else finished


class ChainLearner:
    """Holds the recognizer's learner, whose examples are windows along every recording."""

    def __init__(self, method: ChainMethod, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self._attributes, self._questions = method.bayes.describer(problem), Questions(problem)
        questions = self._questions
        missing_clock = questions.missing(self._attributes)
        self._store = store = problem.store.only(track for track in problem.store.sources if track != CLOCK)
        store.fill(questions.members)
        windows, neighbours = [], []
        for name, rows in questions.members.items():
            own = sample_windows(
                store.recordings[name], store.extent(name), problem.task.ignore, method.window, method.rate
            )
            following = np.searchsorted(questions.onsets[rows], [window.time for window in own], side="right")
            neighbours.append(rows[np.clip(following[:, None] - [1, 0], 0, len(rows) - 1)])
            windows += own
        kept = np.unique(np.linspace(0, len(windows) - 1, min(len(windows), MOST_WINDOWS)).round().astype(np.int64))
        windows = [windows[number] for number in kept]
        # A window may be learnt only if the examples on both sides of it may: it shows the one, and leads to the other.
        self._neighbours = np.concatenate(neighbours)[kept]
        self._window_labels = np.array([window.label for window in windows])
        recognition = Problem(problem.recordings, Task("recognition"), windows, store)
        self._recognizer = method.recognition(store.sources).prepare(recognition)
        diaries = {name: Diary().series(store.recordings[name]) for name in questions.members}
        self._truth = Logbook(self._attributes, questions, diaries)
        self.features, self.missing = self._recognizer.features, {**self._recognizer.missing, **missing_clock}

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit naive Bayes to tags from recognizers that never saw the tagged data, and then a recognizer to all."""
        method, questions = self._method, self._questions
        parts = self._inner_parts(rows, context.seed)
        unseen = [
            self._tag(self._fit_tagger(np.setdiff1d(rows, part), context, f"inner-{number}")[0], part)
            for number, part in enumerate(parts)
        ]
        smoothing = method.smoothing
        if smoothing is None:
            smoothing = max(SMOOTHINGS, key=lambda candidate: self._inner_hits(unseen, candidate))
        routine = self._fit_routine([self._logbook(tagged, smoothing).lessons(tagged.rows) for tagged in unseen])
        tagger, recognizer = self._fit_tagger(rows, context, "recognizer")

        def answer(test: Array) -> dict[str, Array]:
            tagged = self._tag(tagger, test)
            logbook = self._logbook(tagged, smoothing)
            answers = routine.answers(logbook, questions, test)
            ceiling = self._fit_routine([self._truth.lessons(rows)])
            answers |= ceiling.answer_at("ceiling/true_tags", self._truth, test, questions.times[test])
            shown, truth = true_lane(self._problem, test)
            segments = tagged.segments(shown, smoothing)
            tags = lane(
                "recognized", [(each.start, each.end) for each in segments], [each.activity for each in segments]
            )
            return answers | truth | tags | routine.lanes(logbook, shown, self._store.extent(shown)[1])

        chosen = [recognizer.chosen, f"smoothing {smoothing:g} s" if method.smoothing is None else None]
        predictor = ChainPredictor(tagger, smoothing, routine.predictor)
        return Fitted(predictor, answer, ", ".join(filter(None, chosen)) or None, recognizer.curves)

    def _inner_parts(self, rows: Array, seed: int) -> list[Array]:
        """The inner folds, merged into a few, because each costs a whole recognizer."""
        folds = inner_folds([self._problem.examples[row] for row in rows], self._problem.recordings, seed)
        parts = np.full(len(rows), len(folds) % INNER_PARTS)
        for number, fold in enumerate(folds):
            parts[fold.test] = number % INNER_PARTS
        return [rows[parts == part] for part in np.unique(parts)]

    def _fit_tagger(self, rows: Array, context: FitContext, name: str) -> tuple[Tagger, Fitted]:
        windows = np.flatnonzero(np.isin(self._neighbours, rows).all(axis=1))
        if len(set(self._window_labels[windows])) < 2:
            raise InputError(f"Too few examples: {len(rows)} give the recognizer nothing to tell apart. Label more.")
        fitted = self._recognizer.fit(windows, replace(context, workspace=context.workspace / name, exports=None))
        return Tagger(fitted.predictor, self._method.window, self._method.rate), fitted

    def _tag(self, tagger: Tagger, rows: Array) -> _Tagged:
        evidence = {
            name: tagger.evidence(self._store.tracks(name), -np.inf, self._store.extent(name)[1])[0]
            for name, _ in self._questions.by_recording(rows)
        }
        return _Tagged(tagger, rows, evidence)

    def _logbook(self, tagged: _Tagged, smoothing: Seconds) -> Logbook:
        diaries = {name: as_entries(tagged.segments(name, smoothing)) for name in tagged.evidence}
        return Logbook(self._attributes, self._questions, diaries)

    def _fit_routine(self, lessons: Sequence[tuple[Array, Array]]) -> Routine:
        codes, labels = map(np.concatenate, zip(*lessons, strict=True))
        return self._method.bayes.fit(self._attributes, codes, labels, self._questions.classes)

    def _inner_hits(self, unseen: Sequence[_Tagged], smoothing: Seconds) -> int:
        """How many onsets of each inner part naive Bayes gets right when it is fitted to the other parts."""
        questions, hits = self._questions, 0
        logbooks = [self._logbook(tagged, smoothing) for tagged in unseen]
        lessons = [logbook.lessons(tagged.rows) for logbook, tagged in zip(logbooks, unseen, strict=True)]
        for number, (logbook, tagged) in enumerate(zip(logbooks, unseen, strict=True)):
            routine = self._fit_routine(lessons[:number] + lessons[number + 1 :])
            entries = logbook.standing(tagged.rows, questions.times[tagged.rows])
            said = np.array(routine.predictor.classes)[routine.probabilities(logbook, entries).argmax(axis=1)]
            right = said == np.array(questions.classes)[questions.labels[tagged.rows]]
            hits += int(right[entries >= 0].sum())
        return hits
