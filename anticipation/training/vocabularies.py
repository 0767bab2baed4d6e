"""Fitting principal components, words and Gaussians to a sample of training tracks."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from anticipation.core import Array
from anticipation.features.trajectories.histograms import HISTOGRAMS
from anticipation.predictors.encodings import BagOfWords, FisherVector, Mixture, Projection, mirrored, nearest

_COOCCURRENCES = ("cohog", "ecohog")
_COOCCURRENCE_KEPT = 70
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


def fit_bag(name: str, descriptors: Array, words: int) -> BagOfWords:
    """A vocabulary of at most this many words for the descriptor `name`; CoHOG and ECoHOG are first cut to 70."""
    projection = fit_projection(descriptors, _COOCCURRENCE_KEPT) if name in _COOCCURRENCES else None
    return BagOfWords(projection, fit_centres(projection(descriptors) if projection else descriptors, words))


def fit_fisher(name: str, descriptors: Array, places: Array, gaussians: int) -> FisherVector:
    """A mixture of at most this many Gaussians, over the main half of the descriptor `name` and the tracks' places."""
    mirror = mirror_order(name, descriptors.shape[1])
    if mirror is not None:
        turned = (np.arange(len(places)) % 2 == 1)[:, None]
        descriptors = np.where(turned, descriptors.take(mirror, axis=1), descriptors)
        places = np.where(turned, mirrored(places), places)
    projection = fit_projection(
        descriptors, _COOCCURRENCE_KEPT if name in _COOCCURRENCES else descriptors.shape[1] // 2
    )
    return FisherVector(projection, fit_mixture(np.hstack([projection(descriptors), places]), gaussians), mirror)


def mirror_order(name: str, width: int) -> Array | None:
    """Where a histogram's entries come from when the video is flipped from left to right.

    The other descriptors have no such order, and so remain to tell left from right.
    """
    if name not in HISTOGRAMS:
        return None
    # Parts of the track, cells across, cells down, and eight directions, to which HOF adds a bin for no motion.
    order = np.arange(width).reshape(3, 2, 2, -1)[:, ::-1].copy()
    # A mirror reverses a gradient's x. It also negates the horizontal flow, so MBHx has its y reversed instead.
    order[..., :8] = order[..., ((0 if name == "mbhx" else 4) - np.arange(8)) % 8]
    return order.ravel()
