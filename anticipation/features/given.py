"""Tracks that need no extraction: ready-made features, a diary's entries, and the clock."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import numpy as np

from anticipation.core import Array, InputError, Recording, Series, Times
from anticipation.data.limits import DAY

DIARY = "labels"
CLOCK = "started_at"

_CLOCK_DAYS = 3660
_CLOCK_STEP = 900


@dataclass(frozen=True)
class ReadyMade:
    """Features that the user computed, used as they are."""

    stream: str
    width: int

    def series(self, recording: Recording) -> Series | None:
        """The rows from the recording's start on, less those that a live stream would skip: empty and repeated ones."""
        from anticipation.data.readymade import read_features

        if self.stream not in recording.streams:
            return None
        source = recording.streams[self.stream]
        rows = read_features(source)
        if rows.values.shape[1] != self.width:
            raise InputError(
                f"{source.path} has {rows.values.shape[1]} features a row, but {self.stream!r} has {self.width} "
                "elsewhere. Compute every recording's features in the same way."
            )
        kept = np.flatnonzero((rows.times >= 0) & ~np.isnan(rows.values).all(axis=1))
        kept = kept[np.diff(rows.times[kept], prepend=-np.inf) > 0]
        return rows if len(kept) == len(rows) else rows[kept]


@dataclass(frozen=True)
class Diary:
    """The labels as input: a row of text at each entry's start, its activity and then `columns`. Ends are hidden."""

    columns: tuple[str, ...] = ()
    stream: str = DIARY

    @property
    def width(self) -> int:
        """The length of a row."""
        return 1 + len(self.columns)

    def series(self, recording: Recording) -> Series | None:
        """Every entry; an empty string stands for an empty cell."""
        entries = recording.intervals
        rows = [(entry.activity, *(entry.notes.get(column, "") for column in self.columns)) for entry in entries]
        return Series(np.array([entry.start for entry in entries]), np.array(rows, dtype=object)) if rows else None


@dataclass(frozen=True)
class Clock:
    """What turns a recording's seconds into local time; see `local_seconds`."""

    stream: str = CLOCK
    width: int = 1

    def series(self, recording: Recording) -> Series | None:
        """A row at the start and at each change of the clocks. There is none without a start time."""
        start = recording.started_at
        if start is None:
            return None

        def shift(seconds: int) -> float:
            later = timedelta(seconds=seconds)
            local = (start.astimezone(UTC) + later).astimezone(start.tzinfo) if start.tzinfo else start + later
            return (local.replace(tzinfo=None) - later - datetime(1970, 1, 1)).total_seconds()

        rows = [(-np.inf, shift(0))]
        if start.tzinfo and not isinstance(start.tzinfo, timezone):
            # Clocks change on a quarter of an hour.
            aligned = -int(start.timestamp()) % _CLOCK_STEP
            for day in range(aligned, _CLOCK_DAYS * DAY, DAY):
                if (changed := shift(day)) != rows[-1][1]:
                    steps = range(day - DAY, day + 1, _CLOCK_STEP)
                    rows.append((next(step for step in steps if step >= 0 and shift(step) == changed), changed))
        return Series(np.array(rows)[:, 0].copy(), np.array(rows)[:, 1:])


def local_seconds(clock: Series | None, times: Times) -> Array:
    """The local clock time at each of `times`, in seconds from 1970-01-01 00:00 on that clock; NaN if unknown."""
    if clock is None:
        return np.full(len(times), np.nan)
    return times + clock.values[np.searchsorted(clock.times, times, side="right") - 1, 0]


Given = ReadyMade | Diary | Clock
