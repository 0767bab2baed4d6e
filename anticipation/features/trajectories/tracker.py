"""The engine: frames go in, and the tracks that end on each come out."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from anticipation.core import Array, InputError
from anticipation.features.trajectories.camera import camera_motion, undo_motion
from anticipation.features.trajectories.corners import corner_strength, seedable
from anticipation.features.trajectories.descriptors import Ended, describe
from anticipation.features.trajectories.flow import optical_flow, quadratic_fits
from anticipation.features.trajectories.patches import with_margin
from anticipation.features.trajectories.pyramids import PATCH, appearance_pyramid, levels
from anticipation.features.trajectories.threads import threaded_map
from anticipation.features.trajectories.tracking import STEPS, LiveTracks, steps_along

_LARGEST_SIDE = 4096  # The flow kernel counts pixels in float32, which is exact up to 4096 squared.
_GOLDEN = (5**0.5 - 1) / 2


class Frame(NamedTuple):
    """One input.

    Attributes:
        grey: uint8 of shape (h, w), which the tracker may keep.
        background: uint8 of the same shape, zero on people.
        quota: The most tracks to describe of those that end here. None keeps all.
    """

    grey: Array
    background: Array | None = None
    quota: int | None = None


class _Prepared(NamedTuple):
    """What needs one frame only. Lists run over levels."""

    frame: Frame
    strength: Array
    fits: list[Array]
    images: list[Array]
    seedable: list[Array]


class _Motion(NamedTuple):
    """Tracks follow the `raw` flow and are described by the padded `own` flow. The first frame has neither."""

    quota: int | None
    images: list[Array]
    seedable: list[Array]
    raw: list[Array]
    own: list[Array]


def check_size(height: int, width: int, subject: str = "The frames") -> None:
    """Refuse frames that cannot be tracked."""
    if min(height, width) < PATCH:
        raise InputError(
            f"{subject} would be tracked at {width}x{height} pixels, but a track's patch needs {PATCH}x{PATCH}. "
            "Use larger frames."
        )
    if max(height, width) > _LARGEST_SIDE:
        raise InputError(
            f"{subject} would be tracked at {width}x{height} pixels, but the limit is {_LARGEST_SIDE} a side. "
            "Scale them down."
        )


class Tracker:
    """Follows one video whose frames are all of one size, remembering the last 15."""

    def __init__(self, height: int, width: int, stabilize: bool, descriptors: Sequence[str]) -> None:
        check_size(height, width)
        self.shape = height, width
        self._stabilize, self._descriptors = stabilize, descriptors
        self._live = [LiveTracks(level) for level in levels(height, width)]
        self._last: _Prepared | None = None
        self._images: deque[list[Array]] = deque(maxlen=STEPS)
        self._flows: deque[list[Array]] = deque(maxlen=STEPS)
        self._seen = 0

    def feed(self, frames: Iterable[Frame]) -> Iterator[dict[str, Array]]:
        """For each frame, yield `describe` of the tracks that end on it, ordered by level and then by seeding."""
        # Only `_follow` needs the frames in order, and it is the cheapest stage.
        with threaded_map() as spread:
            motions = spread(self._measure, self._paired(spread(_prepare, frames)))
            yield from describe(map(self._follow, motions), self._descriptors, spread)

    def _paired(self, frames: Iterable[_Prepared]) -> Iterator[tuple[_Prepared | None, _Prepared]]:
        for later in frames:
            earlier, self._last = self._last, later
            yield earlier, later

    def _measure(self, pair: tuple[_Prepared | None, _Prepared]) -> _Motion:
        earlier, later = pair
        raw = own = optical_flow(earlier.fits, later.fits) if earlier else []
        if earlier and self._stabilize:
            homography = camera_motion(earlier.strength, raw[0], later.frame.background)
            steady = undo_motion(earlier.frame.grey, later.frame.grey, homography)
            own = optical_flow(earlier.fits, quadratic_fits(steady))
        return _Motion(later.frame.quota, later.images, later.seedable, raw, [with_margin(flow) for flow in own])

    def _follow(self, motion: _Motion) -> list[Ended]:
        groups = []
        if motion.raw:
            self._flows.append(motion.own)
            for level, (live, flow) in enumerate(zip(self._live, motion.raw, strict=True)):
                paths = live.advance(flow)
                if len(paths) and motion.quota != 0:
                    groups.append(self._ended(level, paths))
        for live, squares in zip(self._live, motion.seedable, strict=True):
            live.seed(squares)
        self._images.append(motion.images)
        self._seen += 1
        return [group for group in self._sample(groups, motion.quota) if len(group.paths)]

    def _ended(self, level: int, paths: Array) -> Ended:
        scale = levels(*self.shape)[level].scale
        images, flows = (tuple(frame[level] for frame in past) for past in (self._images, self._flows))
        steps = steps_along(paths, flows)
        if self._stabilize:
            moved_by_itself = np.linalg.norm(steps * scale, axis=2).max(axis=1) > 1
            paths, steps = paths[moved_by_itself], steps[moved_by_itself]
        return Ended(scale, paths, steps, images, deque(flows), {})

    def _sample(self, groups: list[Ended], quota: int | None) -> list[Ended]:
        """Evenly spaced tracks, so that every level and region has its share, from a start that moves each frame."""
        ends = np.cumsum([0, *(len(group.paths) for group in groups)])
        if quota is None or ends[-1] <= quota:
            return groups
        chosen = np.zeros(ends[-1], bool)
        chosen[(np.arange(quota) * ends[-1] + int(self._seen * _GOLDEN % 1 * ends[-1])) // quota] = True
        return [
            group._replace(paths=group.paths[kept], steps=group.steps[kept])
            for group, kept in zip(groups, np.split(chosen, ends[1:-1]), strict=True)
        ]


def _prepare(frame: Frame) -> _Prepared:
    images = [with_margin(image[None]) for image in appearance_pyramid(frame.grey)]
    strengths = [corner_strength(image) for image in images]
    fits = list(quadratic_fits(frame.grey))
    return _Prepared(frame, strengths[0], fits, images, [seedable(each) for each in strengths])
