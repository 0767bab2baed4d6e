"""When to say that an activity is about to start."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from anticipation.core import MICROSECOND, Array, InputError, Seconds, Times, snap

NOTHING_SOON = -1


@njit(cache=True, nogil=True)
def raise_alarms(times: Times, alerts: Array, horizon: Seconds, latest: Times) -> Array:
    """Which alerts are new alarms: an alarm runs for `horizon`, and meanwhile its activity raises no other.

    Args:
        alerts: A class for each time, or `NOTHING_SOON`.
        latest: When each class last raised one. It is brought up to date.
    """
    raised = np.zeros(len(times), np.bool_)
    for moment, alert in enumerate(alerts):
        if alert != NOTHING_SOON and times[moment] - latest[alert] > horizon - MICROSECOND / 2:
            raised[moment], latest[alert] = True, times[moment]
    return raised


def announced(times: Times, alerts: Array, starts: Times, labels: Array, horizon: Seconds) -> tuple[Array, Array]:
    """Pair alerts with the onsets of their class that follow within `horizon`.

    Args:
        starts: Increasing onsets, whose classes are `labels`.

    Returns:
        For each pair, the position of its alert and that of its onset.
    """
    keys = np.sort(labels * (len(starts) + 1) + np.arange(len(starts)))
    first, last = (
        np.searchsorted(keys, alerts * (len(starts) + 1) + np.searchsorted(starts, edge, side="right"))
        for edge in (times, snap(times + horizon))
    )
    owners = np.repeat(np.arange(len(times)), last - first)
    places = np.arange(len(owners)) + (last - np.cumsum(last - first))[owners]
    return owners, keys[places] % (len(starts) + 1)


def review_rate(horizon: Seconds) -> float:
    """How many times a second the alert is reconsidered. It is fixed, as asking more often would raise more alarms."""
    return min(max(2.0, 1 / horizon), 10 / horizon)


@dataclass(frozen=True)
class Alerts:
    """An alert names an activity whose chance of starting within `horizon` reaches the threshold.

    Attributes:
        thresholds: Increasing.
        rates: The false alarms an hour that each gave on inner folds. They never rise, and the last is 0.
        false_alarms: How many an hour the user accepts.
    """

    horizon: Seconds
    thresholds: Array
    rates: Array
    false_alarms: float

    def __post_init__(self) -> None:
        if not self.false_alarms >= 0:
            raise InputError(f"false_alarms is {self.false_alarms}. Give how many an hour you accept, 0 or more.")

    @property
    def threshold(self) -> float:
        """The lowest that keeps to `false_alarms`."""
        return float(self.thresholds[np.argmax(self.rates <= self.false_alarms)])


def alerts_of(chances: Array, threshold: float) -> Array:
    """For each row of the classes' chances, the class to announce or `NOTHING_SOON`."""
    return np.where(chances.max(axis=1) >= threshold, chances.argmax(axis=1), NOTHING_SOON)
