"""The 32x32 patch around a track, read from images that carry a margin."""

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.pyramids import PATCH
from anticipation.features.trajectories.simd import Vector, inlined, load

MARGIN = 8


def with_margin(planes: Array) -> Array:
    """Pad `planes` (n, h, w) with their mirror image, which makes the derivative across an edge zero."""
    count, height, width = planes.shape
    padded = np.empty((count, height + 2 * MARGIN, width + 2 * MARGIN), planes.dtype)
    for plane, target in zip(planes, padded, strict=True):
        cv2.copyMakeBorder(plane, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REFLECT_101, dst=target)
    return padded


@inlined
def patch_corner(padded: Array, x: float, y: float) -> tuple[int, int]:
    """The top-left column and row, margin included, of the patch at (x, y). Near an edge it slides inward."""
    left = min(max(int(np.rint(x)) - PATCH // 2, 0), padded.shape[2] - 2 * MARGIN - PATCH)
    top = min(max(int(np.rint(y)) - PATCH // 2, 0), padded.shape[1] - 2 * MARGIN - PATCH)
    return left + MARGIN, top + MARGIN


@inlined
def gradient(padded: Array, at: int) -> tuple[Vector, Vector]:
    """Next pixel minus previous pixel, along x and y, for eight pixels from the flat index `at` on."""
    pitch = padded.shape[2]
    return load(padded, at + 1) - load(padded, at - 1), load(padded, at + pitch) - load(padded, at - pitch)
