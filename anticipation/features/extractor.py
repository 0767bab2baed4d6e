"""The extractor protocol, and the loop that runs one over a file."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array, Series, Stream, Times, snap

_TICKS_AT_ONCE = 1 << 15


class Extractor(Protocol):
    """Turns the samples of one stream into feature rows.

    An extractor is a frozen dataclass of plain values, and its fields are its whole recipe: they key the cache and
    are stored in saved models. Whatever is costly to build, such as a network, is built on first use.
    """

    @property
    def stream(self) -> str:
        """The name of the stream that it reads."""

    @property
    def rate(self) -> float:
        """Ticks per second. Rows are stamped with ticks, `k / rate`, and a tick may have any number of rows."""

    @property
    def width(self) -> int:
        """The length of a row."""

    def read(self, source: Stream, ticks: Times) -> Iterator[Series]:
        """Yield, in order and in chunks of bounded size, at least the samples that the rows at `ticks` rest on."""

    def extract(self, chunk: Series, ticks: Times, state: Any) -> tuple[Series, Any]:
        """Give the rows at `ticks`, and the state for the next call.

        The rows at a tick depend on the samples at or before it and on nothing else: not on later samples, on
        the chunking, or on which other ticks were asked for.

        Args:
            chunk: The samples that follow those of the last call. It may be empty, or run past the last tick.
            ticks: Increasing, possibly none, later than those of the last call and than its samples. Every sample
                up to the last of them is in this chunk or was in an earlier one.
            state: What the last call returned, or None at first. Its size is bounded.
        """


def tick_times(numbers: ArrayLike, rate: float) -> Times:
    """The times of the ticks with these numbers."""
    return snap(np.asarray(numbers) / rate)


def last_tick(times: ArrayLike, rate: float) -> Array:
    """The number of the latest tick at or before each time."""
    nearest = np.rint(np.asarray(times) * rate).astype(np.int64)
    return nearest - (tick_times(nearest, rate) > snap(times))


def runs_of(numbers: Array) -> Array:
    """Turn increasing integers into half-open runs, shape (runs, 2)."""
    if not len(numbers):
        return np.empty((0, 2), np.int64)
    if numbers[-1] - numbers[0] < len(numbers):
        return np.array([[numbers[0], numbers[-1] + 1]])
    breaks = np.flatnonzero(np.diff(numbers) > 1)
    return np.column_stack([numbers[np.r_[0, breaks + 1]], numbers[np.r_[breaks, -1]] + 1])


def feed(extractor: Extractor, chunk: Series, ticks: Times, state: Any) -> Iterator[tuple[Series, int, Any]]:
    """Call `extract` on a bounded number of ticks at a time, yielding the rows, that number and the state."""
    while len(ticks) > _TICKS_AT_ONCE:
        now, ticks = ticks[:_TICKS_AT_ONCE], ticks[_TICKS_AT_ONCE:]
        used = chunk.count_until(now[-1])
        rows, state = extractor.extract(chunk[:used], now, state)
        chunk = chunk[used:]
        yield rows, len(now), state
    rows, state = extractor.extract(chunk, ticks, state)
    yield rows, len(ticks), state


def run_extractor(extractor: Extractor, chunks: Iterable[Series], ticks: Times) -> Iterator[tuple[Series, int]]:
    """Yield the rows at `ticks` piece by piece, each with the number of ticks that are done so far."""
    state, done, last = None, 0, None
    for chunk in filter(len, chunks):
        last, reached = chunk, int(np.searchsorted(ticks, chunk.times[-1], side="right"))
        for rows, count, next_state in feed(extractor, chunk, ticks[done:reached], state):
            done, state = done + count, next_state
            yield rows, done
        if done == len(ticks):
            return
    # The last sample is held for a moment past the end of the file.
    for rows, count, _ in feed(extractor, last[:0], ticks[done:], state) if last else ():
        done += count
        yield rows, done
