"""The extractor for sensor streams."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array, InputError, Seconds, Series, Stream, Times, join, snap
from anticipation.features.extractor import last_tick, runs_of, tick_times
from anticipation.features.resampling import PERIOD_SAMPLES, reach, resample
from anticipation.features.statistics import PER_CHANNEL, WINDOW, mean_and_deviation, window_statistics

_PULSE_WINDOW: Seconds = 30.0
# The paper's wrist sensor, at 0.2 Hz, gives six readings in that time.
_PULSE_SAMPLES = 6


@dataclass(frozen=True)
class SensorFeatures:
    """A row of statistics of the recent past at every tick.

    `acceleration` gets the paper's 36 features, `heart_rate` its 2, and any other stream 11 for each channel.

    Attributes:
        unit: What the samples are measured in, where the files say so.
        thinning: The signal is sampled this many times for each row, so fewer rows describe the same windows.
    """

    stream: str
    channels: tuple[str, ...]
    unit: str | None = None
    rate: float = 30.0
    thinning: int = 1

    def thinned(self, factor: int) -> "SensorFeatures":
        """An extractor that gives one in `factor` of this one's rows."""
        return replace(self, rate=self.rate / factor, thinning=self.thinning * factor)

    @property
    def width(self) -> int:
        """The length of a row."""
        return {"acceleration": 36, "heart_rate": 2}.get(self.stream, PER_CHANNEL * len(self.channels))

    def read(self, source: Stream, ticks: Times) -> Iterator[Series]:
        """Yield the file's samples; text cannot be skipped through."""
        from anticipation.data.sensors import read_sensor

        return read_sensor(self.stream, source, self.channels)

    def extract(self, chunk: Series, ticks: Times, state: Series | None) -> tuple[Series, Series]:
        """Give the rows at `ticks`. The state is the tail of the stream that later windows can reach."""
        present = np.isfinite(chunk.values)
        chunk = Series(chunk.times, np.ascontiguousarray(chunk.values, dtype=np.float64))
        if not present.all():
            chunk = Series(chunk.times, np.where(present, chunk.values, np.nan))[present.any(axis=1)]
        samples = chunk if state is None else join([state, chunk])
        numbers = np.rint(ticks * self.rate).astype(np.int64)
        values = np.empty((len(ticks), self.width), np.float32)
        first = 0
        for start, stop in runs_of(numbers):
            run = slice(first, first := first + stop - start)
            values[run] = self._describe(samples, ticks[run], numbers[run] * self.thinning)
        rows, empty = Series(ticks, values, self.rate), np.isnan(values[:, ::PER_CHANNEL]).all(axis=1)
        return rows[~empty] if empty.any() else rows, self._tail(samples)

    def _describe(self, samples: Series, ticks: Times, numbers: Array) -> Array:
        pulse, rate = self.stream == "heart_rate", self.rate * self.thinning
        needed = np.rint(reach(samples.times, ticks, _PULSE_SAMPLES if pulse else PERIOD_SAMPLES) * rate)
        if pulse:
            lengths = np.maximum(needed, round(_PULSE_WINDOW * rate)).astype(np.int64)
        else:
            lengths = np.maximum(np.ceil(needed / WINDOW), 1).astype(np.int64) * WINDOW
        before = int((numbers - lengths).min())
        grid = resample(samples.times, samples.values, tick_times(np.arange(before, numbers[-1] + 1), rate))
        ends = numbers - before - 1
        if pulse:
            return mean_and_deviation(grid.ravel(), ends, lengths)
        return window_statistics(grid, ends, lengths // WINDOW, self.stream == "acceleration")

    def _tail(self, samples: Series) -> Series:
        if len(samples) <= PERIOD_SAMPLES:
            return samples
        window = _PULSE_WINDOW if self.stream == "heart_rate" else 0.0
        window += (WINDOW + 2) / (self.rate * self.thinning)
        oldest = samples.count_until(samples.times[-1 - PERIOD_SAMPLES] - window)
        tail = samples[max(oldest - 1 - PERIOD_SAMPLES, 0) :]
        return Series(tail.times.copy(), tail.values.copy())


def heart_rate_features(times: ArrayLike, pulse: ArrayLike, rate: float = 30.0) -> Series:
    """The mean and deviation of the pulse over the last 30 s, at every tick from the first reading to the last.

    Args:
        times: Increasing seconds, shape (n,).
        pulse: Beats a minute, shape (n,).
        rate: Ticks per second.
    """
    readings = Series(snap(times), np.asarray(pulse, dtype=np.float64).reshape(-1, 1))
    if not len(readings) or len(readings) != len(readings.values) or (np.diff(readings.times) <= 0).any():
        raise InputError("Give at least one pulse reading, and one time for each, in increasing order.")
    first, last = last_tick(readings.times[[0, -1]], rate)
    extractor = SensorFeatures("heart_rate", ("bpm",), rate=rate)
    return extractor.extract(readings, tick_times(np.arange(first, last + 1), rate), None)[0]
