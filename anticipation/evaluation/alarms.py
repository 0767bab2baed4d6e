"""Judging a replay as a live system is judged: by its alarms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from anticipation.core import Array, InputError, Interval, Seconds, Times
from anticipation.predictors.alerts import NOTHING_SOON, alerts_of, announced, raise_alarms


@dataclass
class Alarms:
    """Collects alarms over any number of recordings, a stretch of predictions at a time.

    An alarm says that an activity will start within `horizon` seconds. It is raised when that activity is the likeliest
    and reaches `threshold`, or is a forecaster's alert, unless an alarm for it is still running. So an answer that
    never changes keeps paying for false alarms.
    """

    classes: Sequence[str]
    threshold: float
    horizon: Seconds
    _raised: list[tuple[Times, Array]] = field(default_factory=list)
    _watched: list[Seconds] = field(default_factory=list)
    _earliness: list[Seconds] = field(default_factory=list)
    _onsets: int = 0
    _false: int = 0
    _seconds: Seconds = 0.0

    def __post_init__(self) -> None:
        if not (0 <= self.threshold <= 1 and self.horizon > 0):
            raise InputError("threshold is a probability, from 0 to 1, and horizon a number of seconds above 0.")
        self._numbers = {name: number for number, name in enumerate(self.classes)}
        self._latest = np.full(len(self.classes), -np.inf)

    def watch(self, times: Times, probabilities: Array, alerts: Array | None = None) -> None:
        """Take the current recording's next predictions, with the activities announced if the model names them."""
        self._watched = [*self._watched[:1], float(times[0]), float(times[-1])]
        numbers = alerts_of(probabilities, self.threshold) if alerts is None else self._numbered(alerts)
        raised = raise_alarms(times, numbers, self.horizon, self._latest)
        self._raised.append((times[raised], numbers[raised]))

    def close(self, onsets: Sequence[Interval] | None) -> None:
        """End the current recording, and judge it against these onsets; None if it has no labels."""
        raised, watched = self._raised, self._watched
        self._raised, self._watched, self._latest[:] = [], [], -np.inf
        if onsets is None or not watched:
            return
        # An onset at or before the first prediction could not have been announced.
        onsets = sorted(onset for onset in onsets if watched[0] < onset.start <= watched[-1] + self.horizon)
        times, numbers = map(np.concatenate, zip(*raised, strict=True))
        starts, labels = np.array([onset.start for onset in onsets]), self._numbered(each.activity for each in onsets)
        alarms, met = announced(times, numbers, starts, labels, self.horizon)
        self._onsets += len(onsets)
        self._seconds += watched[-1] - watched[0]
        self._false += len(times) - len(set(alarms))
        self._earliness += (starts[met] - times[alarms]).tolist()

    def _numbered(self, names: Iterable[str]) -> Array:
        return np.array([self._numbers.get(name, NOTHING_SOON) for name in names], np.int64)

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
