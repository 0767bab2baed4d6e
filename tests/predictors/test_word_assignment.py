"""The quick ways to the nearest word give the plain answer."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from anticipation.predictors import encodings, rounded_search
from anticipation.predictors.encodings import nearest
from anticipation.training.vocabularies import fit_mixture

x86 = pytest.mark.skipif(not rounded_search.AVAILABLE, reason="the rounded search needs AVX2")


def vectors(count, width, seed=0):
    return np.random.default_rng(seed).random((count, width), np.float32)


@x86
@pytest.mark.parametrize(("width", "words"), [(1, 3), (7, 1), (30, 301), (96, 402)])
@pytest.mark.parametrize("spread", ["even", "offset", "tiny", "outlier", "twins", "opposed"])
def test_whatever_rounding_is_sure_of_is_exactly_right(width, words, spread):
    points, centres = vectors(333, width), vectors(words, width, seed=1)
    if spread == "offset":
        points, centres = points + 1000, centres + 1000
    elif spread == "tiny":
        points, centres = points * 1e-9, centres * 1e-9
    elif spread == "outlier":
        points[0] *= 300
    elif spread == "twins":
        centres[1::2] = centres[: words // 2 * 2 : 2] + 2e-5 * (centres[1::2] - 0.5)
    elif spread == "opposed":
        points, centres = np.sign(points - 0.5), np.sign(centres - 0.5)
    found, doubtful = rounded_search.rounded_search(points, centres)
    np.testing.assert_array_equal(found[~doubtful], cdist(points, centres).argmin(axis=1)[~doubtful])
    if spread in ("even", "offset", "tiny"):
        assert doubtful.mean() < 0.1


@pytest.mark.parametrize("outlier", [1, 30])
def test_doubtful_points_are_settled_in_floats(outlier):
    points, centres = vectors(1000, 96), vectors(500, 96, seed=1)
    points[0] *= outlier
    np.testing.assert_array_equal(nearest(points, centres), cdist(points, centres).argmin(axis=1))


def test_blank_descriptors_and_none_at_all_are_assigned():
    blank = np.zeros((300, 8), np.float32)
    assert nearest(blank, blank).tolist() == [0] * 300
    assert nearest(blank[:0], blank).shape == (0,)


def test_the_code_for_cuda_gives_the_same_on_torchs_cpu(monkeypatch):
    points, centres = vectors(5000, 12), vectors(40, 12, seed=1)
    words, mixture = nearest(points, centres), fit_mixture(points, 4)
    asked = []
    monkeypatch.setattr(encodings, "cuda_device", lambda: asked.append(1) or "cpu")
    np.testing.assert_array_equal(nearest(points, centres), words)
    moments = np.hstack(mixture.moments(points))
    assert len(asked) == 2
    monkeypatch.undo()
    np.testing.assert_allclose(moments, np.hstack(mixture.moments(points)), rtol=1e-4)
