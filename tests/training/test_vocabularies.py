import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from anticipation.features import dense_trajectories
from anticipation.predictors.encodings import BagOfWords, mirrored, nearest
from anticipation.training.vocabularies import (
    fit_bag,
    fit_centres,
    fit_fisher,
    fit_mixture,
    fit_projection,
    mirror_order,
)


def blobs(count=1200, width=6, seed=0):
    random = np.random.default_rng(seed)
    centres = random.normal(0, 4, (4, width))
    return (centres[np.arange(count) % 4] + random.normal(size=(count, width))).astype(np.float32), centres


def test_the_nearest_word_is_the_nearest():
    points, words = blobs(700)[0], blobs(50, seed=1)[0]
    np.testing.assert_array_equal(nearest(points, words), cdist(points, words).argmin(axis=1))


def test_the_projection_is_scikit_learns_pca():
    points, _ = blobs()
    np.testing.assert_allclose(abs(fit_projection(points, 3)(points)), abs(PCA(3).fit_transform(points)), atol=2e-3)


def test_words_are_scikit_learns_k_means_from_the_same_start():
    points, _ = blobs()
    expected = KMeans(12, init=points[:12], max_iter=8, tol=0).fit(points).cluster_centers_
    np.testing.assert_allclose(fit_centres(points, 12), expected, atol=1e-3)


def test_a_mixture_finds_the_gaussians_that_made_its_points():
    points, centres = blobs()
    mixture = fit_mixture(points, 4)
    np.testing.assert_allclose(mixture.means, centres, atol=0.25)
    np.testing.assert_allclose(mixture.variances, 1, atol=0.3)
    np.testing.assert_allclose(mixture.shares, 0.25, atol=0.01)


def test_a_bag_holds_the_roots_of_the_shares():
    bag = BagOfWords(None, np.float32([[0], [10], [20]]))
    np.testing.assert_allclose(bag.pool(bag.code(np.float32([[1], [2], [3], [19]])), None) ** 2, [0.75, 0, 0.25])


@pytest.mark.parametrize("count", [1, 2, 30])
@pytest.mark.parametrize("alike", [False, True])
def test_fewer_descriptors_than_words_or_dimensions_give_a_smaller_vocabulary(count, alike):
    descriptors = blobs(count, 100)[0] * (not alike)
    places = np.full((count, 3), 0.5, np.float32)
    for encoding in fit_bag("cohog", descriptors, 4000), fit_fisher("cohog", descriptors, places, 64):
        vector = encoding.pool(encoding.code(blobs(5, 100, seed=1)[0]), places[:1].repeat(5, axis=0))
        assert vector.shape == (encoding.width,)
        assert 0 < np.linalg.norm(vector) < 1.001


def test_a_fisher_vector_is_the_normalised_gradient_of_the_likelihood():
    descriptors, places = blobs(300)[0] / 4, np.random.default_rng(0).random((300, 3), np.float32)
    encoding = fit_fisher("traj", descriptors, places, 3)
    mixture, points = encoding.mixture, np.hstack([encoding.projection(descriptors[:40]), places[:40]])
    scores = (points[:, None] - mixture.means) / np.sqrt(mixture.variances)
    likelihoods = mixture.shares * (norm.pdf(scores) / np.sqrt(mixture.variances)).prod(axis=2)
    posteriors = (likelihoods / likelihoods.sum(axis=1, keepdims=True))[..., None]
    gradient = np.hstack([(posteriors * scores).sum(axis=0), (posteriors * (scores**2 - 1)).sum(axis=0) / 2**0.5])
    roots = np.sign(gradient) * abs(gradient) ** 0.5
    expected = roots / np.linalg.norm(roots, axis=1, keepdims=True) / 3**0.5
    np.testing.assert_allclose(encoding.pool(encoding.code(descriptors[:40]), places[:40]), expected.ravel(), atol=2e-3)


def test_a_clip_and_its_mirror_image_have_one_fisher_vector():
    descriptors, places = blobs(300, 96)[0], np.random.default_rng(0).random((300, 3), np.float32)
    encoding = fit_fisher("hog", descriptors, places, 4)
    flipped = encoding.pool(encoding.code(descriptors[:40, encoding.mirror]), mirrored(places[:40]))
    np.testing.assert_allclose(flipped, encoding.pool(encoding.code(descriptors[:40]), places[:40]), atol=2e-3)


def test_the_mirror_order_is_what_flipping_the_video_does():
    patch = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 9), np.uint8), (40, 30))
    frames = np.full((17, 100, 100), 90, np.uint8)
    for step, frame in enumerate(frames):
        frame[20 + step : 50 + step, 10 + 2 * step : 50 + 2 * step] = patch
    own, flipped = (dense_trajectories(video, stabilize=False) for video in (frames, frames[..., ::-1]))
    for name in "hog", "hof", "mbhx", "mbhy":
        mean, target = own[name].mean(axis=0), flipped[name].mean(axis=0)
        assert np.linalg.norm(mean[mirror_order(name, len(mean))] - target) < 0.4 * np.linalg.norm(mean - target), name
