"""Frames by timestamp, from a video file or a folder of numbered pictures, and writing a video."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from anticipation.core import Array, InputError, Seconds, Series, Stream, Times, snap
from anticipation.data.frame_folder import FrameFolder
from anticipation.data.video_file import VideoFile, upright
from anticipation.files import published

__all__ = ["VideoInfo", "describe_video", "read_frames", "upright", "write_video"]

MAX_RATE = 2000.0
MAX_DURATION: Seconds = 366 * 86400.0
CHUNK_FRAMES = 32
CHUNK_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class VideoInfo:
    """What a video holds.

    Attributes:
        duration: From the first frame to the end of the last.
        width: Of an upright frame, in pixels, as is `height`.
        rate: Nominal frames per second. Frames may come at any times.
    """

    duration: Seconds
    width: int
    height: int
    rate: float


def describe_video(stream: Stream) -> VideoInfo:
    """Look at both ends of a video, and raise `InputError` if it is unreadable, empty or cut short."""
    source = _open(stream)
    return VideoInfo(source.duration, source.width, source.height, source.rate)


def read_frames(
    stream: Stream, ticks: Times | None = None, grey: bool = False, shrink: Callable[[Array], Array] | None = None
) -> Iterator[Series]:
    """Yield upright frames in small chunks, stamped with their own times. The first is at `stream.offset`.

    Args:
        ticks: Increasing times. Only the latest frame at or before each is yielded, once, and as little else as
            possible is decoded. None means every frame.
        grey: Whether to give brightness alone.
        shrink: Applied to each frame before it joins a chunk, which saves copying it at full size.

    Yields:
        Values in uint8, of shape (n, height, width, 3) in RGB order, or (n, height, width) if `grey`.
    """
    source = _open(stream)
    if ticks is not None:
        ticks = snap(ticks)
        ticks = ticks[ticks >= snap(stream.offset)]
        if not len(ticks):
            return
    times: list[Seconds] = []
    frames: list[Array] = []
    # The first chunks are smaller, so that work on them can begin sooner.
    room = CHUNK_FRAMES // 8
    with closing(source.frames(ticks, grey)) as decoded:
        for time, frame in decoded:
            times.append(time)
            frames.append(shrink(frame) if shrink else frame)
            if len(frames) == room or len(frames) * frames[0].nbytes >= CHUNK_BYTES:
                yield Series(np.array(times), np.stack(frames))
                times, frames, room = [], [], min(2 * room, CHUNK_FRAMES)
    if frames:
        yield Series(np.array(times), np.stack(frames))


def write_video(path: Path, frames: Iterable[Array], rate: float) -> None:
    """Write RGB or grey uint8 frames as H.264 that browsers play. An odd side gains one pixel, as H.264 needs."""
    with published(path) as temporary, av.open(str(temporary.absolute()), "w") as container:
        track = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), {"preset": "superfast"})
        encoder = track.codec_context
        # The encoder's output depends on its number of threads.
        encoder.thread_count = 1
        encoder.gop_size = max(1, round(2 * rate))
        for number, pixels in enumerate(frames):
            height, width = pixels.shape[:2]
            if height % 2 or width % 2:
                pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)][: pixels.ndim], mode="edge")
            if number == 0:
                encoder.height, encoder.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24" if pixels.ndim == 3 else "gray")
            container.mux(track.encode(frame.reformat(format="yuv420p", dst_color_range="MPEG", threads=1)))
        container.mux(track.encode())


def _open(stream: Stream) -> VideoFile | FrameFolder:
    path = stream.path
    if not path.exists():
        raise InputError(f"{path} does not exist. Check its name in the manifest.")
    source = (FrameFolder if path.is_dir() else VideoFile)(path, stream.offset, _stated_rate(stream))
    if source.duration > MAX_DURATION:
        raise InputError(
            f"{path} spans {source.duration / 86400:,.0f} days, and the limit is {MAX_DURATION / 86400:.0f}. "
            "Check its timestamps, or its frame numbers and rate."
        )
    return source


def _stated_rate(stream: Stream) -> float | None:
    text = stream.options.get("rate")
    if not text:
        return None
    try:
        above, _, below = str(text).replace(",", ".").partition("/")
        rate = float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        rate = np.nan
    if not 0 < rate <= MAX_RATE:
        raise InputError(
            f"The rate of {stream.path} is given as {text!r}. Give frames per second, such as 30 or 30000/1001, "
            f"up to {MAX_RATE:.0f}."
        )
    return rate
