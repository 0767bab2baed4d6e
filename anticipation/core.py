"""The values that every layer passes around. Times are float64 seconds from a recording's start."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Seconds: TypeAlias = float
Array: TypeAlias = NDArray[Any]
Times: TypeAlias = NDArray[np.float64]

MICROSECOND: Seconds = 1e-6


class InputError(Exception):
    """Something that the user gave cannot be used. The message names the cause and the remedy."""


def suggestion(given: str, valid: Iterable[str], list_all: bool = True) -> str:
    """The remedy for a mistyped name: the nearest valid one, or else all of them."""
    names = sorted(valid)
    spellings = {name.casefold(): name for name in names}
    if nearest := get_close_matches(given.casefold(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names)}." if list_all else ""


def snap(times: ArrayLike) -> Times:
    """Round to the microsecond, so that rounding in a file moves no row across a cut-off."""
    return np.asarray(times, dtype=np.float64).round(6)


@dataclass(frozen=True, slots=True, order=True)
class Interval:
    """An activity lasting from `start` up to, but excluding, `end`.

    Attributes:
        notes: The label's other columns, such as a place.
    """

    start: Seconds
    end: Seconds
    activity: str
    notes: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, slots=True)
class Stream:
    """A pointer to one signal of one recording, with all that is needed to read it.

    Attributes:
        offset: Added to the file's times.
        origin: The clock time of the recording's second 0, for a file that is stamped with clock times.
        options: How to read the file, from the manifest's `<stream>_<option>` columns.
    """

    kind: Literal["video", "sensor", "features"]
    path: Path
    offset: Seconds = 0.0
    origin: datetime | None = None
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Recording:
    """One session of one person: pointers and labels, no arrays.

    Attributes:
        started_at: The local clock time of second 0. It carries a time zone where one is known.
        intervals: Sorted and free of exact repeats. Time that none of them covers is Unknown.
    """

    id: str
    streams: Mapping[str, Stream] = field(default_factory=dict)
    intervals: tuple[Interval, ...] = ()
    subject: str | None = None
    fold: str | None = None
    started_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Series:
    """Samples or feature rows in time order. A row's time is when it became knowable.

    Attributes:
        times: Shape (n,), snapped to the microsecond.
        values: Shape (n, ...). NaN is a missing value; a missing row is simply absent.
        rate: Rows per second, where rows can only fall on the ticks `k / rate`.
    """

    times: Times
    values: Array
    rate: float | None = None

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Array | np.bool) -> "Series":
        return Series(self.times[rows], self.values[rows], self.rate)

    def count_until(self, time: Seconds) -> int:
        """How many rows lie at or before `time`."""
        return int(np.searchsorted(self.times, time, side="right"))

    def silent(self, times: Times) -> Array:
        """Whether its rows, of which it has some, had stopped at each time: for a second, and three of its periods."""
        spacing = 0.0 if self.rate or len(self) < 2 else float(np.median(np.diff(self.times[:9])))
        latest = np.searchsorted(self.times, times, side="right") - 1
        return (latest < 0) | (times - self.times[latest] > max(1.0, 3 * spacing, 1 / (self.rate or 1)))


def join(parts: Sequence[Series]) -> Series:
    """Put one or more consecutive pieces end to end."""
    filled = [part for part in parts if len(part)] or [parts[0]]
    if len(filled) == 1:
        return filled[0]
    times = np.concatenate([part.times for part in filled])
    return Series(times, np.concatenate([part.values for part in filled]), filled[0].rate)


Tracks: TypeAlias = Mapping[str, Series]
"""All that a predictor may see of one recording, by name. A missing stream has no entry."""


@dataclass(frozen=True, slots=True)
class Example:
    """A question and its answer.

    Attributes:
        time: The cut-off. Rows at or before it may be seen.
        label: The right answer.
        onset: When the labelled activity starts.
        since: Where the view begins, for a question about a whole interval; None for a trailing window.
    """

    recording: str
    time: Seconds
    label: str
    onset: Seconds
    since: Seconds | None = None
