"""Kataoka's recognizer: a linear model on the blocks that describe the last few seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from anticipation.core import Array, Seconds, Times, Tracks, snap
from anticipation.predictors.blocks import Blocks, in_order
from anticipation.predictors.probes import softmax
from anticipation.predictors.scaling import Scaler

_WINDOWS_AT_ONCE = 64


@dataclass(frozen=True)
class Recognizer:
    """Names the activity of the window that ends at each time.

    Attributes:
        window: How far it looks back: the usual length of the clips that it was trained on.
        blocks: How each track is described.
        scalers: One for each block, in order.
        weights: For each block, shape (its width, classes). They give calibrated logits.
        prior: The training frequencies, which are the answer when the window holds nothing at all.
    """

    classes: tuple[str, ...]
    window: Seconds
    blocks: Mapping[str, Blocks]
    scalers: tuple[Scaler, ...]
    weights: tuple[Array, ...]
    intercepts: Array
    prior: Array

    def past(self, rate: float) -> Seconds:
        """The window, and the tick before it, which stands in when the window holds none."""
        return self.window + 1 / rate

    def predict(self, tracks: Tracks, times: Times, state: None = None) -> tuple[Array, None]:
        """Give the probabilities at each time. There is no state."""
        answers = np.empty((len(times), len(self.classes)))
        for first in range(0, len(times), _WINDOWS_AT_ONCE):
            ends = times[first : first + _WINDOWS_AT_ONCE]
            since = snap(np.maximum(ends - self.window, 0))
            parts = {track: kind.describe(tracks.get(track), since, ends) for track, kind in self.blocks.items()}
            answers[first : first + len(ends)] = self.classify(in_order(parts))
        return answers, None

    def classify(self, described: Sequence[Array]) -> Array:
        """The probabilities for windows that are given block by block, each of shape (windows, its width)."""
        parts = zip(described, self.scalers, self.weights, strict=True)
        logits = sum(scaler(block) @ weights for block, scaler, weights in parts) + self.intercepts
        blank = np.all([np.isnan(block).all(axis=1) for block in described], axis=0)
        return np.where(blank[:, None], self.prior, softmax(logits.astype(np.float64)))
