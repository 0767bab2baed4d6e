"""From tracks to the forecaster's features: the streams' memories, the history of activities, and the clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from anticipation.core import MICROSECOND, Array, Seconds, Series, Times, Tracks
from anticipation.data.examples import spelling_key
from anticipation.data.limits import DAY
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.given import CLOCK, DIARY, local_seconds
from anticipation.predictors.committee import Committee, softmax
from anticipation.predictors.history import NO_START, Evidence, History, Recollection
from anticipation.predictors.segments import follow_tags
from anticipation.predictors.senses import Sense, Trace

_TICKS_AT_ONCE = 2048
# No single stream may rule an activity out.
_DOUBT = 1e-3
_TAG_GAIN = 0.4
_HOURS = np.arange(12) * np.pi / 6
_DIRECTIONS = np.arange(4) * np.pi / 4
CLOCK_WIDTH = len(_HOURS) + len(_DIRECTIONS)


@dataclass(frozen=True, slots=True)
class Awareness:
    """What is remembered of the time up to `until`.

    Attributes:
        began: When the first row came.
        levels: The smoothed probabilities from which `tag`, the segment that is going on, is read.
    """

    until: Seconds = -np.inf
    began: Seconds = np.inf
    traces: Mapping[str, Trace] = field(default_factory=dict)
    past: Recollection | None = None
    levels: Array | None = None
    tag: int = NO_START


def between(track: Series | None, after: Seconds, until: Seconds) -> Series | None:
    """The rows in (after, until]."""
    return track and track[track.count_until(after) : track.count_until(until)]


@dataclass(frozen=True)
class Perception:
    """All that the forecaster knows at a moment, as one row.

    Each stream has a recognizer of its own, and their opinions are multiplied. One recognizer of all streams would
    lean on whichever looked best in training, and be lost without it.

    Attributes:
        recognizers: By track. Their two heads give the group now, and a few steps ago. There are none for a diary.
        step: Seconds between the ticks at which they are asked.
        clocked: Whether the time of day is used.
    """

    senses: Mapping[str, Sense]
    recognizers: Mapping[str, Committee]
    history: History
    step: Seconds
    clocked: bool

    @property
    def widths(self) -> tuple[int, int]:
        """How many features come from the streams, and how many follow them."""
        return sum(sense.width for sense in self.senses.values()), self.history.width + 1 + CLOCK_WIDTH * self.clocked

    def describe(
        self,
        tracks: Tracks,
        times: Times,
        state: Awareness | None = None,
        members: Callable[[Times], Array] | None = None,
    ) -> tuple[Array, Awareness]:
        """The features at each of one or more increasing times, and the state for the next call.

        Args:
            members: For a recording that was trained on: which recognizer did not see each tick.
        """
        state, rows, done = state or Awareness(), [], 0
        firsts = (track.times[0] for name, track in tracks.items() if name != CLOCK and len(track))
        first_row = min([state.began, *firsts])
        began = first_row if first_row <= times[-1] else np.inf
        while done < len(times):
            until = times[-1]
            if self.senses:
                until = min(until, max(state.until, began) + _TICKS_AT_ONCE * self.step)
            reached = int(np.searchsorted(times, until, side="right"))
            described, state = self._advance(tracks, times[done:reached], until, began, state, members)
            rows.append(described)
            done = reached
        return np.concatenate(rows), state

    def _advance(
        self,
        tracks: Tracks,
        times: Times,
        until: Seconds,
        began: Seconds,
        state: Awareness,
        members: Callable[[Times], Array] | None,
    ) -> tuple[Array, Awareness]:
        ticks = np.empty(0)
        if self.recognizers and began <= until:
            first, last = last_tick([max(state.until, began - MICROSECOND), until], 1 / self.step)
            ticks = tick_times(np.arange(first + 1, last + 1), 1 / self.step)
        moments = np.unique(np.concatenate([ticks, times, [until]]))
        at_ticks, at_times = np.searchsorted(moments, ticks), np.searchsorted(moments, times)
        blocks, traces, opinions = [], {}, []
        for name, sense in self.senses.items():
            rows = between(tracks.get(name), state.until, until)
            features, overdue, traces[name] = sense.recall(rows, moments, state.traces.get(name))
            blocks.append(features[at_times])
            if len(ticks) and (say := np.exp(-overdue[at_ticks] / self.step)).any():
                # In float64, lest rounding that depends on the chunking should tip a tag.
                heads = self.recognizers[name].scores(features[at_ticks].astype(np.float64), members and members(ticks))
                opinions.append((say[:, None], np.log(softmax(np.array(heads)) + _DOUBT)))
        levels, tag = state.levels, state.tag
        if self.recognizers:
            evidence, levels, tag = self._recognized(ticks, opinions, levels, tag)
        else:
            evidence = self._written(between(tracks.get(DIARY), max(state.until, -MICROSECOND), until))
        recalled, past = self.history.recall(evidence, times, state.past)
        elapsed = np.log1p(np.clip(times / self.history.pace, 0, 64)) / 3
        blocks += [recalled, elapsed[:, None], *([_time_of_day(tracks.get(CLOCK), times)] if self.clocked else [])]
        return np.concatenate(blocks, axis=1, dtype=np.float32), Awareness(until, began, traces, past, levels, tag)

    def _recognized(
        self, ticks: Times, opinions: list[tuple[Array, Array]], levels: Array | None, tag: int
    ) -> tuple[Evidence, Array, int]:
        unknown = self.history.unknown
        beliefs = np.zeros((2, len(ticks), unknown + 1))
        heard = sum((say for say, _ in opinions), np.zeros((len(ticks), 1)))
        if opinions:
            # The root allows for the streams' errors being far from independent.
            pooled = sum(say * logs for say, logs in opinions) / np.sqrt(np.maximum(heard, 1))
            beliefs += softmax(pooled) * np.minimum(heard, 1)
        beliefs[:, :, unknown] += 1 - np.minimum(heard[:, 0], 1)
        levels, tag = (np.eye(unknown + 1)[unknown], unknown) if levels is None else (levels.copy(), tag)
        tags = np.concatenate([[tag], follow_tags(beliefs[1], _TAG_GAIN, levels, tag)])
        starts = np.where(tags[1:] != tags[:-1], tags[1:], NO_START)
        return Evidence(ticks, beliefs[0], beliefs[1], starts), levels, int(tags[-1])

    def _written(self, entries: Series | None) -> Evidence:
        unknown, names = self.history.unknown, entries.values[:, 0].tolist() if entries else []
        groups = {name: self._groups.get(spelling_key(str(name)), unknown) for name in set(names)}
        starts = np.array([groups[name] for name in names], np.int64)
        certain = np.eye(unknown + 1)[starts]
        return Evidence(entries.times if entries else np.empty(0), certain, certain, starts)

    @cached_property
    def _groups(self) -> dict[str, int]:
        return dict(zip(map(spelling_key, self.history.activities), self.history.groups.tolist(), strict=True))


def _time_of_day(clock: Series | None, times: Times) -> Array:
    """A bump around every second hour, and four waves of one day; all zero where the clock is unknown."""
    angles = 2 * np.pi * (local_seconds(clock, times) % DAY / DAY)[:, None]
    features = np.concatenate([np.exp(6 * (np.cos(angles - _HOURS) - 1)), np.cos(angles - _DIRECTIONS)], axis=1)
    return np.zeros_like(features) if clock is None else features
