"""The levels on which everything is computed, and the two pyramids of a frame."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from anticipation.core import Array

PATCH = 32
MOST_LEVELS = 8
RATIO = np.float32(np.sqrt(2))


class Level(NamedTuple):
    """One resolution. `scale` turns its pixels into full-size pixels."""

    scale: np.float32
    height: int
    width: int


@lru_cache
def levels(height: int, width: int) -> tuple[Level, ...]:
    """The levels that still hold a patch, finest first."""
    # The products stay in float32: an exact 4 or 8 would give the blur two more taps than the authors' has.
    scales = np.cumprod([np.float32(1), *[RATIO] * (MOST_LEVELS - 1)])
    return tuple(
        Level(scale, round(height / scale), round(width / scale))
        for scale in scales
        if min(height, width) / scale >= PATCH
    )


def appearance_pyramid(frame: Array) -> list[Array]:
    """uint8 images for seeding and HOG, each resized from the one before."""
    images = [frame]
    for level in levels(*frame.shape)[1:]:
        images.append(cv2.resize(images[-1], (level.width, level.height)))
    return images


def flow_pyramid(frame: Array) -> list[Array]:
    """float32 images for optical flow, each blurred and resized from the full-size frame."""
    image, images = frame.astype(np.float32), []
    for level in levels(*frame.shape):
        sigma = (float(level.scale) - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        images.append(cv2.resize(cv2.GaussianBlur(image, (taps, taps), sigma), (level.width, level.height)))
    return images
