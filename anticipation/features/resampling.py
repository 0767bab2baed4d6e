"""Bringing samples at any rate, regular or not, onto ticks, using the past alone."""

import numpy as np
from numba import njit

from anticipation.core import Array, Seconds, Times

PERIOD_SAMPLES = 8
"""A stream's period is judged from this many recent spacings, and a slow stream's window holds this many samples."""

_HELD_PERIODS = 3
_SHORTEST_HOLD: Seconds = 0.1
_FIRST_HOLD: Seconds = 1.0


@njit(cache=True, nogil=True)
def _period(times: Times, newest: int, scratch: Array) -> Seconds:
    """The lower median of the spacings that led up to a sample; 0 for the very first."""
    count = min(newest, PERIOD_SAMPLES)
    for index in range(count):
        spacing = times[newest - index] - times[newest - index - 1]
        place = index
        while place and scratch[place - 1] > spacing:
            scratch[place] = scratch[place - 1]
            place -= 1
        scratch[place] = spacing
    return scratch[(count - 1) // 2] if count else 0.0


@njit(cache=True, nogil=True)
def reach(times: Times, ends: Times, samples: int) -> Array:
    """How many seconds a window that closes at each of `ends` needs to hold `samples` samples.

    It never reaches past that many samples, so a bounded tail of the stream always gives the same answer.
    """
    seconds, scratch = np.zeros(len(ends)), np.empty(PERIOD_SAMPLES)
    for index, newest in enumerate(np.searchsorted(times, ends, side="right") - 1):
        if newest > 0:
            seconds[index] = samples * _period(times, newest, scratch)
        if newest >= samples:
            seconds[index] = min(seconds[index], ends[index] - times[newest - samples])
    return seconds


@njit(cache=True, nogil=True, error_model="numpy")
def resample(times: Times, values: Array, ticks: Times) -> Array:
    """Give the value at each of `ticks[1:]`, shape (len(ticks) - 1, channels).

    That is the mean of the samples since the tick before, or else the last sample, which is held for three of the
    stream's own periods. After that the value is NaN: a gap is never bridged.
    """
    grid = np.empty((len(ticks) - 1, values.shape[1]))
    scratch = np.empty(PERIOD_SAMPLES)
    start = np.searchsorted(times, ticks[0], side="right")
    judged, expiry = -1, -np.inf
    for row in range(len(grid)):
        tick, stop = ticks[row + 1], start
        while stop < len(times) and times[stop] <= tick:
            stop += 1
        if stop == start and judged != stop - 1:
            judged = stop - 1
            hold = _HELD_PERIODS * _period(times, judged, scratch) if judged else _FIRST_HOLD
            expiry = times[judged] + max(hold, _SHORTEST_HOLD)
        first = start - 1 if stop == start and tick <= expiry else start
        for channel in range(values.shape[1]):
            count = total = 0.0
            for sample in range(first, stop):
                if not np.isnan(values[sample, channel]):
                    count += 1
                    total += values[sample, channel]
            grid[row, channel] = total / count
        start = stop
    return grid
