"""Fitting principal components, words and Gaussians to a sample of training tracks."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from anticipation.core import Array
from anticipation.predictors.encodings import BagOfWords, FisherVector, Mixture, Projection, nearest

_ROUNDS = 8
_PCA_SAMPLE = 8000
_LEAST_VARIANCE = 1e-3


def fit_projection(descriptors: Array, kept: int) -> Projection:
    """The `kept` axes along which shuffled descriptors of shape (n, d) vary most."""
    sample, width = descriptors[:_PCA_SAMPLE], descriptors.shape[1]
    mean = sample.mean(axis=0)
    centred = sample - mean
    _, axes = eigh(centred.T @ centred, subset_by_index=(width - kept, width - 1))
    return Projection(mean, np.ascontiguousarray(axes[:, ::-1]))


def fit_centres(points: Array, count: int) -> Array:
    """Lloyd's k-means from the first of the shuffled points. Centres that nothing is nearest to are dropped."""
    centres = points[:count]
    for _ in range(_ROUNDS):
        _, groups, sizes = np.unique(nearest(points, centres), return_inverse=True, return_counts=True)
        centres = csr_array((np.float32(1 / sizes[groups]), (groups, np.arange(len(points))))) @ points
    return centres


def fit_mixture(points: Array, count: int) -> Mixture:
    """Expectation-maximisation from k-means, on shuffled points of shape (n, d)."""
    means, overall = fit_centres(points, count), points.var(axis=0) + 1e-6
    mixture = Mixture(np.full(len(means), 1 / len(means), np.float32), means, np.tile(overall, (len(means), 1)))
    for _ in range(_ROUNDS):
        sizes, totals, squares = mixture.moments(points)
        means = totals / sizes
        variances = np.maximum(squares / sizes - means**2, _LEAST_VARIANCE * overall)
        mixture = Mixture(sizes[:, 0] / sizes.sum(), means, variances)
    return mixture


def fit_bag(descriptors: Array, words: int, kept: int) -> BagOfWords:
    """A vocabulary of at most this many words, for descriptors that are first cut to `kept` dimensions."""
    projection = fit_projection(descriptors, kept) if kept < descriptors.shape[1] else None
    return BagOfWords(projection, fit_centres(projection(descriptors) if projection else descriptors, words))


def fit_fisher(descriptors: Array, places: Array, gaussians: int, kept: int) -> FisherVector:
    """A mixture of at most this many Gaussians, over `kept` dimensions of the descriptors and the tracks' places."""
    projection = fit_projection(descriptors, kept)
    return FisherVector(projection, fit_mixture(np.hstack([projection(descriptors), places]), gaussians))
