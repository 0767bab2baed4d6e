"""Push samples, receive predictions. Files are replayed through this too, so live and offline cannot differ."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from anticipation.core import (
    MICROSECOND,
    Array,
    InputError,
    Recording,
    Seconds,
    Series,
    Times,
    Tracks,
    join,
    suggestion,
)
from anticipation.features.extractor import feed, last_tick, tick_times
from anticipation.features.given import Clock, Given
from anticipation.features.levels import Level
from anticipation.features.resampling import PERIOD_SAMPLES
from anticipation.features.sources import Source
from anticipation.predictors.predictor import Predictor
from anticipation.streaming.inlets import Inlet

SHORTEST_EVERY: Seconds = 0.01

# Sensor samples wait to be described together; a frame is over this size, and is described at once.
_WAITING_BYTES = 1 << 15
_TIMES_AT_ONCE = 1024
_TICKS_AT_ONCE = 1 << 20


@dataclass(frozen=True, slots=True)
class Prediction:
    """The model's answer at one time.

    Attributes:
        missing: The streams that have gone silent, or never began.
        outlook: A forecaster's `now`, `next`, their probabilities, `within_<seconds>s` and `alert`; else empty.
    """

    time: Seconds
    predicted: str
    probabilities: dict[str, float]
    missing: tuple[str, ...]
    outlook: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Answers:
    """Predictions as arrays: probabilities (times, classes), whether each stream was missing, and any outlook."""

    times: Times
    probabilities: Array
    missing: Mapping[str, Array]
    outlook: Mapping[str, Array] = field(default_factory=dict)


class _Track:
    """The recent rows of one source, and the samples that are yet to become rows."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.rows: Series | None = None
        self._waiting: list[Series] = []
        self._waiting_bytes = 0
        self._state: Any = None
        self._next_tick: int | None = None

    def add(self, samples: Series) -> None:
        self._waiting.append(samples)
        self._waiting_bytes += samples.values.nbytes
        if self._waiting_bytes > _WAITING_BYTES:
            self.catch_up(-np.inf)

    def catch_up(self, until: Seconds) -> None:
        """Make the rows up to the newest sample or `until`, whichever is later."""
        if not self._waiting:
            return
        samples, source = join(self._waiting), self.source
        self._waiting, self._waiting_bytes = [Series(samples.times[:0].copy(), samples.values[:0].copy())], 0
        made = [] if self.rows is None else [self.rows]
        if isinstance(source, Given):
            self.rows = join([*made, samples[int(np.searchsorted(samples.times, 0)) :]])
            return
        if self._next_tick is None:
            self._next_tick = max(0, int(last_tick(samples.times[0] - MICROSECOND, source.rate)) + 1)
        stop = int(last_tick(samples.times.max(initial=until), source.rate)) + 1
        while len(samples) or self._next_tick < stop:
            upto = max(self._next_tick, min(stop, self._next_tick + _TICKS_AT_ONCE))
            ticks = tick_times(np.arange(self._next_tick, upto), source.rate)
            used = samples.count_until(ticks[-1]) if upto < stop else len(samples)
            for rows, _, state in feed(source, samples[:used], ticks, self._state):
                made.append(rows)
                self._state = state
            samples, self._next_tick = samples[used:], upto
        self.rows = join(made) if made else None

    def silent(self, times: Times) -> Array:
        """Whether the rows had stopped at each time."""
        return self.rows.silent(times) if self.rows else np.ones(len(times), bool)

    def forget(self, time: Seconds, predictor: Predictor) -> None:
        """Drop the rows that no prediction after `time` can need."""
        if self.rows and not isinstance(self.source, Clock):
            first = self.rows.count_until(time - predictor.past(self.rows.rate or np.inf) - MICROSECOND)
            self.rows = self.rows[first if self.rows.rate else max(first - 2 * PERIOD_SAMPLES, 0) :]


class Stream:
    """One recording as it happens. Its memory does not grow, so long as predictions are collected.

    Attributes:
        skipped: How many samples were left out as `late`, `repeated` or `malformed`.
        answered: The time up to which predictions have been given. Samples at or before it are late.
        state: What the predictor remembers.
    """

    def __init__(
        self,
        predictor: Predictor,
        sources: Mapping[str, Source],
        levels: Mapping[str, Level],
        every: Seconds = 0.5,
        started_at: datetime | None = None,
    ) -> None:
        if not SHORTEST_EVERY <= every < np.inf:
            raise InputError(f"every is {every}. Give the seconds between predictions, {SHORTEST_EVERY} or more.")
        self._predictor, self._every = predictor, every
        self._tracks = {name: _Track(source) for name, source in sources.items()}
        self.skipped: Counter[str] = Counter()
        self.inlets: dict[str, Inlet] = {}
        # A stream's first track is the one that shows whether it has gone silent.
        self._witnesses: dict[str, _Track] = {}
        for track in self._tracks.values():
            name = track.source.stream
            if not isinstance(track.source, Clock) and name not in self.inlets:
                self.inlets[name] = Inlet(track.source, levels.get(name), self.skipped)
                if self.inlets[name].kind != "labels":
                    self._witnesses[name] = track
        self.answered: Seconds = -np.inf
        self.state: Any = None
        self._first: Seconds = np.inf
        self.date(started_at)

    def date(self, started_at: datetime | None) -> None:
        """Say what the local clock read at second 0, if that was not known when the stream was made."""
        for track in self._tracks.values():
            if isinstance(track.source, Clock):
                track.rows = track.source.series(Recording("", started_at=started_at))

    def push(self, stream: str, times: Any, values: Any, unit: str | None = None) -> None:
        """Add one sample, or many in time order. Streams may be pushed in any order and any pieces.

        Args:
            stream: Such as `video` or `acceleration`.
            times: Seconds from the recording's start: a number, or shape (n,).
            values: For each time, a uint8 RGB frame (height, width, 3) or a reading of each channel.
            unit: What acceleration is in (`g`, `m/s^2`, `mg`), if not in the model's own unit.
        """
        if stream not in self.inlets:
            raise InputError(f"The model uses no stream {stream!r}. {suggestion(stream, self.inlets)}")
        self.take(stream, *self.inlets[stream].shape(times, values, unit))

    def take(self, stream: str, samples: Series, unit: str | None = None, track: str | None = None) -> None:
        """Add samples that are already in shape, for all of a stream's tracks or, as a file's reader does, for one."""
        inlet = self.inlets[stream]
        samples = inlet.convert(samples, unit)
        samples = samples if inlet.kind == "video" and track else inlet.admit(samples, self.answered)
        self._add(stream, samples, track)

    def _add(self, stream: str, samples: Series, track: str | None = None) -> None:
        if len(samples):
            self._first = min(self._first, max(float(samples.times[0]), 0.0))
            for name, each in self._tracks.items():
                if each.source.stream == stream and track in (None, name):
                    each.add(samples)

    def predictions(self, until: Seconds | None = None) -> list[Prediction]:
        """The predictions not yet given, at the multiples of `every` from the first sample up to `until`.

        Args:
            until: A promise that every stream has been pushed up to this time. The default is the newest sample.
        """
        answers, classes = self.answers(until), self._predictor.classes
        outlook = {name: column.tolist() for name, column in answers.outlook.items()}
        return [
            Prediction(
                time,
                classes[row.index(max(row))],
                dict(zip(classes, row, strict=True)),
                tuple(name for name, silent in answers.missing.items() if silent[index]),
                {name: column[index] for name, column in outlook.items()},
            )
            for index, (time, row) in enumerate(
                zip(answers.times.tolist(), answers.probabilities.tolist(), strict=True)
            )
        ]

    def answers(self, until: Seconds | None = None) -> Answers:
        """`predictions`, as arrays."""
        if until is None or until == np.inf:
            until = max(inlet.newest for inlet in self.inlets.values())
        for name, inlet in self.inlets.items():
            if inlet.doubted and inlet.doubted.times[0] <= until:
                # The caller vouches for that time.
                self._add(name, inlet.admit(inlet.doubted[:0], self.answered, trust=True))
        times = np.empty(0)
        if until >= self._first and until > self.answered:
            first, last = last_tick([max(self.answered, self._first - MICROSECOND), until], 1 / self._every)
            times = tick_times(np.arange(first + 1, last + 1), 1 / self._every)
        if not len(times):
            return Answers(times, np.empty((0, len(self._predictor.classes))), {})
        self.answered = float(times[-1])
        for track in self._tracks.values():
            track.catch_up(self.answered)
        tracks = {name: track.rows for name, track in self._tracks.items() if track.rows}
        starts = range(0, len(times), _TIMES_AT_ONCE)
        parts, outlooks = zip(
            *(self._ask(tracks, times[start : start + _TIMES_AT_ONCE]) for start in starts), strict=True
        )
        missing = {name: track.silent(times) for name, track in self._witnesses.items()}
        for track in self._tracks.values():
            track.forget(self.answered, self._predictor)
        outlook = {name: np.concatenate([each[name] for each in outlooks]) for name in outlooks[0]}
        return Answers(times, np.concatenate(parts), missing, outlook)

    def _ask(self, tracks: Tracks, times: Times) -> tuple[Array, dict[str, Array]]:
        predictor: Any = self._predictor
        if hasattr(predictor, "forecast"):
            probabilities, outlook, self.state = predictor.forecast(tracks, times, self.state)
            return probabilities, predictor.columns(outlook)
        probabilities, self.state = predictor.predict(tracks, times, self.state)
        return probabilities, {}
