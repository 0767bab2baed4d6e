"""Pairs of an Unknown clip and an Activity clip (Rotondo 2019, section 4.4)."""

from collections.abc import Iterator

import numpy as np

from anticipation.core import Array

# The paper's quotas grow with the square of the class sizes; no training needs more distinct pairs than this.
_MOST_PAIRS = 1_000_000


def pair_quotas(counts: Array) -> tuple[int, int]:
    """How many pairs each class gives with itself, and with each other class: as many as the rarest can."""
    smallest, next_smallest = np.sort(counts)[:2].tolist()
    ceiling = max(1, _MOST_PAIRS // len(counts) ** 2)
    return min(smallest * smallest, ceiling), min(smallest * next_smallest, ceiling)


def _members(labels: Array) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def balanced_pairs(labels: Array, random: np.random.Generator) -> Array:
    """The paper's training set: distinct (Unknown, Activity) positions, shape (pairs, 2), drawn to the quotas."""
    members = _members(labels)
    same, different = pair_quotas(np.array([len(rows) for rows in members]))
    pairs = []
    for before in members:
        for after in members:
            drawn = random.choice(len(before) * len(after), same if before is after else different, replace=False)
            pairs.append(np.column_stack([before[drawn // len(after)], after[drawn % len(after)]]))
    return np.concatenate(pairs)


def crossed_pairs(labels: Array, clips: int, steps: int, random: np.random.Generator) -> Iterator[Array]:
    """Batches of every pair among `clips` Unknown and `clips` Activity clips, with classes equally likely.

    A batch costs what its clips cost, so this gets many times the paper's pairs from the same work.
    """
    members = _members(labels)
    for _ in range(steps):
        # At least two clips a class, so that about one pair in ten is a match however many classes there are.
        classes = np.resize(random.permutation(len(members))[: clips // 2], clips)
        drawn = np.unique(classes, return_counts=True)
        before, after = (
            np.concatenate([np.resize(random.permutation(members[c]), n) for c, n in zip(*drawn, strict=True)])
            for _ in range(2)
        )
        yield np.column_stack([np.repeat(before, clips), np.tile(after, clips)])
