"""Fitting and applying the recognizer's vocabularies, beside scikit-learn.

The descriptors are random, at the recognizer's default sizes: with a fixed number of rounds, the work does not
depend on their values.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from anticipation.predictors.encodings import nearest
from anticipation.training.vocabularies import fit_centres, fit_mixture
from benchmarks.harness import SCALES, Result, measure, seconds

DESCRIPTORS, WORDS, GAUSSIANS, ROUNDS = 5000, 4000, 64, 8


def _compare(count: int) -> Iterator[Result]:
    descriptors = np.random.default_rng(0).random((count, 96), np.float32)
    points = np.ascontiguousarray(descriptors[:, :51])
    k_means = KMeans(WORDS, init=descriptors[:WORDS], max_iter=ROUNDS, tol=0)
    mixture = GaussianMixture(GAUSSIANS, covariance_type="diag", max_iter=ROUNDS, tol=0, random_state=0)
    jobs = {
        f"Fitting {WORDS:,} words": (lambda: fit_centres(descriptors, WORDS), lambda: k_means.fit(descriptors)),
        "Assigning words": (
            lambda: nearest(descriptors, k_means.cluster_centers_),
            lambda: k_means.predict(descriptors),
        ),
        f"Fitting {GAUSSIANS} Gaussians": (lambda: fit_mixture(points, GAUSSIANS), lambda: mixture.fit(points)),
    }
    for name, (ours, theirs) in jobs.items():
        with warnings.catch_warnings(action="ignore"):
            peer = seconds(theirs)
        yield Result(name, f"{count:,} descriptors", measure(ours), "scikit-learn", peer)


def results(_: Path) -> Iterator[Result]:
    """Each job at both sizes."""
    return (result for scale in SCALES for result in _compare(DESCRIPTORS * scale))
