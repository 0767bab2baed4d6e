"""What one stream of one recording holds, from one pass in bounded memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from anticipation.core import Array, InputError, Interval, Seconds, Series, Stream
from anticipation.data.ordering import RowCounts
from anticipation.data.readymade import read_features
from anticipation.data.sensors import describe_sensor, read_sensor
from anticipation.features.levels import Level, block_lengths, level_of

# Features hold a sample for about this long, so a shorter pause loses nothing.
_GAP_PERIODS = 3
_SHORTEST_GAP: Seconds = 0.1
_FEWEST_STEPS = 8


@dataclass(slots=True)
class Gaps:
    """The pauses in a stream. A row whose cells are all missing is part of one.

    Attributes:
        threshold: The longest step from one sample to the next that is no gap.
        longest: Its length, and the time at which it opens.
        swallowed: The labels that lie wholly within one.
    """

    threshold: Seconds = _SHORTEST_GAP
    count: int = 0
    seconds: Seconds = 0.0
    longest: tuple[Seconds, Seconds] = (0.0, 0.0)
    swallowed: list[Interval] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Profile:
    """One stream, as it is read. A video has only its span, its rate and its size.

    Attributes:
        rate: Samples per second outside the gaps; 0 for a single sample.
        size: A video's width and height, or the number of channels or features.
        extremes: Shape (2, channels), each channel's least and greatest value.
    """

    first: Seconds
    last: Seconds
    rate: float
    size: tuple[int, ...]
    channels: tuple[str, ...] = ()
    unit: str | None = None
    gaps: Gaps | None = None
    rows: RowCounts = field(default_factory=RowCounts)
    level: Level | None = None
    extremes: Array = field(default_factory=lambda: np.empty((2, 0)))

    @property
    def span(self) -> Seconds:
        """From the first sample to the last."""
        return self.last - self.first


def profile(name: str, stream: Stream, labels: Sequence[Interval]) -> Profile:
    """Read a table to its end, or look at both ends of a video.

    Raises:
        InputError: If it cannot be read.
    """
    if stream.kind == "video":
        from anticipation.data.video import describe_video

        video = describe_video(stream)
        return Profile(stream.offset, stream.offset + video.duration, video.rate, (video.width, video.height))
    if stream.kind == "features":
        return _measure(stream, [read_features(stream)], labels)
    info, rows = describe_sensor(name, stream), RowCounts()
    found = _measure(stream, read_sensor(name, stream, counts=rows), labels)
    return replace(found, channels=info.channels, unit=info.unit, rows=rows)


def with_values(chunk: Series) -> Series:
    """The rows that hold at least one value."""
    missing = np.isnan(chunk.values)
    return chunk[np.flatnonzero(~missing.all(axis=1))] if missing.any() else chunk


def _measure(stream: Stream, chunks: Iterable[Series], labels: Sequence[Interval]) -> Profile:
    bounds = np.array([(label.start, label.end) for label in labels]).reshape(-1, 2)
    gaps, samples, period = Gaps(), 0, 0.0
    ends: list[Seconds] = []
    extremes, medians = [], []
    for chunk in filter(len, map(with_values, chunks)):
        times = np.concatenate([ends[-1:], chunk.times])
        ends, samples = [*(ends[:1] or times[:1].tolist()), float(times[-1])], samples + len(chunk)
        steps = np.diff(times)
        if len(steps) >= (_FEWEST_STEPS if period else 1):
            period = float(np.median(steps))
            gaps.threshold = round(max(_GAP_PERIODS * period, _SHORTEST_GAP), 6) + 1e-6
        if (wide := np.flatnonzero(steps > gaps.threshold)).size:
            gaps.count += len(wide)
            gaps.seconds += float(np.sum(steps[wide] - period))
            gaps.longest = max(gaps.longest, (float(steps.max()), float(times[steps.argmax()])))
            before = np.searchsorted(times[wide], bounds[:, 0]) - 1
            inside = (before >= 0) & (bounds[:, 1] <= times[wide + 1][before])
            gaps.swallowed += [labels[row] for row in np.flatnonzero(inside).tolist()]
        if stream.kind == "sensor":
            # Column by column, which is many times faster than across narrow rows.
            extremes += [[reduce(column) for column in chunk.values.T] for reduce in (np.fmin.reduce, np.fmax.reduce)]
            medians.append(block_lengths(chunk.values))
        width = chunk.values.shape[1]
    if not ends:
        raise InputError(f"{stream.path} holds only missing values. Empty its cell in the manifest.")
    covered = ends[1] - ends[0] - gaps.seconds
    found = Profile(ends[0], ends[1], (samples - 1) / covered if covered > 0 else 0.0, (width,), gaps=gaps)
    if not extremes:
        return found
    return replace(
        found,
        level=level_of(medians, (ends[1] - ends[0]) / samples),
        extremes=np.array([np.fmin.reduce(extremes), np.fmax.reduce(extremes)]),
    )
