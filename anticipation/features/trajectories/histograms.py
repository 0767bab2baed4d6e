"""HOG, HOF and MBH: orientation histograms in 2x2x3 cells along a track.

Patches overlap heavily, so a frame is scanned once for all the tracks that cross it. Each column keeps a running
sum of its votes, and a cell is the difference between the sums at its top and at its bottom. The sums are integers:
they are exact, so a track's result does not depend on which others are described with it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.patches import gradient, patch_corner
from anticipation.features.trajectories.pyramids import PATCH
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    absolute,
    accumulate,
    if_less,
    inlined,
    integer_sum,
    kernel,
    load,
    maximum,
    minimum,
    sqrt,
)
from anticipation.features.trajectories.tracking import STEPS

HISTOGRAMS = ("hog", "hof", "mbhx", "mbhy")

_CELL = PATCH // 2
_PARTS = 3
_STILL = 0.4
_PRIOR = 0.05
_UNIT = 2**15  # A cell's sum fits 32 bits while its mean magnitude is under 512. HOG's is at most 361.


def patch_histograms(points: Array, image: Array, flow: Array, names: Sequence[str]) -> Array:
    """RootSIFT histograms at `points` (n, 2) of one padded image and the padded flow that leaves it.

    Returns:
        Shape (n, descriptor, cell, 9), in the order of `HISTOGRAMS`. Only HOF uses the ninth bin, and descriptors
        that are not among `names` are zero.
    """
    result = np.zeros((len(points), len(HISTOGRAMS), 4, 9), np.float32)
    _, height, pitch = image.shape
    tiles = pitch // LANES + 1
    index = np.full(height, -1), np.empty((len(points), 2), np.int64), np.zeros((2, tiles), np.int64)
    sums = np.zeros((9, tiles * LANES), np.int32), np.empty((len(points), 4, 9), np.uint32)
    _describe(points, image, flow, tuple(name in names for name in HISTOGRAMS), index, sums, result)
    return result


def along_track(steps: Mapping[int, Array]) -> dict[str, Array]:
    """Average 15 steps' `patch_histograms` over each third: by name, shape (n, 96), or (n, 108) for HOF."""
    thirds = np.zeros((_PARTS, *steps[0].shape), np.float32)
    for step in range(STEPS):
        thirds[step * _PARTS // STEPS] += steps[step]
    by_kind = (thirds / (STEPS // _PARTS)).transpose(2, 1, 0, 3, 4)
    return {
        name: values[..., : 9 if name == "hof" else 8].reshape(len(values), -1)
        for name, values in zip(HISTOGRAMS, by_kind, strict=True)
    }


@kernel
def _describe(
    points: Array,
    image: Array,
    flow: Array,
    wanted: tuple[bool, ...],
    index: tuple[Array, Array, Array],
    sums: tuple[Array, Array],
    result: Array,
) -> None:
    # The patches that share a top row form a linked list.
    first_in_row, patches, _ = index
    for patch in range(len(points)):
        left, top = patch_corner(image, points[patch, 0], points[patch, 1])
        patches[patch, 0], patches[patch, 1], first_in_row[top] = left, first_in_row[top], patch
    for kind in range(len(HISTOGRAMS)):
        if wanted[kind]:
            if kind == 0:
                _scan(image, kind, index, sums)
            else:
                _scan(flow, kind, index, sums)
            _root_sift(sums[1], kind, result)


@kernel
def _scan(planes: Array, kind: int, index: tuple[Array, Array, Array], sums: tuple[Array, Array]) -> None:
    """Sum each patch's cells, voting only in the tiles of eight columns that some patch covers."""
    (first_in_row, patches, tiles), (columns, cells) = index, sums
    _, height, pitch = planes.shape
    covering, covered, count = tiles[0], tiles[1], 0
    for y in range(height):
        changed = False
        for edge in range(min(3, y // _CELL + 1)):  # The patches whose top, middle or bottom is here.
            patch = first_in_row[y - edge * _CELL]
            while patch >= 0:
                left = patches[patch, 0]
                _read_edge(columns, left, edge, cells, patch)
                for tile in range(left // LANES, (left + PATCH - 1) // LANES + 1):
                    covering[tile] += 1 - edge
                patch, changed = patches[patch, 1], True
        if changed:
            count = 0
            for tile in range(len(covering)):
                covered[count] = tile * LANES
                count += covering[tile] > 0
        for tile in range(count):
            column = covered[tile]
            if kind == 1:
                at = y * pitch + column
                along_x, along_y = load(planes, at), load(planes, at + height * pitch)
                speed = sqrt(along_x * along_x + along_y * along_y)
                accumulate(columns, 8 * columns.shape[1] + column, if_less(_STILL, speed, 0, _UNIT))
                _vote(columns, column, along_x, along_y, if_less(_STILL, speed, speed, 0))
            else:
                along_x, along_y = gradient(planes, ((kind == 3) * height + y) * pitch + column)
                _vote(columns, column, along_x, along_y, sqrt(along_x * along_x + along_y * along_y))


@inlined
def _read_edge(columns: Array, left: int, edge: int, cells: Array, patch: int) -> None:
    for half in range(2):
        for direction in range(9):
            above = integer_sum(columns, direction * columns.shape[1] + left + half * _CELL)
            if edge > 0:
                cells[patch, 2 * half + edge - 1, direction] += above
            if edge < 2:
                cells[patch, 2 * half + edge, direction] = -above


@inlined
def _vote(columns: Array, at: int, x: Vector, y: Vector, weight: Vector) -> None:
    """Share each `weight` between the two directions around (x, y): always an axis and a diagonal."""
    across, down = absolute(x), absolute(y)
    tangent = minimum(across, down) / maximum(maximum(across, down), 1e-30)
    square = tangent * tangent
    # The arctangent in units of 45 degrees, fitted to within 0.01 degree, and exact at both ends.
    share = tangent + tangent * (1 - square) * (0.272139 + square * (square * 0.047954 - 0.135765))
    diagonal, axis = weight * _UNIT * share + 0.5, weight * _UNIT * (1 - share) + 0.5
    horizontal, vertical = if_less(across, down, 0, axis), if_less(across, down, axis, 0)
    lower, upper = if_less(y, 0, 0, diagonal), if_less(y, 0, diagonal, 0)
    votes = (
        if_less(x, 0, 0, horizontal),
        if_less(x, 0, 0, lower),
        if_less(y, 0, 0, vertical),
        if_less(x, 0, lower, 0),
        if_less(x, 0, horizontal, 0),
        if_less(x, 0, upper, 0),
        if_less(y, 0, vertical, 0),
        if_less(x, 0, 0, upper),
    )
    for direction in range(8):
        accumulate(columns, direction * columns.shape[1] + at, votes[direction])


@inlined
def _root_sift(cells: Array, kind: int, result: Array) -> None:
    bins = 9 if kind == 1 else 8
    for patch in range(len(cells)):
        total = 0
        for cell in range(4):
            for direction in range(9):
                total += cells[patch, cell, direction]
        scale = np.float32(1 / (total + 4 * bins * _PRIOR * _UNIT))
        for cell in range(4):
            for direction in range(9):
                value = np.float32(cells[patch, cell, direction]) + np.float32(_PRIOR * _UNIT)
                result[patch, kind, cell, direction] = np.sqrt(value * scale)
