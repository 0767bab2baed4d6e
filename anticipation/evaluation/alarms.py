"""Judging a replay as a live system is judged: by its alarms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from anticipation.core import Array, InputError, Interval, Seconds, Times, snap


@dataclass
class Alarms:
    """Collects alarms over any number of recordings, a stretch of predictions at a time.

    An alarm says that an activity will start within `horizon` seconds. It is raised when that activity is the likeliest
    and reaches `threshold`, unless an alarm for it is still running, so an answer that never changes keeps paying for
    false alarms.
    """

    classes: Sequence[str]
    threshold: float
    horizon: Seconds
    _raised: dict[int, list[Seconds]] = field(default_factory=dict)
    _watched: list[Seconds] = field(default_factory=list)
    _earliness: list[Seconds] = field(default_factory=list)
    _onsets: int = 0
    _false: int = 0
    _seconds: Seconds = 0.0

    def __post_init__(self) -> None:
        if not (0 <= self.threshold <= 1 and self.horizon > 0):
            raise InputError("threshold is a probability, from 0 to 1, and horizon a number of seconds above 0.")

    def watch(self, times: Times, probabilities: Array) -> None:
        """Take the current recording's next predictions."""
        self._watched = [*self._watched[:1], float(times[0]), float(times[-1])]
        sure = probabilities.max(axis=1) >= self.threshold
        for time, likeliest in zip(times[sure].tolist(), probabilities[sure].argmax(axis=1).tolist(), strict=True):
            raised = self._raised.setdefault(likeliest, [])
            if not raised or round(time - raised[-1], 6) >= self.horizon:
                raised.append(time)

    def close(self, onsets: Sequence[Interval] | None) -> None:
        """End the current recording, and judge it against these onsets; None if it has no labels."""
        raised, watched = self._raised, self._watched
        self._raised, self._watched = {}, []
        if onsets is None or not watched:
            return
        # An onset at or before the first prediction could not have been announced.
        onsets = [onset for onset in onsets if watched[0] < onset.start <= watched[-1] + self.horizon]
        self._onsets += len(onsets)
        self._seconds += watched[-1] - watched[0]
        for number, times in raised.items():
            starts = np.array([onset.start for onset in onsets if onset.activity == self.classes[number]])
            first = np.searchsorted(starts, times, side="right")
            last = np.searchsorted(starts, snap(np.add(times, self.horizon)), side="right")
            self._false += int((first == last).sum())
            for time, a, b in zip(times, first, last, strict=True):
                self._earliness += (starts[a:b] - time).tolist()

    def scores(self) -> dict[str, Any] | None:
        """The figures over all labelled recordings, if there were any."""
        if not self._seconds:
            return None
        return {
            "threshold": self.threshold,
            "horizon": self.horizon,
            "hours": self._seconds / 3600,
            "onsets": self._onsets,
            "announced": len(self._earliness) / self._onsets if self._onsets else None,
            "false_alarms_per_hour": self._false * 3600 / self._seconds,
            "median_seconds_early": float(np.median(self._earliness)) if self._earliness else None,
        }
