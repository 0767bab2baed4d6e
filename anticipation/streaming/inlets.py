"""Admitting one stream's samples to a running model: their shape, order and unit."""

from collections import Counter
from typing import Any

import numpy as np

from anticipation.core import Array, InputError, Seconds, Series, Times, snap
from anticipation.features.given import Diary, ReadyMade
from anticipation.features.levels import BLOCK, Level, lengths
from anticipation.features.sensors import SensorFeatures
from anticipation.features.sources import Source

FURTHEST: Seconds = 20 * 366 * 86_400
"""No sample lies further than this from the one before it."""

_LONGEST_SILENCE: Seconds = 7 * 86_400
_FEWEST_TO_JUDGE = 5


def kind_of(source: Source) -> str:
    """What a source reads: `sensor`, `features`, `labels` or `video`."""
    kinds = {SensorFeatures: "sensor", ReadyMade: "features", Diary: "labels"}
    return kinds.get(type(source), "video")


class Inlet:
    """Checks what is pushed under one name.

    Attributes:
        newest: The time of the latest sample admitted.
    """

    def __init__(self, source: Source, level: Level | None, skipped: Counter[str]) -> None:
        self._source, self._level, self._skipped = source, level, skipped
        self.kind = kind_of(source)
        self.newest: Seconds = -np.inf
        self._first_lengths = np.empty(0)

    def shape(self, times: Any, values: Any, unit: str | None = None) -> tuple[Series, str | None]:
        """One sample or many, as a file's reader would give them, with their unit. A wrong shape is an error."""
        name = self._source.stream
        try:
            stamps = snap(times)
            # A copy, because cameras and drivers fill the same buffer again.
            rows = np.array(values, dtype={"video": None, "labels": object}.get(self.kind, np.float64))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The times and values of {name!r} must be numbers in a regular shape.") from error
        if stamps.ndim == 0:
            stamps, rows = stamps[None], rows[None]
        if self.kind != "video":
            channels = getattr(self._source, "channels", ())
            width = len(channels) or self._source.width
            rows = rows[:, None] if rows.ndim == 1 and width == 1 else rows.reshape(0, width) if not rows.size else rows
            if rows.shape[1:] != (width,):
                names = f" ({', '.join(channels)})" if channels else ""
                raise InputError(
                    f"The model takes {width} values{names} per sample of {name!r}, not shape {rows.shape}."
                )
        elif len(rows) and (rows.dtype != np.uint8 or rows.ndim != 4 or rows.shape[3] != 3 or not rows.size):
            raise InputError(
                f"Frames of {name!r} must be uint8 RGB, (height, width, 3), not {rows.dtype} {rows.shape}."
            )
        if stamps.shape != (len(rows),):
            raise InputError(f"{name!r} has {len(rows)} samples but {stamps.size} times. Give one time for each.")
        if unit is not None and name == "acceleration":
            from anticipation.data.channels import acceleration_unit

            unit, factor = acceleration_unit(unit)
            rows *= factor
        return Series(stamps, rows), unit

    def admit(self, samples: Series, answered: Seconds) -> Series:
        """Count and drop the samples that are malformed, repeated or late."""
        times = samples.times
        now = max(answered, self.newest, 0)
        if self.newest == -np.inf:
            self.require_seconds(times)
        sound = np.abs(times - now) < FURTHEST
        if self.kind != "labels" and self.newest > -np.inf:
            # One wild stamp would otherwise call for millions of predictions, and make every true sample late.
            sound &= times - np.fmax(np.concatenate([[now], times[:-1]]), now) < _LONGEST_SILENCE
        if self.kind in ("sensor", "features"):
            sound &= np.isfinite(samples.values).any(axis=1)
        before = np.maximum.accumulate(np.concatenate([[self.newest], np.where(sound, times, -np.inf)]))
        # Two entries of a diary may start together.
        repeated = sound & (times == before[:-1]) & (self.kind != "labels")
        late = sound & ~repeated & ((times < before[:-1]) | (times <= answered))
        kept = sound & ~repeated & ~late
        if not kept.all():
            counts = {"malformed": (~sound).sum(), "repeated": repeated.sum(), "late": late.sum()}
            self._skipped.update({reason: int(count) for reason, count in counts.items() if count})
            samples = samples[kept]
        if self._level and len(self._first_lengths) < BLOCK:
            self._judge_unit(self._level, samples.values)
        self.newest = float(samples.times[-1]) if len(samples) else self.newest
        return samples

    def require_seconds(self, times: Times) -> None:
        """Refuse a stream that is stamped with dates, all of whose samples would be dropped."""
        if len(times) and times[0] > FURTHEST:
            name = self._source.stream
            raise InputError(
                f"{name!r} begins at {times[0]:.0f} s. Give seconds from the recording's start, not a date."
            )

    def convert(self, samples: Series, unit: str | None) -> Series:
        """Bring readings in a stated unit, as the readers give it, to the model's."""
        expected = getattr(self._source, "unit", None)
        if unit and expected and unit != expected:
            raise InputError(f"The model was trained on {self._source.stream!r} in {expected}, but this is in {unit}.")
        if unit == "g" and expected is None and self._level:
            return Series(samples.times, samples.values * self._level.gravity)
        return samples

    def _judge_unit(self, level: Level, values: Array) -> None:
        first = np.concatenate([self._first_lengths, lengths(values)])[:BLOCK]
        if len(first) >= _FEWEST_TO_JUDGE and not level.admits(size := float(np.median(first))):
            name = self._source.stream
            remedy = "State its unit (g, m/s^2 or mg), and keep gravity in it." if name == "acceleration" else ""
            raise InputError(
                f"The readings of {name!r} are about {size:.3g} in size, but the model was trained on about "
                f"{level.usual:.3g}: the unit or the sensor differs. {remedy}".strip()
            )
        self._first_lengths = first
