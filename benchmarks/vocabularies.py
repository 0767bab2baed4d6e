"""Fitting and applying the recognizer's vocabularies, against scikit-learn, on one thread.

usage: python -m benchmarks.vocabularies

The descriptors are random, at the recognizer's default sizes: with a fixed number of rounds, the work does not
depend on their values.
"""

import warnings
from collections.abc import Callable
from time import process_time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from anticipation.predictors.encodings import nearest
from anticipation.training.vocabularies import fit_centres, fit_mixture


def seconds(work: Callable[[], object]) -> float:
    """The processor time that it takes."""
    start = process_time()
    work()
    return process_time() - start


def main() -> None:
    """Print each job's times and their ratio."""
    descriptors = np.random.default_rng(0).random((40_000, 96), np.float32)
    points = np.ascontiguousarray(descriptors[:19_200, :51])
    k_means = KMeans(4000, init=descriptors[:4000], max_iter=8, tol=0)
    mixture = GaussianMixture(64, covariance_type="diag", max_iter=8, tol=0, random_state=0)
    jobs = {
        "fit 4,000 words": (lambda: fit_centres(descriptors, 4000), lambda: k_means.fit(descriptors)),
        "assign words": (lambda: nearest(descriptors, k_means.cluster_centers_), lambda: k_means.predict(descriptors)),
        "fit 64 Gaussians": (lambda: fit_mixture(points, 64), lambda: mixture.fit(points)),
    }
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, (ours, theirs) in jobs.items():
            peer, own = seconds(theirs), seconds(ours)
            print(f"{name}: {own:.2f} s, scikit-learn {peer:.2f} s, {peer / own:.1f}x")


if __name__ == "__main__":
    main()
