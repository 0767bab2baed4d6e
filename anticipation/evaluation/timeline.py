"""Pictures of predictions over time: a timeline, and the video with them drawn on it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from anticipation.core import Array, Recording, Series, Stream
from anticipation.evaluation.durations import time_unit
from anticipation.evaluation.report.figures import new_figure
from anticipation.files import published

_MOST_ROWS = 20
_MOST_COLUMNS = 2000
_BARS = 3
_DRAWN_HEIGHTS = (360, 1080)


def draw_timelines(path: Path, classes: Sequence[str], replays: Sequence[tuple[Recording, Series]]) -> None:
    """Write a PNG with a panel for each recording: probabilities in blue, and labelled activities as orange lines."""
    rows = min(len(classes), _MOST_ROWS)
    height = len(replays) * (0.9 + 0.22 * rows) + 0.2
    with new_figure({"font.size": 9}, figsize=(11, height), layout="constrained") as figure:
        for axes, (recording, answers) in zip(figure.subplots(len(replays), squeeze=False)[:, 0], replays, strict=True):
            shown = np.sort(np.argsort(-answers.values.sum(axis=0))[:rows])
            starts = np.arange(0, len(answers), -(-len(answers) // _MOST_COLUMNS))
            peaks = np.maximum.reduceat(answers.values[:, shown], starts)
            span = answers.times[-1] - answers.times[0]
            unit, seconds = time_unit(span)
            first, last = answers.times[0] / seconds, (answers.times[-1] + (span / len(answers) or 1)) / seconds
            image = axes.imshow(
                peaks.T,
                "Blues",
                aspect="auto",
                interpolation="nearest",
                vmin=0,
                vmax=1,
                extent=(first, last, rows - 0.5, -0.5),
            )
            places = {classes[number]: row for row, number in enumerate(shown)}
            if labelled := [interval for interval in recording.intervals if interval.activity in places]:
                spans = np.array([(interval.start, interval.end) for interval in labelled]).T / seconds
                axes.hlines([places[interval.activity] for interval in labelled], *spans, color="#e66100", linewidth=3)
            axes.set_yticks(range(rows), [name[:30] for name in places])
            axes.set(xlim=(first, last), xlabel=unit)
            axes.set_title(recording.id[:80] + ("   (orange: the labels)" if labelled else ""), loc="left")
            figure.colorbar(image, label="probability", pad=0.01)
        with published(path) as temporary:
            figure.savefig(temporary, format="png", dpi=110)


def draw_video(path: Path, source: Stream, classes: Sequence[str], answers: Series) -> None:
    """Write the video with the three likeliest activities on each frame, as they were known at its time."""
    import cv2

    from anticipation.data.video import describe_video, read_frames, write_video

    video = describe_video(source)
    height = int(np.clip(video.height, *_DRAWN_HEIGHTS))
    size, rate = (round(video.width * height / video.height), height), min(video.rate, 60)
    ticks = source.offset + np.arange(max(round(video.duration * rate), 1)) / rate

    def frames() -> Iterator[Array]:
        timed = (pair for chunk in read_frames(source, ticks) for pair in zip(chunk.times, chunk.values, strict=True))
        (_, frame), following = next(timed), next(timed, None)
        drawn, panel = 0, None
        for tick in ticks.round(6):
            while following and following[0] <= tick:
                (_, frame), following = following, next(timed, None)
            picture = cv2.resize(frame, size)
            if (known := answers.count_until(tick)) != drawn:
                drawn, panel = known, _panel(classes, answers.values[known - 1], height // 24)[:, : size[0]]
            if panel is not None:
                picture[: panel.shape[0], : panel.shape[1]] = panel
            yield picture

    write_video(path, frames(), rate)


def _panel(classes: Sequence[str], probabilities: Array, text_height: int) -> Array:
    from matplotlib.font_manager import findfont
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.truetype(findfont("DejaVu Sans"), text_height)
    likeliest = np.argsort(-probabilities)[:_BARS]
    width, line = 16 * text_height, round(1.5 * text_height)
    panel = Image.new("RGB", (width, line * len(likeliest)), "#1c2530")
    pen = ImageDraw.Draw(panel)
    for row, number in enumerate(likeliest):
        pen.rectangle((0, row * line + 1, round(width * float(probabilities[number])), (row + 1) * line - 2), "#175ca6")
        middle = (row + 0.5) * line
        pen.text((line // 4, middle), " ".join(classes[number].split())[:22], "white", font, anchor="lm")
        pen.text((width - line // 4, middle), f"{probabilities[number]:.0%}", "white", font, anchor="rm")
    return np.asarray(panel)
