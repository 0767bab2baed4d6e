"""Admitting one stream's samples to a running model: their shape, order and unit."""

from collections import Counter
from typing import Any

import numpy as np

from anticipation.core import Array, InputError, Seconds, Series, join, snap
from anticipation.data.limits import MAX_DIARY_SECONDS
from anticipation.features.levels import BLOCK, Level, lengths
from anticipation.features.sources import Source, kind_of

_LEAP: Seconds = 60.0
_FEWEST_TO_JUDGE = 5
# Milliseconds that are taken for seconds make a sensor a thousand times slower.
_SLOWEST = 300


class Inlet:
    """Checks what is pushed under one name.

    Attributes:
        newest: The time of the latest sample admitted.
        doubted: A sample that leapt far ahead, and waits for the next to bear it out.
    """

    def __init__(self, source: Source, level: Level | None, skipped: Counter[str]) -> None:
        self._source, self._name, self._level, self._skipped = source, source.stream, level, skipped
        self.kind = kind_of(source)
        self.newest: Seconds = -np.inf
        self.doubted: Series | None = None
        self._first: Series | None = None

    def shape(self, times: Any, values: Any, unit: str | None = None) -> tuple[Series, str | None]:
        """One sample or many, as a file's reader would give them, with their unit. A wrong shape is an error."""
        name, channels = self._name, getattr(self._source, "channels", ())
        try:
            stamps = np.asarray(times)
            if stamps.dtype.kind == "M":
                raise self._dated()
            stamps = snap(stamps / np.timedelta64(1, "s") if stamps.dtype.kind == "m" else stamps)
            named = (
                {str(key).casefold(): key for key in values}
                if hasattr(values, "columns") or isinstance(values, dict)
                else {}
            )
            if channels and set(channels) <= set(named):
                values = np.transpose([values[named[channel]] for channel in channels])
            # A copy, because cameras and drivers fill the same buffer again.
            rows = np.array(values, dtype={"video": None, "labels": object}.get(self.kind, np.float64))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The times and values of {name!r} must be numbers in a regular shape.") from error
        if stamps.ndim == 0:
            stamps, rows = stamps[None], rows[None]
        if self.kind != "video":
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
        if name == "heart_rate":
            # Monitors send 0 or -1 without contact. A pulse has one unit under many names, and a level to check.
            rows[rows <= 0], unit = np.nan, None
        elif name == "acceleration" and unit is not None:
            from anticipation.data.channels import acceleration_unit

            unit, factor = acceleration_unit(unit)
            rows *= factor
        return Series(stamps, rows), unit

    def convert(self, samples: Series, unit: str | None) -> Series:
        """Bring readings in a stated unit, as the readers give it, to the model's."""
        expected = getattr(self._source, "unit", None)
        if unit and expected and str(unit).casefold() != expected.casefold():
            raise InputError(f"The model was trained on {self._name!r} in {expected}, but this is in {unit}.")
        if unit == "g" and expected is None and self._level:
            return Series(samples.times, samples.values * self._level.gravity)
        return samples

    def admit(self, samples: Series, answered: Seconds, trust: bool = False) -> Series:
        """Count and drop the samples that are malformed, repeated or late. With `trust`, none is doubted."""
        if self.doubted:
            samples, self.doubted = join([self.doubted, samples]), None
        times, now = samples.times, max(answered, self.newest, 0)
        if self.newest == -np.inf and len(times) and times[0] > MAX_DIARY_SECONDS:
            raise self._dated()
        sound = np.abs(times - now) < MAX_DIARY_SECONDS
        if self.kind in ("sensor", "features"):
            sound &= np.isfinite(samples.values).any(axis=1)
        samples = self._without(samples, ~sound, "malformed")
        if not trust and self.kind != "labels" and len(samples) and samples.times.max() - now > _LEAP:
            samples = self._without_leaps(samples, now)
        times = samples.times
        before = np.maximum.accumulate(np.concatenate([[self.newest], times]))[:-1]
        # Two entries of a diary may start together.
        repeated = (times == before) & (self.kind != "labels")
        late = (times < before) | (times <= answered)
        samples = self._without(self._without(samples, repeated, "repeated"), late[~repeated], "late")
        if len(samples):
            self._judge(samples)
            self.newest = float(samples.times[-1])
        return samples

    def check_whole(self, samples: Series, unit: str | None) -> None:
        """Refuse a whole recording's samples at once, if they are of no use."""
        if not np.isfinite(samples.times).all() or (np.diff(samples.times) < 0).any():
            raise InputError(f"The times of {self._name!r} must be numbers in increasing order. Sort the samples.")
        present = (
            np.isfinite(samples.values).any(axis=1)
            if self.kind in ("sensor", "features")
            else np.ones(len(samples), bool)
        )
        if not len(first := np.flatnonzero(present)[:BLOCK]):
            raise InputError(f"{self._name!r} has no samples. To do without it, give without=[{self._name!r}].")
        Inlet(self._source, self._level, Counter()).admit(self.convert(samples[first], unit), -np.inf)

    def _dated(self) -> InputError:
        return InputError(f"The times of {self._name!r} are dates. Give seconds from the recording's start.")

    def _without(self, samples: Series, bad: Array, reason: str) -> Series:
        if count := int(np.count_nonzero(bad)):
            self._skipped[reason] += count
        return samples[~bad] if count else samples

    def _without_leaps(self, samples: Series, now: Seconds) -> Series:
        """One wild stamp would call for hours of predictions, and make every true sample after it late."""
        times = samples.times
        leaps = (
            times - np.maximum(np.concatenate([[now if self.newest > -np.inf else np.inf], times[:-1]]), now) > _LEAP
        )
        wild = leaps & np.append(times[1:] < times[:-1] - _LEAP / 2, False)
        if leaps[-1]:
            samples, wild, self.doubted = samples[:-1], wild[:-1], samples[-1:]
        return self._without(samples, wild, "malformed")

    def _judge(self, samples: Series) -> None:
        """Compare a sensor's first readings with those in training."""
        level, name = self._level, self._name
        if level is None or len(self._first or ()) >= BLOCK:
            return
        first = join([self._first or samples[:0], samples[:BLOCK]])[:BLOCK]
        if (
            len(first) >= _FEWEST_TO_JUDGE
            and (spacing := np.median(np.diff(first.times))) > _SLOWEST * level.spacing > 0
        ):
            raise InputError(
                f"The samples of {name!r} are {spacing:.3g} s apart, but in training about {level.spacing:.3g} s. "
                "Check that the times are seconds."
            )
        sizes = lengths(first.values)
        if len(sizes) >= _FEWEST_TO_JUDGE or len(first) == BLOCK:
            size = float(np.median(sizes)) if len(sizes) else 0.0
            if not level.admits(size):
                remedy = "State its unit (g, m/s^2 or mg), and keep gravity in it." if name == "acceleration" else ""
                raise InputError(
                    f"The readings of {name!r} are about {size:.3g} in size, but the model was trained on about "
                    f"{level.usual:.3g}: the unit or the sensor differs. {remedy}".strip()
                )
        self._first = first
