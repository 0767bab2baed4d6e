"""The extractor protocol, and the loop that runs one over a file."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array, Series, Stream, Times, snap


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


def run_extractor(extractor: Extractor, chunks: Iterable[Series], ticks: Times) -> Iterator[tuple[Series, int]]:
    """Yield the rows at `ticks` piece by piece, each with the number of ticks that are done so far."""
    state, done, chunk = None, 0, None
    for chunk in chunks:
        if len(chunk):
            reached = int(np.searchsorted(ticks, chunk.times[-1], side="right"))
            rows, state = extractor.extract(chunk, ticks[done:reached], state)
            done = reached
            yield rows, done
            if done == len(ticks):
                return
    if chunk is not None:
        # The last sample is held for a moment past the end of the file.
        yield extractor.extract(chunk[:0], ticks[done:], state)[0], len(ticks)
