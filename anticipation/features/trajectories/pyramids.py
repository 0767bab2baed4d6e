"""The levels on which everything is computed, and the two pyramids of a frame."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.simd import (
    LANES,
    aligned,
    inlined,
    kernel,
    load,
    load_transposed,
    repeat,
    store,
)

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
    height, width = frame.shape
    images, buffers = [], (aligned(LANES, width), aligned(width, LANES))
    for level in levels(height, width):
        images.append(aligned(level.height, level.width))
        down, across = _taps(height, level.height, level.scale), _taps(width, level.width, level.scale)
        _resample(frame, *down, *across, *buffers, images[-1])
    return images


@lru_cache
def _taps(size: int, new_size: int, scale: float) -> tuple[Array, Array]:
    """A Gaussian blur and a bilinear resize as one filter, so that pixels that the resize skips are never blurred.

    Returns:
        The source positions of each output position, and their weights: both (new_size, taps).
    """
    sigma = (float(scale) - 1) / 2
    bell = cv2.getGaussianKernel(max(round(5 * sigma) | 1, 3), sigma).ravel()
    before, fraction = np.divmod((np.arange(new_size)[:, None] + 0.5) * size / new_size - 0.5, 1)
    weights = (1 - fraction) * np.append(bell, 0) + fraction * np.append(0, bell)
    positions = before + np.arange(len(bell) + 1) - len(bell) // 2
    mirrored = size - 1 - abs(size - 1 - abs(positions))
    return mirrored.astype(np.uint32), weights.astype(np.float32)


@kernel
def _resample(
    frame: Array, rows: Array, down: Array, columns: Array, across: Array, band: Array, turned: Array, image: Array
) -> None:
    """Eight rows at a time, transposed for the pass along x so that a vector's lanes share their taps."""
    (height, width), full_width = image.shape, frame.shape[1]
    for first in range(0, height, LANES):
        top = min(first, height - LANES)
        for lane in range(LANES):
            for start in range(0, full_width, 2 * LANES):
                x = min(start, full_width - 2 * LANES)
                left, right = repeat(0), repeat(0)
                for tap in range(rows.shape[1]):
                    at, weight = rows[np.uintp(top + lane), tap] * full_width + x, down[np.uintp(top + lane), tap]
                    left, right = left + load(frame, at) * weight, right + load(frame, at + LANES) * weight
                store(band, lane * full_width + x, left)
                store(band, lane * full_width + x + LANES, right)
        _turn(band, turned)
        for x in range(width):
            value = repeat(0)
            for tap in range(columns.shape[1]):
                value += load(turned, columns[x, tap] * LANES) * across[x, tap]
            store(band, x * LANES, value)
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            tile = load_transposed(band, x * LANES, LANES)
            for lane in range(LANES):
                store(image, (top + lane) * width + x, tile[lane])


@inlined
def _turn(band: Array, turned: Array) -> None:
    width = band.shape[1]
    for start in range(0, width, LANES):
        x = min(start, width - LANES)
        tile = load_transposed(band, x, width)
        for lane in range(LANES):
            store(turned, (x + lane) * LANES, tile[lane])
