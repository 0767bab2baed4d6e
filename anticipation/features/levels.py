"""How large and frequent a sensor's readings usually are, which gives away a wrong unit where no file states one."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from anticipation.core import Array, InputError, Seconds

BLOCK = 64
"""Readings are judged by the median length of this many, which a knock or a fall does not move."""

_STEADY = 4
_TOLERANCE = 3


def lengths(values: Array) -> Array:
    """The length of each reading of shape (n, channels) that is neither missing nor zero, as dropouts often are."""
    norms = np.sqrt(np.einsum("ij,ij->i", values, values))
    return norms[norms > 0]


@dataclass(frozen=True)
class Level:
    """The 5th, 50th and 95th percentile of the readings' length, and the usual seconds between them."""

    low: float
    usual: float
    high: float
    spacing: Seconds

    @property
    def steady(self) -> bool:
        """Whether there is a level at all, as gravity gives acceleration and life gives a pulse."""
        return 0 < self.high < _STEADY * self.low

    @property
    def gravity(self) -> float:
        """What one g is in the unit of these readings, if their level shows it; else 1."""
        from anticipation.data.channels import G_PER_UNIT

        return next((1 / g for g in G_PER_UNIT.values() if self.steady and abs(self.usual * g - 1) < 0.25), 1.0)

    def admits(self, length: float) -> bool:
        """Whether readings of this length can be in the same unit."""
        return not self.steady or self.low / _TOLERANCE < length < self.high * _TOLERANCE


def block_lengths(values: Array) -> Array:
    """The median length of each block of these readings."""
    sizes = lengths(values)
    block = min(BLOCK, len(sizes))
    return np.median(sizes[: len(sizes) // block * block].reshape(-1, block), axis=1) if block else sizes


def level_of(blocks: Sequence[Array], spacing: Seconds) -> Level | None:
    """The level of a file, from the `block_lengths` of its chunks."""
    medians = np.concatenate([np.empty(0), *blocks])
    return Level(*[*np.percentile(medians, [5, 50, 95]).tolist(), spacing]) if len(medians) else None


def common_level(name: str, levels: Mapping[Path, Level]) -> Level:
    """The level of a stream over all its files. Acceleration that is plainly in two units is refused."""
    level = Level(*np.median([astuple(each) for each in levels.values()], axis=0).tolist())
    steady = sorted((each.usual, path) for path, each in levels.items() if each.high < 1.2 * each.low)
    if name == "acceleration" and steady and steady[-1][0] > 7 * steady[0][0] > 7 * 0.75:
        (small, first), (large, second) = steady[0], steady[-1]
        raise InputError(
            f"Acceleration rests at about {small:.3g} in {first} but {large:.3g} in {second}, so their units differ. "
            "State each file's unit (g, m/s^2 or mg) in the manifest's column acceleration_unit."
        )
    return level
