"""Starting points on a grid, following them through the flow, and judging their paths."""

import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.corners import STRIDE
from anticipation.features.trajectories.patches import MARGIN
from anticipation.features.trajectories.pyramids import Level
from anticipation.features.trajectories.simd import LANES, inlined, kernel, load, store

STEPS = 15

_PATH = 2 * (STEPS + 1)
_STATIC_SPREAD = np.sqrt(3)
_ERRATIC_SPREAD = 50
_JUMP = 20
_JUMP_SHARE = 0.7


class LiveTracks:
    """The unfinished tracks of one level, oldest first."""

    def __init__(self, level: Level) -> None:
        self._scale = level.scale
        self._paths = np.empty((0, STEPS + 1, 2), np.float32)
        self._ages = np.empty(0, np.int64)
        self._count = 0

    def seed(self, seedable: Array) -> None:
        """Start a track in each `seedable` square that holds none."""
        if (needed := self._count + seedable.size) > len(self._ages):
            self._paths = np.resize(self._paths, (needed + needed // 4, STEPS + 1, 2))
            self._ages = np.resize(self._ages, len(self._paths))
        self._count = _seed(self._paths, self._ages, self._count, seedable.copy())

    def advance(self, flow: Array) -> Array:
        """Move along `flow` (2, h, w), and give the plausible paths that end here: (n, 16, 2) in level pixels."""
        ended = np.empty_like(self._paths[: self._count])
        self._count, kept = _advance(self._paths, self._ages, self._count, flow, self._scale, ended)
        return ended[:kept].copy()


@kernel
def _seed(paths: Array, ages: Array, count: int, free: Array) -> int:
    rows, columns = free.shape
    for track in range(count):
        column, row = int(paths[track, ages[track], 0]) // STRIDE, int(paths[track, ages[track], 1]) // STRIDE
        if column < columns and row < rows:
            free[row, column] = False
    for row in range(rows):
        for column in range(columns):
            if free[row, column]:
                paths[count, 0, 0], paths[count, 0, 1] = STRIDE * column + STRIDE // 2, STRIDE * row + STRIDE // 2
                ages[count] = 0
                count += 1
    return count


@inlined
def _is_plausible(paths: Array, track: int, scale: float) -> bool:
    """Whether a path is neither static, erratic nor one jump."""
    spread = 0.0
    for axis in range(2):
        total, squares = 0.0, 0.0
        for point in range(STEPS + 1):
            value = np.float64(paths[track, point, axis])
            total, squares = total + value, squares + value * value
        spread = max(spread, squares / (STEPS + 1) - (total / (STEPS + 1)) ** 2)
    if not _STATIC_SPREAD <= np.sqrt(spread) * scale <= _ERRATIC_SPREAD:
        return False
    length, longest = 0.0, 0.0
    for step in range(STEPS):
        x, y = paths[track, step + 1, 0] - paths[track, step, 0], paths[track, step + 1, 1] - paths[track, step, 1]
        distance = np.sqrt(x * x + y * y) * scale
        length, longest = length + distance, max(longest, distance)
    return longest <= _JUMP or longest <= _JUMP_SHARE * length


@kernel
def _advance(paths: Array, ages: Array, count: int, flow: Array, scale: float, ended: Array) -> tuple[int, int]:
    _, height, width = flow.shape
    live = kept = 0
    for track in range(count):
        age = ages[track]
        x, y = paths[track, age, 0], paths[track, age, 1]
        column, row = _pixel(x, width), _pixel(y, height)
        x, y = x + flow[0, row, column], y + flow[1, row, column]
        if not (0 < x < width and 0 < y < height):
            continue
        paths[track, age + 1, 0], paths[track, age + 1, 1] = x, y
        if age + 1 < STEPS:
            _copy(paths, track, paths, live)
            ages[live] = age + 1
            live += 1
        elif _is_plausible(paths, track, scale):
            _copy(paths, track, ended, kept)
            kept += 1
    return live, kept


@inlined
def _copy(source: Array, track: int, target: Array, place: int) -> None:
    for start in range(0, _PATH, LANES):
        store(target, place * _PATH + start, load(source, track * _PATH + start))


def steps_along(paths: Array, flows: tuple[Array, ...]) -> Array:
    """The motion that 15 padded `flows` give at the points of `paths` (n, 16, 2): shape (n, 15, 2)."""
    steps = np.empty((len(paths), STEPS, 2), np.float32)
    _read_steps(paths, flows, steps)
    return steps


@kernel
def _read_steps(paths: Array, flows: tuple[Array, ...], steps: Array) -> None:
    for step in range(STEPS):
        flow = flows[step]
        for track in range(len(paths)):
            column = _pixel(paths[track, step, 0], flow.shape[2] - 2 * MARGIN) + MARGIN
            row = _pixel(paths[track, step, 1], flow.shape[1] - 2 * MARGIN) + MARGIN
            steps[track, step, 0], steps[track, step, 1] = flow[0, row, column], flow[1, row, column]


@inlined
def _pixel(position: float, size: int) -> int:
    return min(int(np.rint(position)), size - 1)
