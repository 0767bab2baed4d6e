"""What the forecaster remembers of past activities, whether it recognized them or read them in a diary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from anticipation.core import Array, Seconds, Times

NO_START = -1

# All in units of the pace, the usual time from one activity's start to the next.
_SHARE_SCALES = (1 / 8, 1 / 2, 2.0, 8.0)
_SETTLING, _RECENT, _LONGEST = 1 / 10, 3.0, 64.0

# The rows of the memory, each with a column for every group of activities and a last one for Unknown.
_SHARES = len(_SHARE_SCALES)
_SPENT, _PEAK, _LATELY, _LAST, _BEFORE, _RUNNING = range(_SHARES, _SHARES + 6)
_NOW, _COUNT, _ORDER, _SINCE, _LATEST = range(_RUNNING + 1, _RUNNING + 6)
_HELD = _LATEST + 3
_TIMERS = 3


@njit(cache=True, nogil=True)
def _age(memory: Array, timers: Array, paces: float) -> None:
    """Let time pass under the evidence that is held."""
    held, fading = memory[_HELD], np.exp(-paces / _LONGEST)
    for row in range(_SHARES):
        gain = 1 - np.exp(-paces / _SHARE_SCALES[row])
        for group in range(len(held)):
            memory[row, group] += gain * (held[group] - memory[row, group])
    lately, settled, lost = np.exp(-paces / _RECENT), 1 - np.exp(-paces / _SETTLING), 0.0
    for group in range(len(held)):
        share = memory[0, group]
        memory[_SPENT, group] = fading * memory[_SPENT, group] + (1 - fading) * _LONGEST * held[group]
        memory[_PEAK, group] = max(fading * memory[_PEAK, group], share)
        memory[_LATELY, group] = max(lately * memory[_LATELY, group], share)
        memory[_RUNNING, group] = min(memory[_RUNNING, group] + paces, _LONGEST) * min(1.0, 2 * share)
        memory[_COUNT, group] *= fading
        memory[_SINCE, group] = min(memory[_SINCE, group] + paces, 2 * _LONGEST)
    # Unknown displaces nothing from `_LAST`; whatever an activity displaces moves on to `_BEFORE`.
    for group in range(len(held) - 1):
        lost += settled * max((1 - held[-1]) * memory[_LAST, group] - held[group], 0.0)
    for group in range(len(held) - 1):
        change = settled * (held[group] - (1 - held[-1]) * memory[_LAST, group])
        memory[_LAST, group] += change
        memory[_BEFORE, group] = (1 - lost) * memory[_BEFORE, group] + max(-change, 0.0)
    timers[0] = min(timers[0] + paces, 2 * _LONGEST)


@njit(cache=True, nogil=True)
def _start(memory: Array, timers: Array, group: int) -> None:
    """Note that a segment begins. The timers are its own age, the length of the one before, and since its last turn."""
    timers[0], timers[1], timers[2] = 0.0, timers[0], memory[_SINCE, group]
    memory[_SINCE, group] = 0
    if group < memory.shape[1] - 1:
        memory[_LATEST + 2], memory[_LATEST + 1] = memory[_LATEST + 1], memory[_LATEST]
        memory[_LATEST] = 0
        memory[_LATEST, group] = 1
        memory[_ORDER] *= 0.7
        memory[_ORDER, group] += 1
        memory[_COUNT, group] += 1


@njit(cache=True, nogil=True)
def _write(memory: Array, timers: Array, out: Array) -> None:
    """Bring everything to about the range from 0 to 1."""
    groups, longest = memory.shape[1], np.log1p(16 * _LONGEST)
    for row in range(_HELD):
        for group in range(groups):
            value = memory[row, group]
            if row < _SHARES or row in (_NOW, _ORDER):
                value = np.sqrt(max(value, 0.0))
            elif row in (_SPENT, _RUNNING):
                value = np.log1p(8 * value) / 3
            elif row == _COUNT:
                value = np.log1p(value) * 2 / 3
            elif row == _SINCE:
                value = 1 - np.log1p(8 * value) / longest
            out[row * groups + group] = value if value > 1e-6 else 0.0
    for timer in range(_TIMERS):
        out[_HELD * groups + timer] = np.log1p(16 * timers[timer]) / 4


@njit(cache=True, nogil=True)
def _recall(
    stamps: Times,
    now: Array,
    settled: Array,
    starts: Array,
    times: Times,
    pace: Seconds,
    newest: Seconds,
    memory: Array,
    timers: Array,
) -> tuple[Array, Seconds]:
    features = np.empty((len(times), _HELD * memory.shape[1] + _TIMERS), np.float32)
    taken = 0
    for moment in range(len(times) + 1):
        while taken < len(stamps) and (moment == len(times) or stamps[taken] <= times[moment]):
            if newest > -np.inf:
                _age(memory, timers, (stamps[taken] - newest) / pace)
            newest, memory[_NOW], memory[_HELD] = stamps[taken], now[taken], settled[taken]
            if starts[taken] != NO_START:
                _start(memory, timers, starts[taken])
            taken += 1
        if moment < len(times):
            # On a copy, so that being asked changes no later answer.
            aged, running = memory.copy(), timers.copy()
            if newest > -np.inf:
                _age(aged, running, (times[moment] - newest) / pace)
            _write(aged, running, features[moment])
    return features, newest


@dataclass(frozen=True, slots=True)
class Evidence:
    """Beliefs about the activity, each of which stands until the next.

    Attributes:
        now: Probabilities of the groups, shape (n, groups).
        settled: The same for a moment earlier, which are surer, and are what is remembered.
        starts: The group of which a new segment begins, or `NO_START`.
    """

    times: Times
    now: Array
    settled: Array
    starts: Array


@dataclass(frozen=True, slots=True)
class Recollection:
    """The memory as it stood at the newest evidence."""

    newest: Seconds
    memory: Array
    timers: Array


@dataclass(frozen=True)
class History:
    """Features of what has been done: lately, for how long, how often, in which order, and how long ago.

    Attributes:
        activities: Those that were seen in training.
        groups: The group of each. It is its own unless there are very many; the group after the last is Unknown.
        pace: The usual time from one activity's start to the next, which sets every time scale.
    """

    activities: tuple[str, ...]
    groups: Array
    pace: Seconds

    def __post_init__(self) -> None:
        # Compiled code checks no index, and these values may come from a file.
        if not (self.pace > 0 and self.groups.min() >= 0):
            raise ValueError("the history of activities has no sound pace or groups")

    @cached_property
    def unknown(self) -> int:
        """The number of Unknown's group."""
        return int(self.groups.max()) + 1

    @property
    def width(self) -> int:
        """How many features it gives."""
        return _HELD * (self.unknown + 1) + _TIMERS

    def recall(self, evidence: Evidence, times: Times, past: Recollection | None) -> tuple[Array, Recollection]:
        """The features at each time, given the evidence since the last call, and what the next call needs."""
        if past is None:
            past = Recollection(-np.inf, np.zeros((_HELD + 1, self.unknown + 1)), np.zeros(_TIMERS))
            past.memory[_SINCE] = 2 * _LONGEST
        kept = past.memory.copy(), past.timers.copy()
        features, newest = _recall(
            evidence.times, evidence.now, evidence.settled, evidence.starts, times, self.pace, past.newest, *kept
        )
        return features, Recollection(newest, *kept)
