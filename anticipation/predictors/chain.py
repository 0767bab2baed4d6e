"""Kataoka's whole chain: a recognizer, smoothed tags, segments, and naive Bayes on those (Kataoka 2016, figure 1)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from anticipation.core import MICROSECOND, Array, Seconds, Series, Times, Tracks
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.given import CLOCK, DIARY
from anticipation.predictors.bayes import BayesPredictor, Memory
from anticipation.predictors.predictor import Predictor
from anticipation.predictors.segments import Segment, Smoothed, as_entries, find_segments

UNKNOWN = "unknown"
"""The recognizer's class for unlabelled time."""

_TICKS_AT_ONCE = 1024
_SEGMENTS_KEPT = 256


@dataclass(frozen=True)
class Tagger:
    """Asks a recognizer about the trailing `window` at every tick, `k / rate`, at which something was recorded."""

    recognizer: Predictor
    window: Seconds
    rate: float

    @cached_property
    def activities(self) -> tuple[str, ...]:
        """What it can recognize, other than Unknown."""
        return tuple(name for name in self.recognizer.classes if name != UNKNOWN)

    @cached_property
    def _columns(self) -> Array:
        return np.array([(*self.activities, UNKNOWN).index(name) for name in self.recognizer.classes])

    def past(self, rate: float) -> Seconds:
        """The recognizer's past, and enough to notice that the rows have stopped."""
        return max(self.recognizer.past(rate), self.window + 2 / self.rate)

    def evidence(self, tracks: Tracks, after: Seconds, until: Seconds, state: Any = None) -> tuple[Series, Any]:
        """What `find_segments` takes, for the ticks in (after, until], and the recognizer's state.

        Of a stretch in which nothing was recorded only the first tick is given, so that silence costs nothing.
        """
        span = max(1, math.floor(self.window * self.rate))
        rows = [
            track.times[track.count_until(after - (span + 1) / self.rate) : track.count_until(until)]
            for name, track in tracks.items()
            if name != CLOCK
        ]
        reached = np.unique(last_tick(np.concatenate([np.empty(0), *rows]) - MICROSECOND, self.rate)) + 1
        numbers = np.unique(reached[:, None] + np.arange(span + 1))
        ticks = tick_times(numbers, self.rate)
        wanted = (ticks > after) & (ticks <= until)
        numbers, ticks = numbers[wanted], ticks[wanted]
        recorded = np.flatnonzero(numbers - reached[np.searchsorted(reached, numbers, side="right") - 1] < span)
        values = np.full((len(ticks), len(self.activities) + 1), np.nan)
        values[recorded] = 0
        for first in range(0, len(recorded), _TICKS_AT_ONCE):
            batch = recorded[first : first + _TICKS_AT_ONCE]
            values[batch[:, None], self._columns], state = self.recognizer.predict(tracks, ticks[batch], state)
        return Series(ticks, values, self.rate), state


@dataclass(frozen=True, slots=True)
class ChainState:
    """What each link remembers of the time up to `until`, and the latest finished segments."""

    until: Seconds = -np.inf
    recognizer: Any = None
    smoothed: Smoothed | None = None
    bayes: Memory | None = None
    finished: tuple[Segment, ...] = ()


@dataclass(frozen=True)
class ChainPredictor:
    """Answers as each segment is recognized, and keeps that answer until the next. Before the first it gives the prior.

    Attributes:
        smoothing: The time constant with which the recognizer's probabilities are averaged.
    """

    tagger: Tagger
    smoothing: Seconds
    routine: BayesPredictor

    @property
    def classes(self) -> tuple[str, ...]:
        """The targets."""
        return self.routine.classes

    @property
    def threshold(self) -> float:
        """The probability from which the likeliest target counts as decided."""
        return self.routine.threshold

    def past(self, rate: float) -> Seconds:
        """As far as the recognizer looks."""
        return self.tagger.past(rate)

    def predict(self, tracks: Tracks, times: Times, state: ChainState | None = None) -> tuple[Array, ChainState]:
        """Give the probabilities at each time, and the state."""
        state = state or ChainState()
        until = float(times.max(initial=state.until))
        evidence, recognizer = self.tagger.evidence(tracks, state.until, until, state.recognizer)
        finished, smoothed = find_segments(evidence, self.tagger.activities, self.smoothing, state.smoothed)
        diary = as_entries([*finished, smoothed.open])
        probabilities, bayes = self.routine.predict({**tracks, DIARY: diary}, times, state.bayes)
        kept = (*state.finished, *finished)[-max(_SEGMENTS_KEPT, len(finished)) :]
        return probabilities, ChainState(until, recognizer, smoothed, bayes, kept)

    @staticmethod
    def finished_segments(state: ChainState | None, after: Seconds) -> list[Segment]:
        """The segments that ended later than `after`, in order.

        Args:
            state: Such as a stream's `state`. It holds all that the last call finished, and at least the latest 256.
            after: Such as the stream's `answered` when this was last called; minus infinity at first.
        """
        return [segment for segment in (state.finished if state else ()) if segment.end > after]

    @staticmethod
    def open_segment(state: ChainState | None) -> Segment | None:
        """The activity that is going on, unless it is Unknown."""
        return state.smoothed.open if state and state.smoothed else None
