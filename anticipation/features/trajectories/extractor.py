"""Dense trajectories as an extractor: a bounded sample of a video's tracks, in constant memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

import cv2
import numpy as np

from anticipation.core import Array, InputError, Series, Stream, Times, join
from anticipation.data.video import describe_video, read_frames
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.trajectories.boxes import background_mask, read_boxes
from anticipation.features.trajectories.descriptors import WIDTHS, checked_names
from anticipation.features.trajectories.histograms import HISTOGRAMS
from anticipation.features.trajectories.pyramids import PATCH
from anticipation.features.trajectories.tracker import Frame, Tracker, check_size


@dataclass(slots=True)
class Progress:
    """How far a video has been followed.

    Attributes:
        period: The number of the period of `1 / rate` in which the last frame that was used fell.
    """

    tracker: Tracker | None = None
    period: float = -math.inf


@dataclass(frozen=True, slots=True)
class Trajectories:
    """One float16 row per kept track, stamped with the first tick at or after its last frame.

    Attributes:
        rate: The most frames used in a second. A slower video is tracked at its own rate, with no frame repeated.
        stabilize: Remove the camera's motion (improved dense trajectories).
        descriptors: Any of hog, hof, mbhx, mbhy, cohog and ecohog.
        tracks_per_second: The most tracks kept. They are chosen, repeatably, before they are described.
        max_side: Frames with a longer side are scaled down to it, in pixels.
    """

    stream: str = "video"
    rate: float = 30.0
    stabilize: bool = True
    descriptors: tuple[str, ...] = HISTOGRAMS
    tracks_per_second: int = 300
    max_side: int = 640

    def __post_init__(self) -> None:
        object.__setattr__(self, "descriptors", checked_names(self.descriptors))
        for name, least in ("rate", 1), ("tracks_per_second", 1), ("max_side", PATCH):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not least <= value < math.inf:
                raise InputError(f"The trajectories' {name} is {value!r}. Give a number, at least {least}.")

    @property
    def columns(self) -> dict[str, slice]:
        """Where a row holds `position` (mean x and y as fractions of the frame), `traj` and each descriptor."""
        widths = {"position": 2, "traj": 30} | {name: WIDTHS[name] for name in self.descriptors}
        ends = accumulate(widths.values())
        return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}

    @property
    def width(self) -> int:
        """The length of a row."""
        return max(column.stop for column in self.columns.values())

    def read(self, source: Stream, ticks: Times) -> Iterator[Series]:
        """Yield every frame up to the last tick, since each track depends on all those before it.

        Frames come grey and scaled down, (n, h, w). With a `boxes` option they are (n, h, w, 2), and the second
        channel is zero on people.
        """
        if not len(ticks):
            return
        video = describe_video(source)
        check_size(*self._working_size(video.height, video.width), str(source.path))
        box_file = source.options.get("boxes")
        people = iter(read_boxes(Path(box_file))) if box_file else None
        for chunk in read_frames(source, shrink=self._grey):
            due = chunk[: chunk.count_until(ticks[-1])]
            if people is not None:
                height, width = due.values.shape[1:]
                boxes = [frame * width / video.width for frame in islice(people, len(due))]
                if len(boxes) < len(due):
                    raise InputError(
                        f"{box_file} has fewer lines than {source.path} has frames. Give one line a frame."
                    )
                masks = np.array([background_mask(frame, height, width) for frame in boxes], np.uint8)
                due = Series(due.times, np.stack([due.values, masks.reshape(due.values.shape)], axis=3))
            yield due
            if len(due) < len(chunk):
                return

    def extract(
        self, chunk: Series, ticks: Times, state: tuple[Progress, Series] | None
    ) -> tuple[Series, tuple[Progress, Series]]:
        """Give the tracks that end at `ticks`. `chunk` holds RGB frames of any size, or what `read` yields."""
        progress, early = state or (Progress(), Series(np.empty(0), np.empty((0, self.width), np.float16), self.rate))
        parts = [early]
        for time, tracks in self.follow(chunk, ticks, progress):
            values = np.concatenate([tracks[name] for name in self.columns], axis=1, dtype=np.float16)
            parts.append(Series(np.full(len(values), self._tick_of(time)), values, self.rate))
        rows = join(parts)
        # The tick of the newest frame may be asked for only by the next call.
        newest = max([-math.inf, *chunk.times[-1:], *ticks[-1:]])
        return rows[np.isin(rows.times, ticks)], (progress, rows[rows.times > newest])

    def follow(self, chunk: Series, ticks: Times, progress: Progress) -> Iterator[tuple[float, dict[str, Array]]]:
        """For each frame that is used, yield its time and the tracks that end on it, with `points` as fractions."""
        stamps = self._tick_of(chunk.times)
        wanted = np.isin(stamps, ticks) | (stamps > chunk.times[-1:])
        # Periods begin a little before their ticks, so that jitter in a camera's timestamps loses no frame.
        periods = np.floor(chunk.times * self.rate + 0.25)
        before = np.concatenate([[progress.period], periods])[:-1]
        # A frame inherits the share of the periods that had none, up to a second's worth.
        quotas = wanted * (self._allowance(periods) - self._allowance(np.maximum(before, periods - self.rate)))
        used = np.flatnonzero(periods > before)
        if not len(used):
            return
        progress.period = periods[-1]
        height, width = shape = self._working_size(*chunk.values.shape[1:3])
        if progress.tracker is None or progress.tracker.shape != shape:
            progress.tracker = Tracker(*shape, self.stabilize, self.descriptors)
        frames = (self._frame(chunk.values[index], int(quotas[index])) for index in used)
        for index, tracks in zip(used, progress.tracker.feed(frames), strict=True):
            points = tracks["points"] / np.array([width, height], np.float32)
            yield chunk.times[index], tracks | {"points": points, "position": points.mean(axis=1).clip(0, 0.999)}

    def _tick_of(self, times: Times | float) -> Times:
        return tick_times(-last_tick(np.negative(times), self.rate), self.rate)

    def _allowance(self, periods: Array) -> Array:
        return np.floor(periods * self.tracks_per_second / self.rate)

    def _working_size(self, height: int, width: int) -> tuple[int, int]:
        factor = min(1, self.max_side / max(height, width))
        return max(round(height * factor), 1), max(round(width * factor), 1)

    def _grey(self, pixels: Array) -> Array:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        return cv2.resize(grey, self._working_size(*grey.shape)[::-1], interpolation=cv2.INTER_AREA)

    def _frame(self, pixels: Array, quota: int) -> Frame:
        if pixels.shape[2:] == (2,):
            return Frame(pixels[..., 0].copy(), pixels[..., 1].copy(), quota)
        return Frame(self._grey(pixels), None, quota)
