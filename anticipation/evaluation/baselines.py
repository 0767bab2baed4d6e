"""Answers that use no signal. A model that cannot beat them has learnt nothing from its streams."""

import numpy as np

from anticipation.core import Array, Times

_MOST_NEIGHBOURS = 1 << 24


def commonest(labels: Array, classes: int, count: int) -> Array:
    """The training frequencies, for each of `count` questions."""
    return np.tile((np.bincount(labels, minlength=classes) / len(labels)).astype(np.float32), (count, 1))


def elapsed_time(times: Times, labels: Array, classes: int, asked: Times) -> Array:
    """The frequencies among the √n training examples nearest in time since their recording began."""
    from sklearn.neighbors import NearestNeighbors

    # Past that many neighbours in all, an even sample of the training examples stands for them.
    step = int(np.ceil(len(labels) / max((_MOST_NEIGHBOURS / len(asked)) ** 2, 1000)))
    times, labels = times[::step], labels[::step]
    neighbours = NearestNeighbors(n_neighbors=round(len(labels) ** 0.5)).fit(times[:, None])
    nearest = labels[neighbours.kneighbors(asked[:, None], return_distance=False)]
    votes = np.zeros((len(asked), classes), np.float32)
    np.add.at(votes, (np.arange(len(asked))[:, None], nearest), np.float32(1))
    # The prior counts as one more neighbour, to settle ties.
    votes += commonest(labels, classes, 1)
    votes /= nearest.shape[1] + 1
    return votes
