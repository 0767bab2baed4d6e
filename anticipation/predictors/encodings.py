"""Turning any number of trajectories into one vector: a bag of words, or a Fisher vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from anticipation.core import Array
from anticipation.features.cuda import cuda_device, on_device
from anticipation.predictors.probes import squared_norms

# The products of this many descriptors with 4,000 words stay in a processor's cache.
_DESCRIPTORS_AT_ONCE = 256
# With fewer descriptors or words, copying them to a GPU or rounding them takes longer than it saves.
_FEWEST_FOR_CUDA, _FEWEST_TO_ROUND = 2048, 256
# A Gaussian that no track comes near must not have its rounding errors stretched to full length.
_FAINTEST_PULL = 1e-3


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
    if device := _device_for(points):
        return on_device(device, _best_sides, _with_ones(points), sides)
    if min(len(points), len(centres)) >= _FEWEST_TO_ROUND:
        from anticipation.predictors.rounded_search import AVAILABLE, rounded_search

        if AVAILABLE:
            found, doubtful = rounded_search(points, centres)
            found[doubtful] = _best_sides(np, _with_ones(points[doubtful]), sides)
            return found
    return _best_sides(np, _with_ones(points), sides)


def _device_for(points: Array) -> str | None:
    return cuda_device() if len(points) >= _FEWEST_FOR_CUDA else None


def _with_ones(points: Array) -> Array:
    return np.pad(points, ((0, 0), (0, 1)), constant_values=1)


def _best_sides(library: Any, points: Any, sides: Any) -> Any:
    step = _DESCRIPTORS_AT_ONCE if library is np else _FEWEST_FOR_CUDA
    firsts = range(0, max(len(points), 1), step)
    return library.concat([(points[first : first + step] @ sides).argmax(1) for first in firsts])


def _weighted_powers(library: Any, quadratic: Any, powers: Any) -> Any:
    logs = quadratic @ powers.T
    # Far smaller posteriors would be subnormal numbers, which processors multiply a hundred times more slowly.
    weights = library.exp((logs - library.amax(logs, 0)).clip(min=-30))
    return (weights / weights.sum(0)) @ powers


@dataclass(frozen=True)
class Mixture:
    """Gaussians with diagonal covariances: `means` and `variances` have shape (gaussians, d)."""

    shares: Array
    means: Array
    variances: Array

    @cached_property
    def _quadratic(self) -> Array:
        constant = np.log(self.shares) - (np.log(self.variances) + self.means**2 / self.variances).sum(axis=1) / 2
        return np.column_stack([constant, self.means / self.variances, -0.5 / self.variances])

    def moments(self, points: Array) -> tuple[Array, Array, Array]:
        """Each Gaussian's part of the points' count (gaussians, 1), sum and sum of squares (gaussians, d)."""
        powers = np.hstack([np.ones_like(points[:, :1]), points, points**2])
        device, arrays, width = _device_for(points), (self._quadratic, powers), points.shape[1]
        totals = on_device(device, _weighted_powers, *arrays) if device else _weighted_powers(np, *arrays)
        return totals[:, :1], totals[:, 1 : 1 + width], totals[:, 1 + width :]


@dataclass(frozen=True)
class FisherVector:
    """How the tracks pull at a mixture's means and variances, square-rooted and of length 1 (Wang and Schmid 2013).

    Each Gaussian's part is given the same length, so that a limb's few tracks count beside a body's many.

    Attributes:
        mixture: Of a track's projected descriptor, followed by its place.
        mirror: The order of a descriptor's entries in a mirror. With it, a clip's vector is the mean of its own and
            its mirror image's, so that what one hand taught holds for the other.
    """

    projection: Projection
    mixture: Mixture
    mirror: Array | None

    @property
    def width(self) -> int:
        """The length of a vector."""
        return 2 * self.mixture.means.size

    def code(self, descriptors: Array) -> Array:
        """The projected descriptors and any mirror images, shape (n, 1 or 2, kept)."""
        images = [descriptors] if self.mirror is None else [descriptors, descriptors.take(self.mirror, axis=1)]
        return np.stack(list(map(self.projection, images)), axis=1)

    def pool(self, codes: Array, places: Array) -> Array:
        """The vector of one or more coded tracks."""
        vector = self._pull(codes[:, 0], places)
        return vector if self.mirror is None else (vector + self._pull(codes[:, 1], mirrored(places))) / 2

    def _pull(self, projected: Array, places: Array) -> Array:
        means, variances = self.mixture.means, self.mixture.variances
        count, total, squares = self.mixture.moments(np.hstack([projected, places]))
        shift = (total - count * means) / np.sqrt(variances)
        spread = ((squares - 2 * means * total + count * means**2) / variances - count) / 2**0.5
        pulls = np.hstack([shift, spread])
        sizes = np.abs(pulls)
        lengths = len(means) * (sizes.sum(axis=1, keepdims=True) + _FAINTEST_PULL)
        return np.copysign(np.sqrt(sizes / lengths), pulls).ravel()


def mirrored(places: Array) -> Array:
    """Places of shape (n, 3), as a mirror shows them."""
    return np.column_stack([1 - places[:, 0], places[:, 1:]])


Encoding = BagOfWords | FisherVector
