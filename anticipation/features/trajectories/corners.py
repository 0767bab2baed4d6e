"""How well each pixel can be tracked, and which pixels may start a track."""

from anticipation.core import Array
from anticipation.features.trajectories.patches import MARGIN
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    aligned,
    inlined,
    kernel,
    load,
    maximum,
    repeat,
    sqrt,
    store,
)

STRIDE = 5
QUALITY = 0.001


def seedable(padded: Array) -> Array:
    """Whether the centre of each 5x5 square of a padded grey image has enough texture: shape (h // 5, w // 5).

    Texture is the smaller eigenvalue of the 3x3 structure tensor. OpenCV's `cornerMinEigenVal` gives the same up
    to a factor, in four times as long.
    """
    height, width = (side - 2 * MARGIN for side in padded.shape[1:])
    centre_rows, highest = aligned(height // STRIDE + 1, width), aligned(LANES)
    _eigenvalues(padded, aligned(3, 3, width + 2), centre_rows, highest)
    return centre_rows[:-1, STRIDE // 2 :: STRIDE][:, : width // STRIDE] > QUALITY * highest.max()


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
def _eigenvalues(padded: Array, ring: Array, centre_rows: Array, highest: Array) -> None:
    height, width = padded.shape[1] - 2 * MARGIN, centre_rows.shape[1]
    best = repeat(0)
    for y in range(-1, height):
        if y + 1 < height:
            _products(padded, y + 1, ring)
        if y < 0:
            continue
        rows = abs(y - 1), y, y + 1 if y + 1 < height else y - 1
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            xx, xy, yy = _box_sum(ring, rows, 0, x), _box_sum(ring, rows, 1, x), _box_sum(ring, rows, 2, x)
            value = xx + yy - sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)
            best = maximum(value, best)
            if y % STRIDE == STRIDE // 2:
                store(centre_rows, y // STRIDE * width + x, value)
    store(highest, 0, best)
