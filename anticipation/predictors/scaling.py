"""Standardising features, with missing ones at the training mean."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from anticipation.core import Array

# One feature that hardly varied in training must not outweigh all the others when it does vary.
_MOST_DEVIATIONS = 10


@dataclass(frozen=True)
class Scaler:
    """Each attribute has one value per feature."""

    mean: Array
    inverse_deviation: Array
    weight: Array

    def __call__(self, features: Array) -> Array:
        """Scale features of shape (n, d), in which NaN is missing."""
        standard = np.clip((features - self.mean) * self.inverse_deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        standard[np.isnan(standard)] = 0
        return standard * self.weight


def fit_scaler(features: Array, blocks: Iterable[int], growth: float = 0.0) -> Scaler:
    """Standardise the columns, then weigh the blocks of them, the modalities, so that a wide one drowns no other.

    A block's share of the total variance is in proportion to its width to the power `growth`; 0 gives equal shares.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, deviation = (np.nan_to_num(of(features, axis=0, dtype=np.float64)) for of in (np.nanmean, np.nanstd))
    varies = deviation > 1e-6 * np.abs(mean)
    sizes = np.fromiter(blocks, dtype=np.int64)
    varying = np.add.reduceat(varies, np.cumsum(sizes) - sizes, dtype=np.int64)
    shares = np.where(varying > 0, varying**growth, 0.0)
    weights = np.sqrt(varying.sum() * shares / np.maximum(shares.sum() * varying, 1))
    inverse = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    return Scaler(*(np.asarray(array, np.float32) for array in (mean, inverse, np.repeat(weights, sizes))))
