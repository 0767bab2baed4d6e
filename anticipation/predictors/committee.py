"""A few small networks that answer together, in NumPy, so that a saved model loads without torch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anticipation.core import Array


def softmax(scores: Array) -> Array:
    """Along the last axis. SciPy's spends several times as long on checks, which a live step would feel."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Committee:
    """Each member was trained without one inner fold, and so can give an honest opinion on that fold.

    Attributes:
        weights: Of the hidden layers and then of each head, in shape (members, inputs, outputs).
        biases: Likewise, in shape (members, 1, outputs).
        depth: How many of those are hidden layers.
    """

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    depth: int

    @cached_property
    def _in_double(self) -> list[Array]:
        return [weight.astype(np.float64) for weight in self.weights]

    def scores(self, features: Array, members: Array | None = None) -> list[Array]:
        """Each head's logits, in the features' precision.

        Args:
            members: For each row, the one member to ask. By default the logits of all are averaged.
        """
        if members is None:
            return self._ask(features, slice(None))
        # A stream may be absent from the last folds. No member saw those, so any will do.
        members = np.minimum(members, len(self.weights[0]) - 1)
        heads = [np.empty((len(features), head.shape[2]), features.dtype) for head in self.weights[self.depth :]]
        for member in np.unique(members):
            rows = members == member
            for head, scores in zip(heads, self._ask(features[rows], slice(member, member + 1)), strict=True):
                head[rows] = scores
        return heads

    def _ask(self, features: Array, members: slice) -> list[Array]:
        weights = self._in_double if features.dtype == np.float64 else self.weights
        layers = [(weight[members], bias[members]) for weight, bias in zip(weights, self.biases, strict=True)]
        for weight, bias in layers[: self.depth]:
            features = np.maximum(features @ weight + bias, 0)
        count, rows, width = features.shape
        side_by_side = features.transpose(1, 0, 2).reshape(rows, count * width)
        return [
            (side_by_side @ weight.reshape(count * width, -1) + bias.sum(axis=0)) / count
            for weight, bias in layers[self.depth :]
        ]
