"""Tracks drawn over the video that they came from."""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from anticipation.core import Array, InputError, Seconds, Stream
from anticipation.data.video import describe_video, read_frames, write_video
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.trajectories.extractor import Progress, Trajectories
from anticipation.features.trajectories.tracking import STEPS
from anticipation.files import published, require_replaceable

logger = logging.getLogger(__name__)

_SIDE = 960
_TRAIL, _HEAD = (40, 255, 90), (255, 40, 40)
_SUBPIXEL_BITS = 4
_MARK = b"Tracks drawn by anticipation"


@dataclass(slots=True)
class _Canvas:
    pixels: Array
    tracks: int = 0

    def draw(self, trails: Array) -> None:
        """Add `trails` (n, points, 2), given as fractions of the frame."""
        lines = np.rint(trails * self.pixels.shape[1::-1] * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(self.pixels, list(lines), False, _TRAIL, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(self.pixels, list(lines[:, -1:].repeat(2, axis=1)), False, _HEAD, 3, cv2.LINE_AA, _SUBPIXEL_BITS)
        self.tracks += len(trails)


def draw_tracks(source: Stream, output: Path, seconds: Seconds = 10, extractor: Trajectories | None = None) -> None:
    """Show the tracks that an extractor keeps, each as a green trail behind a red point.

    Args:
        output: An .mp4 for a video, or a .png for the frame that has most tracks. Only an earlier drawing is replaced.
        seconds: How much to draw, from the video's start.
        extractor: The settings to track with, if not the defaults.
    """
    output = Path(output)
    if output.suffix.lower() not in {".mp4", ".png"}:
        raise InputError(f"Tracks cannot be drawn to {output}. End its name in .mp4 or .png.")
    if output.resolve() == source.path.resolve():
        raise InputError(f"{output} is the video itself. Draw its tracks to another file.")
    require_replaceable(output, _MARK, "an earlier drawing of tracks")
    if not seconds > 0:
        raise InputError(f"Tracks cannot be drawn for {seconds} seconds. Give a positive number.")
    extractor, video = replace(extractor or Trajectories(), descriptors=()), describe_video(source)
    canvases = _canvases(replace(source, offset=0.0), min(seconds, video.duration), extractor)
    with published(output) as temporary:
        if output.suffix.lower() == ".mp4":
            write_video(temporary, (canvas.pixels for canvas in canvases), min(video.rate, extractor.rate))
            with temporary.open("ab") as file:
                # MP4's box for what players are to skip: its length, its type and its content.
                file.write((8 + len(_MARK)).to_bytes(4) + b"free" + _MARK)
        else:
            notes = PngInfo()
            notes.add_text("Comment", _MARK)
            Image.fromarray(max(canvases, key=lambda canvas: canvas.tracks).pixels).save(temporary, pnginfo=notes)


def _canvases(source: Stream, seconds: Seconds, extractor: Trajectories) -> Iterator[_Canvas]:
    """A track is known only when it ends, so each frame waits for the 15 that follow it."""
    ticks = tick_times(np.arange(int(last_tick(seconds, extractor.rate)) + 1), extractor.rate)
    pictures = (frame for chunk in read_frames(source) for frame in zip(chunk.times, chunk.values, strict=True))
    waiting: deque[_Canvas] = deque()
    progress, found = Progress(), 0
    for chunk in extractor.read(source, ticks):
        for time, tracks in extractor.follow(chunk, ticks, progress):
            picture = next(pixels for shown, pixels in pictures if shown == time)
            factor = _SIDE / max(picture.shape)
            method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
            waiting.append(_Canvas(cv2.resize(picture, None, fx=factor, fy=factor, interpolation=method)))
            found += len(tracks["points"])
            if len(waiting) > STEPS:
                for step, canvas in enumerate(waiting):
                    canvas.draw(tracks["points"][:, : step + 1])
                yield waiting.popleft()
    yield from waiting
    if not found:
        logger.warning("%s has no tracks in its first %.3g s: nothing moves for 16 frames.", source.path, seconds)
