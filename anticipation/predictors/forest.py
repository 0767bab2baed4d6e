"""Decision trees as flat arrays, whose leaves list only the classes that they hold."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from anticipation.core import Array

LEAF = -1


@njit(cache=True, nogil=True)
def _vote(
    features: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    labels: Array,
    shares: Array,
    classes: int,
) -> Array:
    votes = np.zeros((len(features), classes), np.float32)
    for node_at_top in roots:
        for row in range(len(features)):
            node = node_at_top
            while columns[node] != LEAF:
                node = children[node, int(features[row, columns[node]] > thresholds[node])]
            for place in range(children[node, 0], children[node, 1]):
                votes[row, labels[place]] += shares[place]
    return votes / np.float32(len(roots))


@dataclass(frozen=True)
class Forest:
    """The trees of all members of a committee.

    Attributes:
        roots: The first node of each member's trees, shape (members, trees).
        columns: The feature that each node tests, or `LEAF`.
        children: The nodes for "at most the threshold" and for "above"; for a leaf, its range in `labels` and `shares`.
    """

    width: int
    classes: int
    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    labels: Array
    shares: Array

    def __post_init__(self) -> None:
        # Compiled code checks no index, and these arrays may come from a file.
        nodes, leaves = np.arange(len(self.columns)), self.columns == LEAF
        ranges = [
            (self.roots, 0, len(nodes)),
            (self.columns, LEAF, self.width),
            (self.children[~leaves], nodes[~leaves, None] + 1, len(nodes)),
            (self.children[leaves], 0, min(len(self.labels), len(self.shares)) + 1),
            (self.labels, 0, self.classes),
        ]
        shapes = self.thresholds.shape, self.children.shape
        if shapes != (nodes.shape, (len(nodes), 2)) or not all(
            ((a >= low) & (a < high)).all() for a, low, high in ranges
        ):
            raise ValueError("its trees lead outside their arrays")

    def probabilities(self, features: Array, members: Array | None = None) -> Array:
        """The mean over all trees, or for each row over those of one member."""
        parts = self.columns, self.thresholds, self.children, self.labels, self.shares, self.classes
        features = np.ascontiguousarray(features, np.float32).reshape(len(features), self.width)
        if members is None:
            return _vote(features, self.roots.ravel(), *parts)
        votes = np.empty((len(features), self.classes), np.float32)
        for member in np.unique(members):
            votes[members == member] = _vote(features[members == member], self.roots[member], *parts)
        return votes
