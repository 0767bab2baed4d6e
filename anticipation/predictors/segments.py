"""From a recognizer's probabilities at each tick to segments, using nothing from after the tick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numba import njit

from anticipation.core import Array, Seconds, Series

# A tag gives way only to one that is this many times as likely, so that two close rivals do not take turns.
_ODDS_TO_SWITCH = 2.0


@dataclass(frozen=True, slots=True)
class Segment:
    """A recognized activity.

    Attributes:
        start: When it was recognized, which is a little after it began.
        end: When it was seen to be over; for a segment that is still open, the latest tick.
        confidence: The recognizer's mean probability for it.
    """

    start: Seconds
    end: Seconds
    activity: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Smoothed:
    """The smoothed probabilities, the tag that stands, and its segment with the number of ticks in it so far."""

    levels: Array
    tag: int
    open: Segment | None = None
    ticks: int = 0


@njit(cache=True, nogil=True)
def follow_tags(probabilities: Array, gain: float, levels: Array, tag: int) -> Array:
    """The tag at each tick. `levels` is updated in place."""
    tags = np.empty(len(probabilities), np.int64)
    for tick in range(len(probabilities)):
        if np.isnan(probabilities[tick, 0]):
            levels[:], levels[-1] = 0.0, 1.0
        else:
            for column in range(len(levels)):
                levels[column] += gain * (probabilities[tick, column] - levels[column])
        if levels.max() > _ODDS_TO_SWITCH * levels[tag]:
            tag = np.int64(levels.argmax())  # type: ignore[assignment]
        tags[tick] = tag
    return tags


def find_segments(
    evidence: Series, activities: Sequence[str], smoothing: Seconds, state: Smoothed | None = None
) -> tuple[list[Segment], Smoothed]:
    """Smooth the evidence, and give the segments that end within it, with the state for the next call.

    Args:
        evidence: At each tick, the probabilities of `activities` and last of Unknown; NaN if nothing was recorded.
        smoothing: The time constant of the exponential average.
    """
    unknown = len(activities)
    state = state or Smoothed((np.arange(unknown + 1) == unknown).astype(np.float64), unknown)
    if not len(evidence):
        return [], state
    gain = 1 - np.exp(-1 / (smoothing * (evidence.rate or 1))) if smoothing else 1.0
    levels, tag, segment, ticks = state.levels.copy(), state.tag, state.open, state.ticks
    tags = follow_tags(evidence.values, gain, levels, tag)
    finished = []
    for first, stop in pairwise([0, *(np.flatnonzero(tags[1:] != tags[:-1]) + 1).tolist(), len(tags)]):
        if tags[first] != tag:
            now, tag, ticks = float(evidence.times[first]), int(tags[first]), 0
            if segment:
                finished.append(replace(segment, end=now))
            segment = None if tag == unknown else Segment(now, now, activities[tag], 0.0)
        if segment:
            total = segment.confidence * ticks + float(evidence.values[first:stop, tag].sum())
            ticks += stop - first
            segment = Segment(segment.start, float(evidence.times[stop - 1]), segment.activity, total / ticks)
    return finished, Smoothed(levels, tag, segment, ticks)


def as_entries(segments: Sequence[Segment | None]) -> Series:
    """Segments as the rows of a `Diary`."""
    kept = [segment for segment in segments if segment]
    activities = np.array([segment.activity for segment in kept], dtype=object)
    return Series(np.array([segment.start for segment in kept], np.float64), activities[:, None])
