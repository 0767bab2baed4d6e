"""Embeddings in a few dimensions, to look at."""

import numpy as np
from threadpoolctl import threadpool_limits

from anticipation.core import Array
from anticipation.evaluation.results import Results

MAX_EXAMPLES = 400


def project(results: Results, dimensions: int) -> tuple[dict[str, Array], Array]:
    """Put the embeddings of every kind of clip on their common principal components.

    Returns:
        The points by kind of clip, each (n, dimensions), and their activities, (n,). They are a seeded sample where
        the first fold holds more than `MAX_EXAMPLES`. A clip without an embedding is NaN.
    """
    first = results.folds[0]
    labels = np.array([e.label for e, fold in zip(results.examples, results.folds, strict=True) if fold == first])
    sample = np.sort(np.random.default_rng(0).permutation(len(labels))[:MAX_EXAMPLES])
    rows = np.concatenate([values[sample] for values in results.embeddings.values()], dtype=np.float64)
    known = np.isfinite(rows).all(axis=1)
    points = np.full((len(rows), dimensions), np.nan)
    if known.any():
        centred = rows[known] - rows[known].mean(axis=0)
        # The Gram matrix is small whatever the embeddings' width. On a busy machine, threads make it far slower.
        with threadpool_limits(1):
            variances, directions = np.linalg.eigh(centred @ centred.T)
        leading = (directions * np.sqrt(variances.clip(0)))[:, ::-1][:, :dimensions]
        points[known] = np.pad(leading, ((0, 0), (0, dimensions - leading.shape[1])))
    return dict(zip(results.embeddings, np.split(points, len(results.embeddings)), strict=True)), labels[sample]
