"""Answers that use no signal. A model that cannot beat them has learnt nothing from its streams."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from anticipation.core import Array, Times


def commonest(labels: Array, classes: int, count: int) -> Array:
    """The training frequencies, for each of `count` questions."""
    return np.tile(np.bincount(labels, minlength=classes) / len(labels), (count, 1))


def elapsed_time(times: Times, labels: Array, classes: int, asked: Times) -> Array:
    """The frequencies among the √n training examples nearest in time since their recording began."""
    neighbours = NearestNeighbors(n_neighbors=round(len(labels) ** 0.5)).fit(times[:, None])
    nearest = labels[neighbours.kneighbors(asked[:, None], return_distance=False)]
    votes = commonest(labels, classes, len(asked))
    np.add.at(votes, (np.arange(len(asked))[:, None], nearest), 1)
    return votes / votes.sum(axis=1, keepdims=True)
