"""A recording's labels, frames and signals on one time axis."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from anticipation.core import Array, Interval, Recording, Seconds, Series, Stream, join
from anticipation.data.ordering import RowCounts
from anticipation.data.readymade import read_features
from anticipation.data.sensors import read_sensor
from anticipation.evaluation.durations import duration, stretch, time_unit
from anticipation.evaluation.report.figures import GREY, PALETTE, new_figure
from anticipation.evaluation.report.page import Plot, Section
from anticipation.evaluation.wording import shortened
from anticipation.intake.profiles import Profile, with_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH_INCHES = 5.6
_LETTERS_ACROSS = 90
_COLUMNS = 600
_CHANNELS = 3
_STREAMS = 8
_LANES = 4
_NAMED_ACTIVITIES = 24
_FRAMES = 6
_FRAME_PIXELS = 200
_MOTION_STEPS = 15
_LONGEST_MOTION: Seconds = 120
_INKS = ("#1c2530", "#175ca6", "#c2410c")
_TINTS = (*PALETTE[1:-1], PALETTE[0], "#f0d000", "#7fcdbb", "#f4a582")


@dataclass(slots=True)
class _View:
    """A stretch of time, and what there is to draw in it, by stream."""

    start: Seconds
    end: Seconds
    lines: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    frames: dict[str, Series] = field(default_factory=dict)


def activity_colours(recordings: Sequence[Recording]) -> dict[str, str]:
    """One colour for an activity in all drawings. Only the rarer ones share theirs."""
    counts = Counter(label.activity for one in recordings for label in one.intervals)
    return dict(zip((name for name, _ in counts.most_common()), cycle(_TINTS)))


def timelines(
    recording: Recording,
    profiles: Mapping[str, Profile],
    colours: Mapping[str, str],
    at: Seconds | None,
    window: Seconds,
) -> list[Section]:
    """The whole recording and, if that is long, `window` seconds around `at` or around an activity's start.

    Raises:
        InputError: If a video is damaged between its ends.
    """
    profiles = dict(list(profiles.items())[:_STREAMS])
    spans = [(found.first, found.last) for found in profiles.values()]
    if not (bounds := spans + [(label.start, label.end) for label in recording.intervals]):
        return []
    start, end = float(np.min(bounds)), float(np.max(bounds))
    views = {"whole": _View(start, max(end, start + 1))}
    if at is None and spans and end - start > 1.5 * window:
        starts = [label.start for label in recording.intervals]
        seen = [time for time in starts if all(first < time < last for first, last in spans)] or [sum(spans[0]) / 2]
        at = seen[len(seen) // 2]
    if at is not None:
        views[f"{duration(window)} around second {at:,.0f}"] = _View(at - window / 2, at + window / 2)
    for name, found in profiles.items():
        stream = recording.streams[name]
        if stream.kind == "video":
            for view in views.values():
                _film(name, stream, found, view)
        else:
            _trace(name, stream, found, list(views.values()))
    return [
        Section(f"{shortened(recording.id, 60)}, {title}", [_draw(view, recording, profiles, colours)], wide=False)
        for title, view in views.items()
    ]


def _trace(name: str, stream: Stream, found: Profile, views: Sequence[_View]) -> None:
    """Keep each pixel column's least and greatest value, so that memory is bounded and no peak is lost."""
    sensor = stream.kind == "sensor"
    chunks = read_sensor(name, stream, found.channels[:_CHANNELS], RowCounts()) if sensor else [read_features(stream)]
    columns: list[list[Array]] = [[] for _ in views]
    for chunk in chunks:
        chunk = with_values(Series(chunk.times, chunk.values[:, :_CHANNELS]))
        for view, kept in zip(views, columns, strict=True):
            edges = np.unique(np.searchsorted(chunk.times, np.linspace(view.start, view.end + 1e-6, _COLUMNS + 1)))
            if len(edges) > 1:
                firsts, values = edges[:-1], chunk.values[: edges[-1]]
                low = np.column_stack([chunk.times[firsts], np.fmin.reduceat(values, firsts)])
                high = np.column_stack([chunk.times[edges[1:] - 1], np.fmax.reduceat(values, firsts)])
                kept.append(np.stack([low, high], axis=1))
    for view, kept in zip(views, columns, strict=True):
        pairs = np.concatenate(kept or [np.empty((0, 2, 1 + min(found.size[0], _CHANNELS)))])
        # A NaN lifts the pen: no line is drawn across a gap.
        gaps = np.flatnonzero(pairs[1:, 0, 0] - pairs[:-1, 1, 0] > (found.gaps.threshold if found.gaps else 0)) + 1
        points = np.insert(pairs, gaps, np.nan, axis=0).reshape(-1, pairs.shape[2])
        view.lines[name] = points[:, 0], points[:, 1:]


def _film(name: str, stream: Stream, found: Profile, view: _View) -> None:
    """A few frames and, in a short view, how much the picture changes, which a sensor's peaks should match."""
    from anticipation.data.video import read_frames

    steps = _MOTION_STEPS if view.end - view.start <= _LONGEST_MOTION else 1
    ticks = view.start + (np.arange(_FRAMES * steps) + 0.5) * (view.end - view.start) / (_FRAMES * steps)
    shown = ticks[steps // 2 :: steps]
    ticks, shown = (times[(times >= found.first) & (times < found.last)] for times in (ticks, shown))
    if not len(shown):
        shown = ticks = np.array([(max(found.first, view.start) + min(found.last, view.end)) / 2])
    stride = max(max(found.size) // _FRAME_PIXELS, 1)
    chunks = []
    if found.first < view.end and found.last > view.start:
        chunks = list(read_frames(stream, ticks, shrink=lambda frame: frame[::stride, ::stride].copy()))
    frames = join(chunks or [Series(np.empty(0), np.empty((0, 1, 1, 3), np.uint8))])
    latest = np.unique(np.searchsorted(frames.times, shown + 1e-6) - 1)
    view.frames[name] = frames[latest[latest >= 0]]
    if steps > 1 and len(frames) > 2:
        change = np.abs(np.diff(frames.values[:, ::2, ::2, 1].astype(np.int16), axis=0)).mean(axis=(1, 2))
        view.lines[name] = (frames.times[1:] + frames.times[:-1]) / 2, (change / np.diff(frames.times))[:, None]


def _draw(view: _View, recording: Recording, profiles: Mapping[str, Profile], colours: Mapping[str, str]) -> Plot:
    labels = [label for label in recording.intervals if label.end >= view.start and label.start <= view.end]
    lanes = _lanes(labels)
    unit, scale = time_unit(view.end - view.start)
    heights = {("labels", ""): 0.2 * (max(lanes, default=0) + 1)}
    for name, found in profiles.items():
        if name in view.frames:
            heights["frames", name] = min(found.size[1] / found.size[0], 1.8) * 0.9 * _WIDTH_INCHES / _FRAMES
        if name in view.lines:
            heights["lines", name] = 0.4 if name in view.frames else 0.9
    height, png = sum(heights.values()) + 0.26 * len(heights) + 0.42, BytesIO()
    with new_figure({"font.size": 8}, figsize=(_WIDTH_INCHES, height)) as figure:
        top = height
        for number, ((kind, name), inches) in enumerate(heights.items(), 1):
            top -= inches + 0.26
            axes = figure.add_axes((0.085, top / height, 0.875, inches / height))
            axes.set_xlim(view.start / scale, view.end / scale)
            axes.tick_params(length=2, color=GREY, labelbottom=number == len(heights))
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)
            axes.spines[:].set_color("#c4cad1")
            if kind == "labels":
                title = "labels" if labels else "no labels"
                _draw_labels(axes, view, labels, lanes, colours, scale)
            elif kind == "frames":
                title = name
                _draw_frames(axes, view, view.frames[name], scale)
            else:
                title = _draw_lines(axes, name, view, profiles[name], scale)
                _bars(axes, labels, colours, scale, (0, 1), alpha=0.2, transform=axes.get_xaxis_transform())
            axes.set_title(shortened(title, 60), loc="left", fontsize=8, pad=3, y=1)
        axes.set_xlabel(f"Time from the recording's start ({unit})")
        figure.savefig(png, format="png", dpi=190)
    named = [name for name, _ in Counter(label.activity for label in labels).most_common(_NAMED_ACTIVITIES)]
    description = f"Labels and streams of {recording.id}, {stretch(view.start, view.end)}"
    image = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return Plot(image, description, {name: colours[name] for name in named})


def _lanes(labels: Sequence[Interval]) -> list[int]:
    """A row for each label, so that those that overlap can all be seen."""
    ends, lanes = [-np.inf] * _LANES, []
    for label in labels:
        lanes.append(next((lane for lane, end in enumerate(ends) if end <= label.start), _LANES - 1))
        ends[lanes[-1]] = label.end
    return lanes


def _bars(
    axes: "Axes",
    labels: Sequence[Interval],
    colours: Mapping[str, str],
    scale: int,
    band: tuple[float, float],
    **style: object,
) -> None:
    # The edge keeps a label of no length visible.
    spans = [(label.start / scale, (label.end - label.start) / scale) for label in labels]
    tints = [colours[label.activity] for label in labels]
    axes.broken_barh(spans, band, facecolors=tints, edgecolors=tints, linewidth=0.5, zorder=0, **style)  # type: ignore[arg-type]


def _draw_labels(
    axes: "Axes", view: _View, labels: Sequence[Interval], lanes: Sequence[int], colours: Mapping[str, str], scale: int
) -> None:
    for lane in set(lanes):
        own = [label for label, place in zip(labels, lanes, strict=True) if place == lane]
        _bars(axes, own, colours, scale, (lane + 0.08, 0.84), alpha=0.6)
    for label, lane in zip(labels, lanes, strict=True):
        start, end = max(label.start, view.start), min(label.end, view.end)
        if (room := int(_LETTERS_ACROSS * (end - start) / (view.end - view.start))) >= min(len(label.activity), 9):
            text = shortened(label.activity, room)
            axes.text((start + end) / 2 / scale, lane + 0.54, text, ha="center", va="center", fontsize=7)
    axes.set(ylim=(max(lanes, default=0) + 1, 0), yticks=[])


def _draw_frames(axes: "Axes", view: _View, frames: Series, scale: int) -> None:
    half = 0.48 * (view.end - view.start) / _FRAMES / scale
    for time, frame in zip(frames.times / scale, frames.values, strict=True):
        axes.imshow(frame, extent=(time - half, time + half, 0.08, 1), aspect="auto")
    axes.vlines(frames.times / scale, 0, 0.08, color=_INKS[0], linewidth=1.2)
    axes.set(ylim=(0, 1), yticks=[])


def _draw_lines(axes: "Axes", name: str, view: _View, found: Profile, scale: int) -> str:
    """Draw a stream's first channels, and give the panel's title."""
    times, values = view.lines[name]
    channels = [shortened(channel, 12) for channel in found.channels]
    # Dots, because a sample between two gaps makes no line.
    dots = 1.2 if np.isnan(times).any() or len(times) < 3 else 0
    for column, ink in zip(values.T, _INKS, strict=False):
        axes.plot(times / scale, column, ".-", color=ink, linewidth=0.6, alpha=0.8, markersize=dots, markeredgewidth=0)
    axes.locator_params(axis="y", nbins=3)
    if name in view.frames:
        axes.set_yticks([])
        return f"{name}: change between frames"
    if len(channels) > 1:
        style = {"frameon": False, "borderpad": 0, "borderaxespad": 0.2, "handlelength": 1, "columnspacing": 1}
        axes.legend(channels[:_CHANNELS], loc="lower right", bbox_to_anchor=(1, 1), ncols=_CHANNELS, **style)
    rest = f", first {_CHANNELS} of {found.size[0]:,}" if found.size[0] > _CHANNELS else ""
    return name + (f" ({found.unit})" if found.unit else "") + rest
