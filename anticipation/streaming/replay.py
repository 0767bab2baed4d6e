"""Feeding a recording's files to a stream, a stretch at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from anticipation.core import InputError, Recording, Seconds, Series
from anticipation.data.limits import DAY
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.given import Clock, Diary, ReadyMade
from anticipation.features.sources import Source, kind_of
from anticipation.streaming.stream import Answers, Stream

_STRETCH: Seconds = 120
_DIARY_STRETCH: Seconds = DAY


class Feeder:
    """Hands chunks to `take`, never further than it is asked to.

    Attributes:
        end: The time of the last sample handed over, or the known end of the stream if that is later.
    """

    def __init__(self, chunks: Iterator[Series], take: Callable[[Series], None], end: Seconds = -np.inf) -> None:
        self._chunks, self._take, self.end = filter(len, chunks), take, end
        self._rest = next(self._chunks, None)

    @property
    def upcoming(self) -> Seconds:
        """The time of the next sample; infinite once there is none."""
        return np.inf if self._rest is None else float(self._rest.times[0])

    def advance(self, until: Seconds) -> None:
        """Hand over every sample up to this time."""
        while self._rest is not None and (count := self._rest.count_until(until)):
            self._take(self._rest[:count])
            self.end = max(self.end, float(self._rest.times[count - 1]))
            self._rest = self._rest[count:] or next(self._chunks, None)


def file_feeders(stream: Stream, sources: Mapping[str, Source], recording: Recording) -> list[Feeder]:
    """A feeder for each track that the recording's files can give."""
    feeders = []
    for track, source in sources.items():
        name = source.stream
        if isinstance(source, Diary):
            entries = source.series(recording)
            end = max((interval.end for interval in recording.intervals), default=-np.inf)
            feeders.append(Feeder(iter([entries] if entries else []), partial(stream.take, name), end))
        if isinstance(source, Diary | Clock) or name not in recording.streams:
            continue
        file, kind = recording.streams[name], kind_of(source)
        if file.kind != kind:
            wanted = {"video": "a video", "sensor": "a sensor table", "features": "ready-made features (.npz or .h5)"}
            raise InputError(f"{file.path} is {wanted[file.kind]}, but the model takes {name!r} as {wanted[kind]}.")
        if isinstance(source, ReadyMade):
            rows = source.series(recording)
            feeders.append(Feeder(iter([rows] if rows else []), partial(stream.take, name)))
        elif kind == "sensor":
            from anticipation.data.sensors import describe_sensor

            take = partial(stream.take, name, unit=describe_sensor(name, file).unit)
            feeders.append(Feeder(source.read(file, np.empty(0)), take))
        else:
            from anticipation.data.video import describe_video

            end = file.offset + describe_video(file).duration
            first, last = last_tick([max(file.offset, 0), end + _STRETCH], source.rate)
            ticks = tick_times(np.arange(first, last + 1), source.rate)
            feeders.append(Feeder(source.read(file, ticks), partial(stream.take, name, track=track), end))
    return feeders


def replay(stream: Stream, feeders: list[Feeder]) -> Iterator[Answers]:
    """Yield the predictions from the first sample to the end of the last stream."""
    stretch = _STRETCH if any(inlet.kind != "labels" for inlet in stream.inlets.values()) else _DIARY_STRETCH
    until = min((feeder.upcoming for feeder in feeders), default=np.inf)
    while until < np.inf:
        until += stretch
        for feeder in feeders:
            feeder.advance(until)
        end = np.inf if any(feeder.upcoming < np.inf for feeder in feeders) else max(feeder.end for feeder in feeders)
        yield stream.answers(min(until, end))
        if until >= end:
            return
