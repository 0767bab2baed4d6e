"""Sensor samples as JSON lines: `{"stream": "acceleration", "time": 12.34, "values": [0.1, 0.0, 0.98]}`."""

import json
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from anticipation.core import InputError, Seconds, Series, suggestion
from anticipation.data.limits import MAX_DIARY_SECONDS
from anticipation.streaming.clock import LiveClock
from anticipation.streaming.inlets import Inlet

logger = logging.getLogger(__name__)

_EPOCH_FROM: Seconds = 1e9
_JUMP: Seconds = 2.0
_LAST_JUMP: Seconds = 60.0


class Sample(NamedTuple):
    """One line, in the shape that its stream takes."""

    stream: str
    row: Series
    unit: str | None

    @property
    def time(self) -> Seconds:
        """In the recording's seconds."""
        return float(self.row.times[0])


class LineReader:
    """Turns lines into samples.

    Args:
        inlets: The streams that are expected.
        others: Streams whose lines are passed over without comment.
        clock: Stamps a line that has no time.
        units: The unit of each stream whose lines state none.

    Attributes:
        malformed: How many lines could not be used.
    """

    def __init__(
        self, inlets: Mapping[str, Inlet], others: Iterable[str], clock: LiveClock, units: Mapping[str, str]
    ) -> None:
        self._inlets, self._others, self._clock, self._units = inlets, set(others), clock, units
        self.malformed = 0

    def samples(self, lines: Iterable[bytes]) -> Iterator[Sample]:
        """Yield the samples, less any lone one from the future, which would make all that follow it late."""
        newest, longest_jump, doubted = None, 0.0, None
        for sample in self._parsed(lines):
            if doubted and sample.time > doubted.time - _JUMP:
                longest_jump, newest = max(longest_jump, doubted.time - (newest or 0)), doubted.time
                yield doubted
            elif doubted:
                self.malformed += 1
            doubted = None
            if (newest is not None or self._clock.running) and sample.time > max(
                newest or 0, self._clock.now()
            ) + _JUMP:
                doubted = sample
            else:
                newest = max(newest or 0, sample.time)
                yield sample
        if doubted and doubted.time - (newest or 0) <= max(_LAST_JUMP, 10 * longest_jump):
            yield doubted
        elif doubted:
            self.malformed += 1

    def _parsed(self, lines: Iterable[bytes]) -> Iterator[Sample]:
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line) if line.strip() else None
                if record is not None and record["stream"] not in self._others:
                    yield self._sample(record)
            except (InputError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
                if not self.malformed:
                    reason = error if isinstance(error, InputError) else f"It is not like {__doc__.split('`')[1]}."
                    logger.warning("Line %d of the input is skipped, as will be any like it. %s", number, reason)
                self.malformed += 1

    def _sample(self, record: Mapping[str, Any]) -> Sample:
        name, clock = record["stream"], self._clock
        if name not in self._inlets:
            raise InputError(f"No stream {name!r} is expected. {suggestion(str(name), self._inlets)}")
        time = clock.now() if record.get("time") is None else record["time"]
        time = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else float(time)
        if _EPOCH_FROM < time < 10 * _EPOCH_FROM:
            if not clock.running:
                clock.started_at = datetime.fromtimestamp(math.floor(time)).astimezone()
            time -= clock.started_at.timestamp()
        if not abs(time - clock.now()) < MAX_DIARY_SECONDS:
            raise InputError("Its time is neither seconds from the start, nor seconds since 1970, nor ISO 8601.")
        sample = Sample(
            name, *self._inlets[name].shape(time, record["values"], record.get("unit", self._units.get(name)))
        )
        if not clock.running:
            clock.set(time)
        return sample
