"""Intervals and paired tests that treat whole subjects, not their examples, as the independent draws."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from anticipation.core import Array

LEVEL = 0.95
RESAMPLES = 2000
# More groups than this are dealt at random into this many blocks, whose totals vary just as the groups' do.
MAX_BLOCKS = 1000
_SIGN_PATTERNS = 1 << 13


class Resampler:
    """One seeded set of resamples of the groups, shared by every score of the same examples.

    A score is the mean of a value per example, or with `by_class` the mean of its means within each true class.

    Args:
        groups: Shape (n,). The independent unit of each row.
        truth: Shape (n,). The true class of each row.
        examples: How many distinct examples the rows hold. Several seeds repeat an example but add no evidence.
    """

    def __init__(self, groups: Array, truth: Array, examples: int) -> None:
        names, codes = np.unique(groups, return_inverse=True)
        self.groups = len(names)
        self._examples = examples
        self._blocks = min(self.groups, MAX_BLOCKS)
        self._block = (np.random.default_rng(0).permutation(self.groups) % MAX_BLOCKS)[codes]
        _, self._class, self._support = np.unique(truth, return_inverse=True, return_counts=True)
        self._quantile = float(stdtrit(max(self._blocks - 1, 1), (1 + LEVEL) / 2))

    def mean(self, values: Array, by_class: bool = False) -> float:
        """The score itself."""
        if by_class:
            return float(np.mean(np.bincount(self._class, values) / self._support))
        return float(np.mean(values, dtype=np.float64))

    def share_interval(self, values: Array, by_class: bool = False) -> list[float]:
        """Wilson's interval for a score in [0, 1], at the sample size that the bootstrap's variance is worth.

        Bootstrap percentiles are far too narrow for the handful of subjects that most studies have, and
        shrink to a point at 0% and 100%.
        """
        share, variance = self.mean(values, by_class), self._variance(values, by_class)
        worth = share * (1 - share) / variance if variance > 1e-12 else self._examples
        pull = self._quantile**2 / min(worth, self._examples)
        centre = (share + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        return [float(np.clip(centre - reach, 0, share)), float(np.clip(centre + reach, share, 1))]

    def compare(self, ours: Array, theirs: Array, by_class: bool = False) -> dict[str, Any]:
        """The difference of two scores, its interval, and the two-sided p-value of flipping each group's sign."""
        gains = ours - theirs
        difference = self.mean(gains, by_class)
        reach = self._quantile * float(np.sqrt(self._variance(gains, by_class)))
        totals = np.bincount(self._block, gains / self._support[self._class] if by_class else gains)
        as_extreme = np.abs(self._signs @ totals) >= abs(totals.sum()) - 1e-9
        return {
            "difference": difference,
            "interval": [max(difference - reach, -1.0), min(difference + reach, 1.0)],
            "p_value": float(as_extreme.mean()),
        }

    def _variance(self, values: Array, by_class: bool) -> float:
        if self._blocks < 2:
            return 0.0
        if by_class:
            counts = self._class_counts
            means = self._class_totals(values) / np.maximum(counts, 1)
            scores = means.sum(axis=1) / np.count_nonzero(counts, axis=1)
        else:
            scores = (self._draws @ np.bincount(self._block, values)) / (self._draws @ np.bincount(self._block))
        # The bootstrap divides by the number of groups where an unbiased variance divides by one less.
        return float(scores.var()) * self._blocks / (self._blocks - 1)

    def _class_totals(self, values: Array) -> Array:
        classes = len(self._support)
        totals = np.bincount(self._block * classes + self._class, values, minlength=self._blocks * classes)
        return self._draws.astype(np.float32) @ totals.reshape(self._blocks, classes).astype(np.float32)

    @cached_property
    def _class_counts(self) -> Array:
        return self._class_totals(np.ones(len(self._class)))

    @cached_property
    def _draws(self) -> Array:
        """How often each resample holds each block, shape (resamples, blocks)."""
        picks = np.random.default_rng(1).integers(self._blocks, size=(RESAMPLES, self._blocks))
        picks += np.arange(RESAMPLES)[:, None] * self._blocks
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    @cached_property
    def _signs(self) -> Array:
        """Every pattern of signs where they are few, else a sample. The first is always the observed one."""
        if 2**self._blocks <= _SIGN_PATTERNS:
            flips = (np.arange(2**self._blocks)[:, None] >> np.arange(self._blocks)) & 1
        else:
            flips = np.random.default_rng(2).integers(2, size=(_SIGN_PATTERNS, self._blocks), dtype=np.int8)
            flips[0] = 0
        return 1.0 - 2.0 * flips
