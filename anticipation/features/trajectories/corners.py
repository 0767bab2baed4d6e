"""How well each pixel can be tracked, and the pixels that are chosen for it."""

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.patches import MARGIN
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    aligned,
    inlined,
    kernel,
    load,
    repeat,
    sqrt,
    store,
)

STRIDE = 5
_QUALITY = 0.001


def corner_strength(padded: Array) -> Array:
    """The smaller eigenvalue of the 3x3 structure tensor of a padded grey image, up to a factor: shape (h, w).

    OpenCV's `cornerMinEigenVal` gives the same in four times as long.
    """
    height, width = (side - 2 * MARGIN for side in padded.shape[1:])
    strength = aligned(height, width)
    _eigenvalues(padded, aligned(3, 3, width + 2), strength)
    return strength


def seedable(strength: Array) -> Array:
    """Whether the centre of each 5x5 square has enough texture to start a track: shape (h // 5, w // 5)."""
    rows, columns = (side // STRIDE for side in strength.shape)
    return strength[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE][:rows, :columns] > _QUALITY * strength.max()


def strongest_corners(strength: Array, allowed: Array | None, most: int) -> Array:
    """Shi and Tomasi's corners, at least 3 pixels apart and strongest first, as x and y of shape (n, 2).

    They are those of OpenCV's `goodFeaturesToTrack`, which would compute the strength a second time.

    Args:
        allowed: uint8 of shape (h, w), zero where corners are not to be used.
    """
    peaks = strength == cv2.dilate(strength, np.ones((3, 3), np.uint8))
    peaks &= strength > _QUALITY * cv2.minMaxLoc(strength, allowed)[1]
    if allowed is not None:
        peaks &= allowed > 0
    places = np.flatnonzero(peaks)
    # Positive floats sort as their bits do, and the place breaks ties.
    keys = np.sort(strength.ravel()[places].view(np.int32).astype(np.int64) << 32 | places)
    corners = np.empty((most, 2), np.int64)
    return corners[: _space_out(keys & 0xFFFFFFFF, np.zeros_like(peaks), corners)]


@kernel
def _space_out(places: Array, crowded: Array, corners: Array) -> int:
    (height, width), count = crowded.shape, 0
    for place in places[::-1]:
        y, x = place // width, place % width
        if count < len(corners) and 0 < x < width - 1 and 0 < y < height - 1 and not crowded[y, x]:
            crowded[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = True
            corners[count, 0], corners[count, 1] = x, y
            count += 1
    return count


@inlined
def _products(padded: Array, y: int, ring: Array) -> None:
    """Write a row's three products of Sobel derivatives to the ring, with one mirrored pixel at each end."""
    pitch, length = padded.shape[2], ring.shape[2]
    for start in range(0, length - 2, LANES):
        x = min(start, length - 2 - LANES)
        at = (y + MARGIN) * pitch + MARGIN + x
        falling = load(padded, at + pitch + 1) - load(padded, at - pitch - 1)
        rising = load(padded, at - pitch + 1) - load(padded, at + pitch - 1)
        across = falling + rising + 2 * (load(padded, at + 1) - load(padded, at - 1))
        down = falling - rising + 2 * (load(padded, at + pitch) - load(padded, at - pitch))
        store(ring, (y % 3 * 3) * length + 1 + x, across * across)
        store(ring, (y % 3 * 3 + 1) * length + 1 + x, across * down)
        store(ring, (y % 3 * 3 + 2) * length + 1 + x, down * down)
    for term in range(3):
        ring[y % 3, term, 0], ring[y % 3, term, length - 1] = ring[y % 3, term, 2], ring[y % 3, term, length - 3]


@inlined
def _box_sum(ring: Array, rows: tuple[int, int, int], term: int, x: int) -> Vector:
    value = repeat(0)
    for row in range(3):
        at = (rows[row] % 3 * 3 + term) * ring.shape[2] + x
        value += load(ring, at) + load(ring, at + 1) + load(ring, at + 2)
    return value


@kernel
def _eigenvalues(padded: Array, ring: Array, strength: Array) -> None:
    height, width = strength.shape
    for y in range(-1, height):
        if y + 1 < height:
            _products(padded, y + 1, ring)
        if y < 0:
            continue
        rows = abs(y - 1), y, y + 1 if y + 1 < height else y - 1
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            xx, xy, yy = _box_sum(ring, rows, 0, x), _box_sum(ring, rows, 1, x), _box_sum(ring, rows, 2, x)
            store(strength, y * width + x, xx + yy - sqrt((xx - yy) * (xx - yy) + 4 * xy * xy))
