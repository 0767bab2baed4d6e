"""Growing the forecaster's extremely randomized trees."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from sklearn.tree import ExtraTreeClassifier

from anticipation.core import Array
from anticipation.predictors.forest import LEAF, Forest
from anticipation.training.committee import Lesson

_MOST_ROWS = 12_000
# scikit-learn keeps a number for every class in every node. Beyond this many, splits see them merged at random.
_MOST_CLASSES = 32
_MOST_TRIED = 96
_LEAF_ROWS = 3


def fit_forest(lesson: Lesson, classes: int, seed: int) -> Forest:
    """Grow trees for each inner fold on the other folds' rows, for the lesson's first head."""
    random, width = np.random.default_rng(seed), lesson.features.shape[1]
    count = int(np.clip(100_000 // len(lesson.labels), 40, 100))
    trees: list[tuple[Array, ...]] = []
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for member in range(lesson.folds.max() + 1):
            rows = np.flatnonzero(lesson.folds != member)
            rows = np.sort(random.permutation(rows)[:_MOST_ROWS]) if len(rows) else np.arange(len(lesson.folds))
            features, labels = np.asfortranarray(lesson.features[rows], np.float32), lesson.labels[rows, 0]
            seeds = random.integers(2**32, size=count).tolist()
            trees += pool.map(_grow, [features] * count, [labels] * count, [classes] * count, seeds)
    columns, thresholds, children, labels, shares = zip(*trees, strict=True)
    roots, listed = (np.cumsum([0, *map(len, parts[:-1])]) for parts in (columns, labels))
    for tested, below, root, first in zip(columns, children, roots, listed, strict=True):
        below += np.where(tested == LEAF, first, root)[:, None].astype(np.int32)
    parts = map(np.concatenate, (columns, thresholds, children, labels, shares))
    return Forest(width, classes, roots.reshape(-1, count), *parts)


def _grow(features: Array, labels: Array, classes: int, seed: int) -> tuple[Array, ...]:
    merged = (np.random.default_rng(seed).permutation(classes) % _MOST_CLASSES)[labels]
    tried = int(np.clip(0.3 * features.shape[1], 1, _MOST_TRIED))
    grower = ExtraTreeClassifier(min_samples_leaf=_LEAF_ROWS, max_features=tried, random_state=seed)
    tree = grower.fit(features, merged, check_input=False).tree_
    pairs, counts = np.unique(tree.apply(features) * classes + labels, return_counts=True)
    leaves, is_leaf = pairs // classes, tree.children_left < 0
    ranges = np.searchsorted(leaves, np.arange(tree.node_count)[:, None] + [0, 1])
    children = np.where(is_leaf[:, None], ranges, np.column_stack([tree.children_left, tree.children_right]))
    return (
        np.where(is_leaf, LEAF, tree.feature).astype(np.int32),
        tree.threshold.astype(np.float32),
        children.astype(np.int32),
        (pairs % classes).astype(np.int32),
        (counts / tree.n_node_samples[leaves]).astype(np.float32),
    )
