"""What naive Bayes knows when an activity starts: the time of day, what came before, and so on."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anticipation.core import Array, Seconds, Series, Times
from anticipation.data.cells import folded
from anticipation.data.examples import spelling_key
from anticipation.data.limits import DAY, HOUR
from anticipation.features.given import local_seconds

ABSENT = -1
"""The code of a value that is not known."""

BUILT_IN = ("current", "previous", "previous_2", "time_of_day", "weekday", "time_since")
SINCE_EDGES: tuple[Seconds, ...] = (10, 60, 600, HOUR, 4 * HOUR, 12 * HOUR, DAY, np.inf)

_IGNORED = -2


def steps_back(name: str) -> int | None:
    """0 for `current`, 1 for `previous`, N for `previous_N`, and None for any other attribute."""
    match = re.fullmatch(r"current|(previous)(?:_([1-9]\d?))?", name)
    return None if match is None else int(match[2] or bool(match[1]))


@dataclass(frozen=True, slots=True)
class Past:
    """What earlier entries leave for later ones.

    Attributes:
        recent: The codes of the latest activities, oldest first.
        started: When each activity last started.
    """

    recent: Array
    started: Times


@dataclass(frozen=True)
class Attributes:
    """Turns the entries of a diary into a row of category codes each.

    Attributes:
        names: From `BUILT_IN`, `previous_N`, or keys of `columns`.
        day_parts: The hours at which the parts of the day begin, increasing. The last part runs past midnight.
        activities: The observed vocabulary. All other activities share one code, and so does the time before the first.
        ignore: Activities whose entries are passed over.
        columns: The known values of each further column of the diary, in the diary's order.
    """

    names: tuple[str, ...]
    day_parts: tuple[float, ...]
    activities: tuple[str, ...]
    ignore: tuple[str, ...]
    columns: Mapping[str, tuple[str, ...]]

    @cached_property
    def sizes(self) -> list[int]:
        """How many codes each place of a row can take. `time_since` has a place for every activity."""
        count = len(self.activities)
        sizes = {"time_of_day": [len(self.day_parts)], "weekday": [7], "time_since": [len(SINCE_EDGES) + 1] * count}
        sizes |= {name: [len(values)] for name, values in self.columns.items()}
        return [size for name in self.names for size in sizes.get(name, [count + 2])]

    def describe(self, entries: Series, clock: Series | None, past: Past | None = None) -> tuple[Series, Array, Past]:
        """Describe the entries that follow those of `past`.

        Args:
            entries: As `Diary` gives them.
            clock: As `Clock` gives it.

        Returns:
            The entries that count, their codes in shape (entries, len(sizes)), and the past for the next call.
        """
        other, before_first = len(self.activities), len(self.activities) + 1
        past = past or Past(np.full(self._depth, before_first, np.int32), np.full(len(self.activities), -np.inf))
        current = _encode(entries.values[:, 0], lambda name: self._activity_codes.get(spelling_key(name), other))
        # A stream takes nothing from before the recording's start, and training must see what it sees.
        counted = (current != _IGNORED) & (entries.times >= 0)
        entries, current = entries[counted], current[counted]
        sequence, started = np.concatenate([past.recent, current]), past.started.copy()
        codes = np.empty((len(entries), len(self.sizes)), np.int32)
        for place, values in enumerate(self._places(entries, sequence, local_seconds(clock, entries.times), started)):
            codes[:, place] = values
        return entries, codes, Past(sequence[len(current) :].copy(), started)

    def _places(self, entries: Series, sequence: Array, local: Array, started: Times) -> Iterator[Array]:
        """Yield the codes place by place, and bring `started` up to date."""
        for name in self.names:
            if (back := steps_back(name)) is not None:
                yield sequence[self._depth - back : len(sequence) - back]
            elif name == "time_of_day":
                parts = np.searchsorted(self.day_parts, local % DAY / HOUR, side="right") % len(self.day_parts)
                yield np.where(np.isnan(local), ABSENT, parts)
            elif name == "weekday":
                yield np.where(np.isnan(local), ABSENT, local // DAY % 7)
            elif name == "time_since":
                for activity in range(len(self.activities)):
                    starts = np.where(sequence[self._depth :] == activity, entries.times, -np.inf)
                    latest = np.maximum.accumulate(np.concatenate([started[activity : activity + 1], starts]))
                    started[activity] = latest[-1]
                    yield np.searchsorted(SINCE_EDGES, entries.times - latest[1:], side="right")
            else:
                yield self._column(name, entries.values[:, 1 + list(self.columns).index(name)])

    def _column(self, name: str, cells: Array) -> Array:
        return _encode(cells, lambda cell: self._value_codes[name].get(folded(cell), ABSENT))

    @cached_property
    def _depth(self) -> int:
        return max(steps_back(name) or 0 for name in self.names)

    @cached_property
    def _activity_codes(self) -> dict[str, int]:
        codes = {spelling_key(name): code for code, name in enumerate(self.activities)}
        return codes | dict.fromkeys(map(spelling_key, (*self.ignore, "unknown")), _IGNORED)

    @cached_property
    def _value_codes(self) -> dict[str, dict[str, int]]:
        return {name: {value: code for code, value in enumerate(values)} for name, values in self.columns.items()}


def _encode(cells: Array, code_of: Callable[[str], int]) -> Array:
    texts = cells.tolist()
    codes = {text: code_of(str(text)) for text in set(texts)}
    return np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts))
