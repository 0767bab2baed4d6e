"""Everything that is said about a finished track, by name."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from anticipation.core import Array, InputError, suggestion
from anticipation.features.trajectories.cooccurrence import cooccurrence_histograms
from anticipation.features.trajectories.histograms import HISTOGRAMS, along_track, patch_histograms
from anticipation.features.trajectories.tracking import STEPS

WIDTHS = {"hog": 96, "hof": 108, "mbhx": 96, "mbhy": 96, "cohog": 1152, "ecohog": 1152}


class Ended(NamedTuple):
    """The tracks of one level that end on one frame, with what is needed to describe them.

    Attributes:
        paths: Shape (n, 16, 2), in level pixels.
        steps: Shape (n, 15, 2): the motion at each point, less the camera's where that is removed.
        images: The 15 padded grey images that the steps leave.
        flows: The 15 padded flows that `steps` were read from. Each is taken out once it has been used.
        histograms: Filled with each step's `patch_histograms`.
    """

    scale: np.float32
    paths: Array
    steps: Array
    images: tuple[Array, ...]
    flows: deque[Array]
    histograms: dict[int, Array]


def checked_names(descriptors: str | Sequence[str]) -> tuple[str, ...]:
    """The names as a tuple without repeats."""
    names = tuple(dict.fromkeys([descriptors] if isinstance(descriptors, str) else descriptors))
    for name in names:
        if name not in WIDTHS:
            raise InputError(f"{name!r} is not a trajectory descriptor. {suggestion(str(name), WIDTHS)}")
    return names


def no_tracks(names: Sequence[str]) -> dict[str, Array]:
    """What `describe` gives for a frame on which nothing ends."""
    shapes = {"points": (STEPS + 1, 2), "scale": (), "traj": (2 * STEPS,)} | {name: (WIDTHS[name],) for name in names}
    return {name: np.empty((0, *shape), np.float32) for name, shape in shapes.items()}


def describe(
    frames: Iterable[list[Ended]], names: Sequence[str], spread: Callable[..., Iterator[Any]]
) -> Iterator[dict[str, Array]]:
    """For each frame's tracks, yield float32 `points` (n, 16, 2) in full-size pixels, `scale`, `traj` and `names`.

    Args:
        spread: A `map`, which may run on threads.
    """
    if not set(names).isdisjoint(HISTOGRAMS):
        frames = _with_histograms(frames, names, spread)
    return spread(partial(_rows, names=names), frames)


class _Crossing(NamedTuple):
    """A group of tracks at one of its steps."""

    group: Ended
    step: int
    flow: Array


def _with_histograms(
    frames: Iterable[list[Ended]], names: Sequence[str], spread: Callable[..., Iterator[Any]]
) -> Iterator[list[Ended]]:
    """Pass the tracks on 14 frames late, so that each past image is scanned once for all that cross it."""

    def crossings() -> Iterator[tuple[list[Ended], list[_Crossing]]]:
        recent: deque[list[Ended]] = deque([[]] * STEPS, STEPS)
        for groups in chain(frames, [[]] * (STEPS - 1)):
            recent.appendleft(groups)
            yield (
                recent[-1],
                [_Crossing(g, step, g.flows.popleft()) for step, ended in enumerate(recent) for g in ended],
            )

    def scan(job: tuple[list[Ended], list[_Crossing]]) -> list[Ended]:
        oldest, crossing = job
        by_level = defaultdict(list)
        for member in crossing:
            by_level[member.group.scale].append(member)
        for members in by_level.values():
            group, step, flow = members[0]
            points = np.concatenate([group.paths[:, step] for group, step, _ in members])
            values, start = patch_histograms(points, group.images[step], flow, names), 0
            for group, step, _ in members:
                group.histograms[step] = values[start : (start := start + len(group.paths))]
        return oldest

    return islice(spread(scan, crossings()), STEPS - 1, None)


def _rows(groups: list[Ended], names: Sequence[str]) -> dict[str, Array]:
    parts = [_level_rows(group, names) for group in groups]
    return {name: np.concatenate([none, *(part[name] for part in parts)]) for name, none in no_tracks(names).items()}


def _level_rows(group: Ended, names: Sequence[str]) -> dict[str, Array]:
    count, length = len(group.paths), np.linalg.norm(group.steps, axis=2).sum(axis=1, keepdims=True)
    rows = along_track(group.histograms) if group.histograms else {}
    if not set(names) <= set(HISTOGRAMS):
        rows |= cooccurrence_histograms(group.paths, group.images)
    return rows | {
        "points": group.paths * group.scale,
        "scale": np.full(count, group.scale),
        "traj": group.steps.reshape(count, -1) / length,
    }
