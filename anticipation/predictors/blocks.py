"""The parts of a clip's description: its frames, its trajectories, and its other streams.

Each kind reads one track. `spans` says which rows it needs for the windows from `since` to `times`, and `describe`
gives one array of shape (windows, width) for each of its `names`, with NaN for what is missing.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from anticipation.core import MICROSECOND, Array, Seconds, Series, Times, snap
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.windows import Pyramid
from anticipation.predictors.encodings import Encoding

MOST_TRACKED: Seconds = 20
"""A longer window is described by the tracks of this many single seconds, spread evenly."""

TRAJECTORIES = "/trajectories"
"""What follows a video's name in that of the track of its trajectories."""


@dataclass(frozen=True)
class FrameBlocks:
    """A few frames' embeddings, from the middles of equal parts of the window (Kataoka 2016, section 3.2).

    Attributes:
        names: `cnn` is their mean, `st_cnn` all of them in time order, and `change` the same less their mean,
            which takes away the person and the room.
    """

    names: tuple[str, ...]
    frames: int
    rate: float
    width: int

    def spans(self, since: Times, times: Times) -> Array:
        """The chosen ticks, each as a stretch of no length."""
        return self._ticks(since, times).reshape(-1, 1).repeat(2, axis=1)

    def describe(self, rows: Series | None, since: Times, times: Times) -> list[Array]:
        """A frame that is absent is replaced by the nearest of the window's others."""
        frames = np.full((len(times), self.frames, self.width), np.nan, np.float32)
        if rows:
            ticks, order = self._ticks(since, times), np.arange(self.frames)
            found = np.searchsorted(rows.times, ticks).clip(max=len(rows) - 1)
            present = rows.times[found] == ticks
            stand_ins = np.where(present[:, None], np.abs(order - order[:, None]), self.frames).argmin(axis=2)
            seen = present.any(axis=1)
            frames[seen] = rows.values[np.take_along_axis(found, stand_ins, axis=1)[seen]]
        views = {
            "cnn": lambda: frames.mean(axis=1),
            "st_cnn": lambda: frames.reshape(len(times), -1),
            "change": lambda: (frames - frames.mean(axis=1, keepdims=True)).reshape(len(times), -1),
        }
        return [views[name]() for name in self.names]

    def _ticks(self, since: Times, times: Times) -> Times:
        last = last_tick(times, self.rate)[:, None]
        first = np.minimum(last_tick(since - MICROSECOND, self.rate)[:, None] + 1, last)
        return tick_times(first + (2 * np.arange(self.frames) + 1) * (last - first + 1) // (2 * self.frames), self.rate)


@dataclass(frozen=True)
class TrajectoryBlocks:
    """The tracks that end in the window, encoded descriptor by descriptor. Stillness is a vector of zeros.

    Attributes:
        columns: Where each descriptor begins and ends in a row.
    """

    columns: Mapping[str, tuple[int, int]]
    encodings: Mapping[str, Encoding]

    @property
    def names(self) -> tuple[str, ...]:
        """The descriptors."""
        return tuple(self.encodings)

    def spans(self, since: Times, times: Times) -> Array:
        """The windows, or the parts of long ones that are used."""
        return np.concatenate(list(map(_stretches, since, times)))

    def members(self, rows: Series, since: Seconds, time: Seconds) -> tuple[Array, Array]:
        """The positions of a window's tracks, and their places: across the frame, down it, and along the window."""
        first, last = _stretches(since, time).T
        edges = np.searchsorted(rows.times, first), np.searchsorted(rows.times, last, side="right")
        chosen = np.concatenate(list(map(np.arange, *edges)))
        progress = (rows.times[chosen] - since) / max(time - since, MICROSECOND)
        return chosen, np.column_stack([rows.values[chosen, :2], progress]).astype(np.float32)

    def describe(self, rows: Series | None, since: Times, times: Times) -> list[Array]:
        """A track that several windows share is coded once."""
        blocks = [np.zeros((len(times), encoding.width), np.float32) for encoding in self.encodings.values()]
        if not rows:
            return blocks
        windows = [self.members(rows, *window) for window in zip(since, times, strict=True)]
        used = np.unique(np.concatenate([chosen for chosen, _ in windows]))
        for block, (name, encoding) in zip(blocks, self.encodings.items(), strict=True):
            codes = encoding.code(rows.values[used, slice(*self.columns[name])].astype(np.float32))
            for vector, (chosen, places) in zip(block, windows, strict=True):
                if len(chosen):
                    vector[:] = encoding.pool(codes[np.searchsorted(used, chosen)], places)
        return blocks


def _stretches(since: Seconds, time: Seconds) -> Array:
    if snap(time - since) <= MOST_TRACKED:
        return np.array([[since, time]])
    ends = np.linspace(since + 1, time, int(MOST_TRACKED))
    return snap(np.column_stack([ends - 1 + MICROSECOND, ends]))


@dataclass(frozen=True)
class PooledBlocks:
    """A sensor's features or ready-made ones, averaged over the window, its halves and its quarters."""

    width: int

    names = ("pooled",)

    def spans(self, since: Times, times: Times) -> Array:
        """The windows."""
        return np.column_stack([since, times])

    def describe(self, rows: Series | None, since: Times, times: Times) -> list[Array]:
        """The temporal pyramid."""
        return [Pyramid().describe({"": rows} if rows else {}, {"": self.width}, times, since)]


Blocks = FrameBlocks | TrajectoryBlocks | PooledBlocks


def in_order(described: Mapping[str, list[Array]]) -> list[Array]:
    """Every track's blocks. Where a video's frames are missing, its lack of trajectories is no sign of stillness."""
    for track, frames in described.items():
        for block in described.get(track + TRAJECTORIES, ()):
            block[np.isnan(frames[0][:, 0])] = np.nan
    return [block for blocks in described.values() for block in blocks]
