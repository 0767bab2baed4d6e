"""Pooling feature rows over time: the temporal pyramid (Rotondo 2019, section 4.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from anticipation.core import MICROSECOND, Array, InputError, Seconds, Series, Times, Tracks, snap, suggestion
from anticipation.features.extractor import last_tick
from anticipation.features.resampling import PERIOD_SAMPLES, reach

_MOST_LEVELS = 8


@njit(cache=True, nogil=True, error_model="numpy")
def _pool(values: Array, edges: Array, levels: int, use_max: bool) -> Array:
    """Pool the rows between `edges`, shape (windows, finest cells + 1), at every level; NaN for an empty cell."""
    cells, width = 2**levels - 1, values.shape[1]
    pooled = np.empty((len(edges), cells, width), np.float32)
    totals, counts = np.empty((cells, width)), np.empty((cells, width))
    for window in range(len(edges)):
        totals[:] = -np.inf if use_max else 0.0
        counts[:] = 0
        # Cells are numbered like a binary heap, so that cell c is made of cells 2c + 1 and 2c + 2.
        for cell in range(cells - 1, -1, -1):
            finest = cell - cells // 2
            if finest >= 0:
                for row in range(edges[window, finest], edges[window, finest + 1]):
                    for column in range(width):
                        value = values[row, column]
                        if not np.isnan(value):
                            total = totals[cell, column]
                            totals[cell, column] = max(total, value) if use_max else total + value
                            counts[cell, column] += 1
            else:
                for column in range(width):
                    left, right = totals[2 * cell + 1, column], totals[2 * cell + 2, column]
                    totals[cell, column] = max(left, right) if use_max else left + right
                    counts[cell, column] = counts[2 * cell + 1, column] + counts[2 * cell + 2, column]
            for column in range(width):
                count = counts[cell, column]
                pooled[window, cell, column] = totals[cell, column] / (1 if use_max else count) if count else np.nan
    return pooled.reshape(len(edges), cells * width)


@dataclass(frozen=True)
class Pyramid:
    """Describes a window by its whole, its halves, its quarters and so on, coarsest level first.

    Attributes:
        window: Its length; the paper's is 64 frames at 30 Hz. It stretches to hold 8 rows of a slow track.
    """

    window: Seconds = 64 / 30
    levels: int = 3
    pool: Literal["mean", "max"] = "mean"

    def __post_init__(self) -> None:
        if self.pool not in ("mean", "max"):
            raise InputError(f"The pyramid cannot pool by {self.pool!r}. {suggestion(self.pool, ['mean', 'max'])}")
        if not (self.window > 0 and 1 <= self.levels <= _MOST_LEVELS):
            raise InputError(f"The pyramid needs a window above 0 s and 1 to {_MOST_LEVELS} levels.")

    @property
    def cells(self) -> int:
        """How many times wider than a track's row its description is."""
        return 2**self.levels - 1

    def past(self, rate: float) -> Seconds:
        """How far before a cut-off the rows of a track with ticks at `rate` may be needed."""
        return self._length(rate) + 1 / rate

    def describe(self, tracks: Tracks, widths: Mapping[str, int], times: Times, since: Times | None = None) -> Array:
        """Describe the window that closes at each time.

        Args:
            tracks: One recording's feature rows.
            widths: The tracks to use, in order, with the length of their rows.
            times: Cut-offs, shape (n,).
            since: Where each window opens, if it is a whole interval and not a trailing window.

        Returns:
            Shape (n, cells * sum of widths), float32; NaN where a cell holds no row.
        """
        blocks = []
        for name, width in widths.items():
            if name in tracks and len(series := tracks[name]):
                edges = np.searchsorted(series.times, self._edges(series, times, since), side="right")
                values = np.ascontiguousarray(series.values, dtype=np.float32)
                blocks.append(_pool(values, edges, self.levels, self.pool == "max"))
            else:
                blocks.append(np.full((len(times), self.cells * width), np.nan, np.float32))
        return np.concatenate(blocks, axis=1)

    @cached_property
    def _fractions(self) -> Array:
        return np.linspace(1, 0, 2 ** (self.levels - 1) + 1)

    def _length(self, rate: float) -> Seconds:
        return max(self.window, PERIOD_SAMPLES / rate)

    def _edges(self, series: Series, times: Times, since: Times | None) -> Times:
        if since is not None:
            closes, lengths = times, times - since + MICROSECOND
        elif series.rate:
            # Edges midway between ticks give every cell its exact share of rows, whatever the rounding.
            closes = (last_tick(times, series.rate) + 0.5) / series.rate
            lengths = np.full(len(times), self._length(series.rate))
        else:
            closes, lengths = times, np.maximum(self.window, reach(series.times, times, PERIOD_SAMPLES))
        edges = closes[:, None] - lengths[:, None] * self._fractions
        return np.minimum(snap(edges), times[:, None])


def temporal_pyramid(steps: ArrayLike, levels: int = 3, pool: Literal["mean", "max"] = "mean") -> Array:
    """Pool clips of shape (batch, time, dim) into shape (batch, (2**levels - 1) * dim), coarsest level first."""
    pyramid = Pyramid(levels=levels, pool=pool)
    clips = np.ascontiguousarray(steps, dtype=np.float32)
    if clips.ndim != 3:
        raise InputError(f"Clips must have shape (batch, time, dim), not {clips.shape}.")
    batch, length, width = clips.shape
    edges = np.linspace(0, length, 2 ** (levels - 1) + 1).astype(np.int64) + length * np.arange(batch)[:, None]
    return _pool(clips.reshape(-1, width), edges, levels, pyramid.pool == "max")
