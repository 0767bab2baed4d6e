"""Every track of a clip that is held in memory, as the authors' programs report them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array, InputError
from anticipation.features.trajectories.boxes import background_mask, read_boxes
from anticipation.features.trajectories.descriptors import checked_names, no_tracks
from anticipation.features.trajectories.histograms import HISTOGRAMS
from anticipation.features.trajectories.tracker import Frame, Tracker
from anticipation.features.trajectories.tracking import STEPS

logger = logging.getLogger(__name__)


def dense_trajectories(
    frames: ArrayLike,
    stabilize: bool = True,
    descriptors: Sequence[str] = HISTOGRAMS,
    boxes: Sequence[ArrayLike] | Path | str | None = None,
) -> dict[str, Array]:
    """Track and describe whatever moves (Wang and Schmid 2013).

    Args:
        frames: uint8 grey frames of shape (T, H, W).
        stabilize: Remove the camera's motion (improved dense trajectories).
        descriptors: Any of hog, hof, mbhx, mbhy, cohog and ecohog.
        boxes: People to ignore when estimating the camera's motion: for each frame, rows of left, top, right and
            bottom in pixels; or the path of a box file.

    Returns:
        float32 arrays with a row per track, ordered by last frame: `info` (n, 10), `points` (n, 16, 2), `traj`
        (n, 30) and each descriptor. `info` holds the last frame; the mean x and y; their standard deviations; the
        path's length; the level's scale; and the middle of the track as fractions of W, H and T.
    """
    frames, names = np.asarray(frames), checked_names(descriptors)
    if frames.ndim != 3 or frames.dtype != np.uint8:
        raise InputError(
            f"The frames are {frames.dtype} of shape {frames.shape}. Give grey uint8 frames of shape (T, H, W)."
        )
    count, height, width = frames.shape
    tracker = Tracker(height, width, stabilize, names)
    people = None if boxes is None else _checked_boxes(boxes, count)
    inputs = (
        Frame(grey.copy(), None if people is None else background_mask(people[number], height, width))
        for number, grey in enumerate(frames)
    )
    parts = list(tracker.feed(inputs))
    last_frames = np.repeat(np.arange(count), [len(part["scale"]) for part in parts])
    tracks = {name: np.concatenate([none, *(p.pop(name) for p in parts)]) for name, none in no_tracks(names).items()}
    if count <= STEPS:
        logger.warning("A track spans %d frames, so a clip of %d has none.", STEPS + 1, count)
    return {"info": _info(tracks["points"], tracks.pop("scale"), last_frames, frames.shape)} | tracks


def _checked_boxes(boxes: Sequence[ArrayLike] | Path | str, count: int) -> list[Array]:
    given = read_boxes(Path(boxes)) if isinstance(boxes, str | Path) else boxes
    people = [np.asarray(frame, np.float64) for frame in given]
    if len(people) < count:
        raise InputError(f"There are boxes for {len(people)} of {count} frames. List every frame, even an empty one.")
    for number, frame in enumerate(people):
        if frame.size and (frame.shape[-1:] != (4,) or not np.isfinite(frame).all()):
            raise InputError(f"Each box of frame {number} must be four numbers: left, top, right and bottom.")
    return people


def _info(points: Array, scales: Array, last_frames: Array, shape: tuple[int, ...]) -> Array:
    count, height, width = shape
    mean, length = points.mean(axis=1), np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1)
    middle = np.column_stack([mean / (width, height), (last_frames - STEPS / 2) / count]).clip(0, 0.999)
    return np.column_stack([last_frames, mean, points.std(axis=1), length, scales, middle]).astype(np.float32)
