"""What the forecaster remembers of one stream: running averages of its rows and their changes, at several scales."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from anticipation.core import Array, Seconds, Series, Times

_FURTHEST = np.float32(10)


@dataclass(frozen=True, slots=True)
class Trace:
    """All that is left of the rows so far.

    Attributes:
        newest: The time of the latest row.
        row: That row, encoded.
        averages: Shape (scales, 2 * components).
        weights: How many rows each scale's average stands for.
    """

    newest: Seconds
    row: Array
    averages: Array
    weights: Array


@njit(cache=True, nogil=True, error_model="numpy")
def _standardised(values: Array, mean: Array, inverse_deviation: Array) -> Array:
    """With shortened tails, and missing values at the mean."""
    rows, one = np.empty_like(values), np.float32(1)
    for row in range(len(values)):
        for column in range(len(mean)):
            standard = (values[row, column] - mean[column]) * inverse_deviation[column]
            # One wild reading would otherwise outweigh minutes of sound ones in the slow averages.
            standard = min(max(standard, -_FURTHEST), _FURTHEST) if standard == standard else np.float32(0)
            rows[row, column] = standard / np.sqrt(one + abs(standard))
    return rows


@njit(cache=True, nogil=True, error_model="numpy")
def _recall(
    stamps: Times,
    rows: Array,
    times: Times,
    scales: Array,
    hold: Seconds,
    usual_change: Array,
    newest: Seconds,
    row: Array,
    averages: Array,
    weights: Array,
) -> tuple[Array, Array, Seconds]:
    """The features at each time, how long the stream had been overdue by then, and the time of the last row."""
    components, span = len(row), averages.shape[1] + 1
    features, overdue = np.empty((len(times), len(scales) * span), np.float32), np.empty(len(times))
    fresh, taken = np.empty(2 * components, np.float32), 0
    for moment in range(len(times)):
        while taken < len(stamps) and stamps[taken] <= times[moment]:
            for column in range(components):
                fresh[column] = rows[taken, column]
                change = abs(rows[taken, column] - row[column]) - usual_change[column]
                fresh[components + column] = change if newest > -np.inf else 0.0
                row[column] = rows[taken, column]
            for scale in range(len(scales)):
                weights[scale] = 1 + weights[scale] * np.exp((newest - stamps[taken]) / scales[scale])
                share = np.float32(1 / weights[scale])
                for column in range(2 * components):
                    averages[scale, column] += share * (fresh[column] - averages[scale, column])
            newest = stamps[taken]
            taken += 1
        overdue[moment] = max(times[moment] - newest - hold, 0.0)
        for scale in range(len(scales)):
            left = np.float32(np.exp(-min(overdue[moment] / scales[scale], 40.0)))
            for column in range(2 * components):
                # A tree cannot subtract, so each slower scale is given as its difference from the one before.
                value = 1.5 * (averages[scale - 1, column] - averages[scale, column]) if scale else averages[0, column]
                features[moment, scale * span + column] = left * value
            features[moment, scale * span + span - 1] = 1 - left
    return features, overdue, newest


@dataclass(frozen=True)
class Sense:
    """Turns one track into features at any moment, at a cost that does not depend on how long it has run.

    Once the rows stop, each scale fades to the training mean at its own pace, and a further feature says how far.

    Attributes:
        mean: Of each column, and `inverse_deviation` likewise.
        projection: Onto the principal components, for a wide track.
        usual_change: The mean step of each component from one row to the next.
        scales: The time constants of the averages.
        hold: How long a row stays fresh.
    """

    mean: Array
    inverse_deviation: Array
    projection: Array | None
    usual_change: Array
    scales: Array
    hold: Seconds

    def __post_init__(self) -> None:
        # Compiled code checks no index, and these arrays may come from a file.
        components = self.mean.shape if self.projection is None else self.projection.shape[1:]
        if (self.mean.ndim, self.inverse_deviation.shape, self.usual_change.shape) != (1, self.mean.shape, components):
            raise ValueError("the arrays of a stream's memory do not fit together")

    @property
    def width(self) -> int:
        """How many features it gives."""
        return len(self.scales) * (2 * len(self.usual_change) + 1)

    def encode(self, values: Array) -> Array:
        """Standardise and project rows."""
        values = np.ascontiguousarray(values, np.float32).reshape(len(values), len(self.mean))
        rows = _standardised(values, self.mean, self.inverse_deviation)
        # In float32 a product's rounding depends on how many rows it has, and a tree could then branch otherwise live.
        return rows if self.projection is None else (rows.astype(np.float64) @ self.projection).astype(np.float32)

    def recall(self, rows: Series | None, times: Times, trace: Trace | None) -> tuple[Array, Array, Trace]:
        """The features at each time, how many seconds the stream was overdue then, and the trace for the next call.

        Args:
            rows: Those since the last call, up to the last of `times`.
        """
        components, scales = len(self.usual_change), len(self.scales)
        if trace is None:
            nothing = np.zeros((scales, 2 * components), np.float32)
            trace = Trace(-np.inf, nothing[0, :components], nothing, np.zeros(scales))
        kept = trace.row.copy(), trace.averages.copy(), trace.weights.copy()
        stamps = rows.times if rows else np.empty(0)
        values = self.encode(rows.values) if rows else np.empty((0, components), np.float32)
        features, overdue, newest = _recall(
            stamps, values, times, self.scales, self.hold, self.usual_change, trace.newest, *kept
        )
        return features, overdue, Trace(newest, *kept)
