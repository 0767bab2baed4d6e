"""HOG, HOF and MBH: orientation histograms in 2x2x3 cells along a track.

Each function takes, for one level, `paths` of shape (n, 16, 2) and the 15 padded images that their steps leave.
"""

import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.patches import gradient, patch_corner
from anticipation.features.trajectories.pyramids import PATCH
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    absolute,
    if_less,
    inlined,
    kernel,
    load,
    maximum,
    minimum,
    repeat,
    sqrt,
    total,
)
from anticipation.features.trajectories.tracking import STEPS

_CELL = PATCH // 2
_PARTS = 3
_STILL = 0.4
_PRIOR = 0.05


def gradient_histograms(paths: Array, images: tuple[Array, ...], plane: int) -> Array:
    """HOG of grey images, or MBH of one plane of the flow: shape (n, 96)."""
    sums = np.empty((len(paths), STEPS, 4, 8), np.float32)
    _sum_gradients(paths, images, plane, sums)
    return _normalized(sums)


def flow_histograms(paths: Array, flows: tuple[Array, ...]) -> Array:
    """HOF, whose ninth bin counts the pixels that barely move: shape (n, 108)."""
    sums = np.empty((len(paths), STEPS, 4, 9), np.float32)
    _sum_flows(paths, flows, sums)
    return _normalized(sums)


def _normalized(sums: Array) -> Array:
    """RootSIFT of each step, averaged over each third of the track."""
    steps = sums.reshape(len(sums), _PARTS, STEPS // _PARTS, -1) + np.float32(_PRIOR)
    return np.sqrt(steps / steps.sum(axis=3, keepdims=True)).mean(axis=2).reshape(len(sums), -1)


@inlined
def _vote(bins: tuple[Vector, ...], x: Vector, y: Vector, weight: Vector) -> tuple[Vector, ...]:
    """Share each `weight` between the two directions around (x, y): always an axis and a diagonal."""
    across, down = absolute(x), absolute(y)
    tangent = minimum(across, down) / maximum(maximum(across, down), 1e-30)
    square = tangent * tangent
    # The arctangent in units of 45 degrees, fitted to within 0.01 degree, and exact at both ends.
    diagonal = weight * tangent * (1 + (1 - square) * (0.272139 + square * (-0.135765 + square * 0.047954)))
    axis = weight - diagonal
    horizontal, vertical = if_less(across, down, 0, axis), if_less(across, down, axis, 0)
    lower, upper = if_less(y, 0, 0, diagonal), if_less(y, 0, diagonal, 0)
    return (
        bins[0] + if_less(x, 0, 0, horizontal),
        bins[1] + if_less(x, 0, 0, lower),
        bins[2] + if_less(y, 0, 0, vertical),
        bins[3] + if_less(x, 0, lower, 0),
        bins[4] + if_less(x, 0, horizontal, 0),
        bins[5] + if_less(x, 0, upper, 0),
        bins[6] + if_less(y, 0, vertical, 0),
        bins[7] + if_less(x, 0, 0, upper),
    )


@inlined
def _empty_bins() -> tuple[Vector, ...]:
    zero = repeat(0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inlined
def _cell_start(image: Array, paths: Array, track: int, step: int, cell: int) -> int:
    left, top = patch_corner(image, paths[track, step, 0], paths[track, step, 1])
    return (top + cell % 2 * _CELL) * image.shape[2] + left + cell // 2 * _CELL


@kernel
def _sum_gradients(paths: Array, images: tuple[Array, ...], plane: int, sums: Array) -> None:
    for step in range(STEPS):
        image = images[step]
        _, height, pitch = image.shape
        for track in range(len(paths)):
            for cell in range(4):
                start, bins = plane * height * pitch + _cell_start(image, paths, track, step, cell), _empty_bins()
                for row in range(_CELL):
                    for column in range(0, _CELL, LANES):
                        x, y = gradient(image, start + row * pitch + column)
                        bins = _vote(bins, x, y, sqrt(x * x + y * y))
                for direction in range(8):
                    sums[track, step, cell, direction] = total(bins[direction])


@kernel
def _sum_flows(paths: Array, flows: tuple[Array, ...], sums: Array) -> None:
    for step in range(STEPS):
        flow = flows[step]
        _, height, pitch = flow.shape
        for track in range(len(paths)):
            for cell in range(4):
                start, bins, still = _cell_start(flow, paths, track, step, cell), _empty_bins(), repeat(0)
                for row in range(_CELL):
                    for column in range(0, _CELL, LANES):
                        at = start + row * pitch + column
                        x, y = load(flow, at), load(flow, at + height * pitch)
                        speed = sqrt(x * x + y * y)
                        bins = _vote(bins, x, y, if_less(_STILL, speed, speed, 0))
                        still += if_less(_STILL, speed, 0, 1)
                for direction in range(8):
                    sums[track, step, cell, direction] = total(bins[direction])
                sums[track, step, cell, 8] = total(still)
