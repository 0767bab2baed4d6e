"""Everything that is said about a finished track, by name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anticipation.core import Array, InputError, suggestion
from anticipation.features.trajectories.cooccurrence import cooccurrence_histograms
from anticipation.features.trajectories.histograms import flow_histograms, gradient_histograms

WIDTHS = {"hog": 96, "hof": 108, "mbhx": 96, "mbhy": 96, "cohog": 1152, "ecohog": 1152}
STANDARD = ("hog", "hof", "mbhx", "mbhy")


class Ended(NamedTuple):
    """The tracks of one level that end on one frame, with what is needed to describe them.

    Attributes:
        paths: Shape (n, 16, 2), in level pixels.
        steps: Shape (n, 15, 2): the motion at each point, less the camera's where that is removed.
        images: The 15 padded grey images that the steps leave.
        flows: The 15 padded flows that `steps` were read from.
    """

    scale: np.float32
    paths: Array
    steps: Array
    images: tuple[Array, ...]
    flows: tuple[Array, ...]


def checked_names(descriptors: str | Sequence[str]) -> tuple[str, ...]:
    """The names as a tuple without repeats."""
    names = tuple(dict.fromkeys([descriptors] if isinstance(descriptors, str) else descriptors))
    for name in names:
        if name not in WIDTHS:
            raise InputError(f"{name!r} is not a trajectory descriptor. {suggestion(str(name), WIDTHS)}")
    return names


def describe(groups: Sequence[Ended], names: Sequence[str]) -> dict[str, Array]:
    """float32 rows for all `groups`: `points` (n, 16, 2) in full-size pixels, `scale`, `traj`, `names`."""
    shapes = {"points": (16, 2), "scale": (), "traj": (30,)} | {name: (WIDTHS[name],) for name in names}
    parts = [_describe_level(group, names) for group in groups]
    return {
        name: np.concatenate([np.empty((0, *shape), np.float32), *(part[name] for part in parts)])
        for name, shape in shapes.items()
    }


def _describe_level(ended: Ended, names: Sequence[str]) -> dict[str, Array]:
    scale, paths, steps, images, flows = ended
    length = np.linalg.norm(steps, axis=2).sum(axis=1, keepdims=True)
    rows = {"points": paths * scale, "scale": np.full(len(paths), scale), "traj": steps.reshape(-1, 30) / length}
    for name, source, plane in ("hog", images, 0), ("mbhx", flows, 0), ("mbhy", flows, 1):
        if name in names:
            rows[name] = gradient_histograms(paths, source, plane)
    if "hof" in names:
        rows["hof"] = flow_histograms(paths, flows)
    if "cohog" in names or "ecohog" in names:
        rows |= cooccurrence_histograms(paths, images)
    return rows
