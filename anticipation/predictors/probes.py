"""Fitted classifiers on vectors. scikit-learn fits them; they keep only arrays, and predict in NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from anticipation.core import Array

# An SVM compares every pair of classes; this bounds the numbers that it holds at once.
_DUELS_AT_ONCE = 1 << 22
_TIE_BREAK = 1e-4


class Comparison:
    """Products and distances between queries (m, d) and training vectors (n, d), computed once for all probes."""

    def __init__(self, queries: Array, support: Array, support_norms: Array | None = None) -> None:
        self.queries, self.support = np.asarray(queries, dtype=np.float64), np.asarray(support, dtype=np.float64)
        self._support_norms = squared_norms(self.support) if support_norms is None else support_norms

    def part(self, queries: Array, support: Array) -> "Comparison":
        """The comparison of some of the queries with some of the training vectors."""
        return _Part(self, queries, support)

    @cached_property
    def products(self) -> Array:
        """Shape (m, n)."""
        return self.queries @ self.support.T

    @cached_property
    def squared_distances(self) -> Array:
        """Shape (m, n)."""
        return np.maximum(squared_norms(self.queries)[:, None] + self._support_norms - 2 * self.products, 0)

    @cached_property
    def nearest_first(self) -> Array:
        """The training vectors' positions by distance from each query, shape (m, n)."""
        return np.argsort(self.squared_distances, axis=1)

    def kernel(self, gamma: float | None) -> Array:
        """The RBF kernel with this gamma, or the linear kernel."""
        return self.products if gamma is None else np.exp(-gamma * self.squared_distances)


class _Part(Comparison):
    """Holds positions only: copies of the vectors for each inner fold would take most of a run's memory."""

    def __init__(self, whole: Comparison, queries: Array, support: Array) -> None:
        self._whole, self._queries, self._support = whole, queries, support
        self._support_norms = whole._support_norms[support]

    @property
    def queries(self) -> Array:  # type: ignore[override]
        return self._whole.queries[self._queries]

    @property
    def support(self) -> Array:  # type: ignore[override]
        return self._whole.support[self._support]

    @cached_property
    def products(self) -> Array:
        return self._whole.products[np.ix_(self._queries, self._support)]


def squared_norms(vectors: Array) -> Array:
    """Of each row."""
    return np.einsum("ij,ij->i", vectors, vectors)


def softmax(scores: Array) -> Array:
    """Of each row."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def tempered(scores: Array) -> Array:
    """Logits in the order of the scores, in which a small lead counts for more than a large one adds."""
    return -2 * np.sqrt(1 + scores.max(axis=1, keepdims=True) - scores)


@dataclass(frozen=True)
class SupportVectorMachine:
    """One-against-one SVMs in LIBSVM's layout; a positive decision favours the first class of a pair.

    Attributes:
        rows: The support vectors' positions among the training vectors, class by class.
        counts: How many belong to each class.
        dual: Their coefficients against each other class, shape (classes - 1, rows).
    """

    gamma: float | None
    rows: Array
    counts: Array
    dual: Array
    intercepts: Array

    def scores(self, comparison: Comparison) -> Array:
        """Minus the hinge loss that each class would have; the class with the most votes comes first."""
        kernel = comparison.kernel(self.gamma)[:, self.rows]
        step = max(1, _DUELS_AT_ONCE // len(self.counts) ** 2)
        return np.concatenate([self._score(kernel[first : first + step]) for first in range(0, len(kernel), step)])

    @cached_property
    def _layout(self) -> tuple[list[tuple[slice, Array]], Array, Array]:
        ends = np.cumsum(self.counts).tolist()
        first, second = np.triu_indices(len(ends), 1)
        return [(block, self.dual[:, block].T.copy()) for block in map(slice, [0, *ends], ends)], first, second

    def _score(self, kernel: Array) -> Array:
        blocks, first, second = self._layout
        shares = np.array([kernel[:, block] @ dual for block, dual in blocks]).swapaxes(0, 1)
        decisions = shares[:, first, second - 1] + shares[:, second, first] + self.intercepts
        margins = np.zeros((len(kernel), len(blocks), len(blocks)))
        margins[:, first, second], margins[:, second, first] = decisions, -decisions
        scores = -np.maximum(1 - margins, 0).sum(axis=2)
        votes = (margins > 0).sum(axis=2)
        # Margins make far sharper probabilities than votes do, but the SVM's answer is the vote's.
        winners = np.where(votes == votes.max(axis=1, keepdims=True), scores, -np.inf).argmax(axis=1)
        scores[np.arange(len(scores)), winners] = scores.max(axis=1) + _TIE_BREAK
        return scores


@dataclass(frozen=True)
class NearestNeighbours:
    """A vote of the `k` nearest training vectors, whose classes are `labels`."""

    k: int
    weights: Literal["uniform", "distance"]
    labels: Array

    def scores(self, comparison: Comparison) -> Array:
        """Each class's share of the vote. Of equal classes, the one with the nearest member comes first."""
        order = comparison.nearest_first
        queries, ranked = np.arange(len(order))[:, None], self.labels[order]
        squared = comparison.squared_distances[queries, order[:, : self.k]]
        weights = np.maximum(squared, 1e-24) ** -0.5 if self.weights == "distance" else np.ones_like(squared)
        classes = self.labels.max() + 1
        shares, best_rank = np.zeros((len(order), classes)), np.full(len(order) * classes, len(self.labels))
        np.add.at(shares, (queries, ranked[:, : self.k]), weights / weights.sum(axis=1, keepdims=True))
        np.minimum.at(best_rank, (queries * classes + ranked).ravel(), np.tile(np.arange(len(self.labels)), len(order)))
        return shares + _TIE_BREAK / (1 + best_rank.reshape(shares.shape))


@dataclass(frozen=True)
class Linear:
    """Scores that are linear in the vector: `weights` has shape (d, classes)."""

    weights: Array
    intercepts: Array

    def scores(self, comparison: Comparison) -> Array:
        """The logits."""
        return comparison.queries @ self.weights + self.intercepts


Scorer = SupportVectorMachine | NearestNeighbours | Linear


@dataclass(frozen=True)
class Probe:
    """A classifier with calibrated probabilities.

    Attributes:
        support: The training vectors, shape (n, d); none for a linear scorer.
        sharpness: The inverse temperature. It scales the logits, so calibration never changes their order.
    """

    support: Array
    scorer: Scorer
    sharpness: float

    @cached_property
    def _reference(self) -> tuple[Array, Array]:
        support = self.support.astype(np.float64)
        return support, squared_norms(support)

    def probabilities(self, vectors: Array) -> Array:
        """Shape (m, classes), for vectors of shape (m, d)."""
        return self.judge(Comparison(vectors, *self._reference))

    def judge(self, comparison: Comparison) -> Array:
        """The probabilities for queries that have already been compared with the training vectors."""
        return softmax(self.sharpness * tempered(self.scorer.scores(comparison)))
