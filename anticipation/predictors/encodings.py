"""Turning any number of trajectories into one vector: a bag of words, or a Fisher vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anticipation.core import Array
from anticipation.predictors.probes import softmax, squared_norms

# The products of this many descriptors with 4,000 words stay in a processor's cache.
_DESCRIPTORS_AT_ONCE = 256


@dataclass(frozen=True)
class Projection:
    """Centred principal components: `axes` has shape (d, kept)."""

    mean: Array
    axes: Array

    def __call__(self, descriptors: Array) -> Array:
        """From shape (n, d) to (n, kept)."""
        return descriptors @ self.axes - self.mean @ self.axes


@dataclass(frozen=True)
class BagOfWords:
    """The square root of each word's share of the tracks (Kataoka 2016, section 3.1).

    Attributes:
        words: Shape (words, d).
    """

    projection: Projection | None
    words: Array

    @property
    def width(self) -> int:
        """The length of a vector."""
        return len(self.words)

    def code(self, descriptors: Array) -> Array:
        """The nearest word to each of the descriptors, shape (n,)."""
        return nearest(self.projection(descriptors) if self.projection else descriptors, self.words)

    def pool(self, codes: Array, places: Array) -> Array:
        """The vector of one or more coded tracks. A bag has no use for their places."""
        return np.sqrt(np.bincount(codes, minlength=self.width) / len(codes))


def nearest(points: Array, centres: Array) -> Array:
    """The position of the centre that is nearest to each point."""
    # With a column of ones, one product gives each distance, less a term that all centres share.
    sides = np.vstack([centres.T, -squared_norms(centres) / 2])
    padded, found = np.pad(points, ((0, 0), (0, 1)), constant_values=1), np.empty(len(points), np.intp)
    for first in range(0, len(points), _DESCRIPTORS_AT_ONCE):
        rows = slice(first, first + _DESCRIPTORS_AT_ONCE)
        found[rows] = (padded[rows] @ sides).argmax(axis=1)
    return found


@dataclass(frozen=True)
class Mixture:
    """Gaussians with diagonal covariances: `means` and `variances` have shape (gaussians, d)."""

    shares: Array
    means: Array
    variances: Array

    @cached_property
    def _quadratic(self) -> Array:
        constant = np.log(self.shares) - (np.log(self.variances) + self.means**2 / self.variances).sum(axis=1) / 2
        return np.vstack([constant, (self.means / self.variances).T, -0.5 / self.variances.T])

    def moments(self, points: Array) -> tuple[Array, Array, Array]:
        """Each Gaussian's part of the points' count (gaussians, 1), sum and sum of squares (gaussians, d)."""
        powers = np.hstack([np.ones_like(points[:, :1]), points, points**2])
        logs = powers @ self._quadratic
        # Far smaller posteriors would be subnormal numbers, which processors multiply a hundred times more slowly.
        totals = softmax(np.maximum(logs - logs.max(axis=1, keepdims=True), -30)).T @ powers
        return totals[:, :1], *np.split(totals[:, 1:], 2, axis=1)  # type: ignore[return-value]


@dataclass(frozen=True)
class FisherVector:
    """How the tracks pull at a mixture's means and variances, square-rooted and of length 1 (Wang and Schmid 2013).

    Attributes:
        mixture: Of a track's projected descriptor, followed by its place.
    """

    projection: Projection
    mixture: Mixture

    @property
    def width(self) -> int:
        """The length of a vector."""
        return 2 * self.mixture.means.size

    def code(self, descriptors: Array) -> Array:
        """The projected descriptors."""
        return self.projection(descriptors)

    def pool(self, codes: Array, places: Array) -> Array:
        """The vector of one or more coded tracks."""
        means, variances = self.mixture.means, self.mixture.variances
        count, total, squares = self.mixture.moments(np.hstack([codes, places]))
        shift = (total - count * means) / np.sqrt(variances)
        spread = ((squares - 2 * means * total + count * means**2) / variances - count) / 2**0.5
        vector = (np.hstack([shift, spread]) / np.sqrt(self.mixture.shares)[:, None]).ravel()
        return np.sign(vector) * np.sqrt(np.abs(vector) / max(np.abs(vector).sum(), 1e-12))


Encoding = BagOfWords | FisherVector
