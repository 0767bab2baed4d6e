"""CoHOG and ECoHOG: how often, and how strongly, two gradient directions occur at a given offset (Kataoka 2016)."""

import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.patches import MARGIN, gradient, patch_corner
from anticipation.features.trajectories.pyramids import PATCH
from anticipation.features.trajectories.simd import (
    LANES,
    absolute,
    if_less,
    inlined,
    kernel,
    lane_numbers,
    maximum,
    minimum,
    sqrt,
    store,
)
from anticipation.features.trajectories.tracking import STEPS

_REACH = 3
OFFSETS = tuple(
    (dx, dy)
    for dy in range(_REACH + 1)
    for dx in range(-_REACH, _REACH + 1)
    if (dy, dx) > (0, 0) and dx * dx + dy * dy <= 10
)

_PITCH = PATCH + LANES
_SHIFTS = np.array([dy * _PITCH + dx for dx, dy in OFFSETS], np.uint64)
_NO_DIRECTION = 8
_TAN_HALF_BIN = np.tan(np.pi / 8)
# One integer holds a count above bit 40 and a fixed-point sum of magnitudes below, so one addition serves both
# descriptors. A whole track's magnitudes stay under 2**38.
_COUNT_SHIFT = 40
_MAGNITUDE_UNIT = 2**14


def cooccurrence_histograms(paths: Array, images: tuple[Array, ...]) -> dict[str, Array]:
    """`cohog` and `ecohog`, each (n, 1152), for `paths` (n, 16, 2) over the 15 padded images that their steps leave.

    A row holds 18 tables, one for each of `OFFSETS`, indexed by a pixel's direction and then its partner's.
    """
    counts, magnitudes = np.empty((2, len(paths), len(OFFSETS) * 64), np.float32)
    region = np.empty((2, (PATCH + _REACH) * _PITCH), np.int32)
    _describe(paths, images, *region, np.empty((8, len(OFFSETS), 9), np.int64), counts, magnitudes)
    return {"cohog": counts, "ecohog": magnitudes}


@inlined
def _quantize(image: Array, left: int, top: int, directions: Array, magnitudes: Array) -> None:
    """The gradients of the patch and of its partners beside and below it."""
    _, height, pitch = image.shape
    for row in range(PATCH + _REACH):
        for start in range(0, _PITCH, LANES):
            column = left - _REACH + start
            x, y = gradient(image, (top + row) * pitch + column)
            across, down, magnitude = absolute(x), absolute(y), sqrt(x * x + y * y)
            direction = if_less(down, across * _TAN_HALF_BIN, 0, if_less(across, down * _TAN_HALF_BIN, 2, 1))
            direction = if_less(x, 0, 4 - direction, direction)
            direction = if_less(maximum(y, 0 - direction), 0, 8 - direction, direction)
            # Below 1 where the gradient is zero or the pixel lies in the margin.
            columns = lane_numbers() + column
            usable = minimum(minimum(columns - (MARGIN - 1), pitch - MARGIN - columns), height - MARGIN - top - row)
            store(directions, row * _PITCH + start, if_less(minimum(usable, magnitude), 1, _NO_DIRECTION, direction))
            store(magnitudes, row * _PITCH + start, magnitude * _MAGNITUDE_UNIT + 0.5)


@inlined
def _count_pairs(directions: Array, magnitudes: Array, tables: Array) -> None:
    # Unsigned indices spare numba its test for negative ones.
    for row in range(PATCH):
        for column in range(_REACH, _REACH + PATCH):
            pixel = np.uint64(row * _PITCH + column)
            direction, vote = np.uint64(directions[pixel]), magnitudes[pixel] + (1 << _COUNT_SHIFT)
            if direction != _NO_DIRECTION:
                for offset in range(len(OFFSETS)):
                    partner = pixel + _SHIFTS[offset]
                    tables[direction, offset, np.uint32(directions[partner])] += vote + magnitudes[partner]


@inlined
def _normalize(tables: Array, track: int, counts: Array, magnitudes: Array) -> None:
    low = (1 << _COUNT_SHIFT) - 1
    for offset in range(len(OFFSETS)):
        total = 0
        for pair in range(64):
            total += tables[pair // 8, offset, pair % 8]
        per_count, per_magnitude = 1 / max(total >> _COUNT_SHIFT, 1), 1 / max(total & low, 1)
        for pair in range(64):
            both = tables[pair // 8, offset, pair % 8]
            counts[track, offset * 64 + pair] = (both >> _COUNT_SHIFT) * per_count
            magnitudes[track, offset * 64 + pair] = (both & low) * per_magnitude


@kernel
def _describe(
    paths: Array,
    images: tuple[Array, ...],
    directions: Array,
    strengths: Array,
    tables: Array,
    counts: Array,
    magnitudes: Array,
) -> None:
    for track in range(len(paths)):
        tables.fill(0)
        for step in range(STEPS):
            left, top = patch_corner(images[step], paths[track, step, 0], paths[track, step, 1])
            _quantize(images[step], left, top, directions, strengths)
            _count_pairs(directions, strengths, tables)
        _normalize(tables, track, counts, magnitudes)
