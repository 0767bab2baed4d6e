"""Choosing how each stream of a data set becomes a track."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from anticipation.core import InputError, Recording, Seconds, Stream, suggestion
from anticipation.data.listing import first_lines
from anticipation.features.extractor import Extractor
from anticipation.features.given import Diary, Given, ReadyMade
from anticipation.features.levels import Level, block_lengths, level_of

Source: TypeAlias = Extractor | Given
"""What makes a track. The track's name is the key under which its source is kept; `stream` is what it reads."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_PROBLEMS_SHOWN = 12


def kind_of(source: Source) -> str:
    """What a source reads: `sensor`, `features`, `labels` or `video`."""
    from anticipation.features.sensors import SensorFeatures

    return {SensorFeatures: "sensor", ReadyMade: "features", Diary: "labels"}.get(type(source), "video")


def each_checked(items: Iterable[_Item], look: Callable[[_Item], _Result]) -> list[_Result]:
    """Look at every item, and report all that are bad in one error."""
    results, problems = [], []
    for item in items:
        try:
            results.append(look(item))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(first_lines(list(dict.fromkeys(problems)), _PROBLEMS_SHOWN)))
    return results


def choose_streams(recordings: Sequence[Recording], modalities: Sequence[str] | None) -> list[str]:
    """The streams asked for, or all, in the data set's own order so that the order of asking changes nothing."""
    names = list(dict.fromkeys(name for recording in recordings for name in recording.streams))
    if modalities is None:
        return names
    asked = [name.casefold() for name in modalities]
    for name in asked:
        if name not in map(str.casefold, names):
            remedy = f"It has: {', '.join(names)}." if names else "It has only labels."
            raise InputError(f"The data set has no stream {name!r}. {remedy} {suggestion(name, names, list_all=False)}")
    return [name for name in names if name.casefold() in asked]


def usual_source(name: str, recordings: Sequence[Recording], for_video: Callable[[str], Extractor]) -> Source:
    """Frame embeddings for a video, statistics for a sensor, and ready-made features as they are."""
    streams = [recording.streams[name] for recording in recordings if name in recording.streams]
    first = streams[0]
    if other := next((stream for stream in streams if stream.kind != first.kind), None):
        raise InputError(
            f"The stream {name!r} mixes {first.path.name} with {other.path.name}. Give each kind a column."
        )
    if first.kind == "video":
        return for_video(name)
    if first.kind == "features":
        from anticipation.data.readymade import feature_width

        return ReadyMade(name, feature_width(first))
    from anticipation.data.sensors import describe_sensor
    from anticipation.features.sensors import SensorFeatures

    infos = each_checked(streams, lambda stream: describe_sensor(name, stream))
    units = {info.unit: stream.path for stream, info in zip(streams, infos, strict=True) if info.unit}
    if len(units) > 1:
        listed = ", ".join(f"{path} is in {unit}" for unit, path in units.items())
        raise InputError(f"The stream {name!r} mixes units: {listed}. Give each kind a column of its own.")
    channels = [channel for channel in infos[0].channels if all(channel in info.channels for info in infos)]
    if odd := next(
        (stream for stream, info in zip(streams, infos, strict=True) if len(info.channels) != len(channels)), None
    ):
        raise InputError(
            f"The files of {name!r} differ in their channels: not all have those of {odd.path}. "
            f"Name the ones to use in the manifest's column {name}_columns."
        )
    return SensorFeatures(name, tuple(channels), next(iter(units), None))


@dataclass(frozen=True)
class Outline:
    """When a stream begins and ends, and how large its readings are if it is a sensor."""

    first: Seconds
    last: Seconds
    level: Level | None = None


def outline(name: str, stream: Stream) -> Outline:
    """Look a stream over. A sensor file is read to its end, which also proves that it can be."""
    if stream.kind == "video":
        from anticipation.data.video import describe_video

        return Outline(stream.offset, round(stream.offset + describe_video(stream).duration, 6))
    from anticipation.data.readymade import read_features
    from anticipation.data.sensors import read_sensor

    ends, medians, count = [], [], 0
    for chunk in filter(len, read_sensor(name, stream) if stream.kind == "sensor" else [read_features(stream)]):
        ends += chunk.times[[0, -1]].tolist()
        count += len(chunk)
        if stream.kind == "sensor":
            medians.append(block_lengths(chunk.values))
    if not ends:
        raise InputError(f"{stream.path} holds no samples. Empty its cell in the manifest if the stream is missing.")
    return Outline(ends[0], ends[-1], level_of(medians, (ends[-1] - ends[0]) / count))
