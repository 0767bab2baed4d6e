"""The DataModule for Unknown-to-Activity transitions."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from anticipation.core import Array
from anticipation.data.splits import Fold
from anticipation.training.pairs import balanced_pairs, crossed_pairs

# An epoch shows each clip about once, but is no shorter than this, lest validating and saving take most of the time.
_FEWEST_STEPS = 5
_MOST_VALIDATION_CLIPS = 512


class PairBatch(NamedTuple):
    """Each distinct clip once, and the pairs among them.

    Attributes:
        left: Each pair's position in `unknown`.
        right: Each pair's position in `activity`.
        same: Whether its two clips are of the same class.
        weight: Its share of the batch's loss.
    """

    unknown: Tensor
    activity: Tensor
    left: Tensor
    right: Tensor
    same: Tensor
    weight: Tensor


class TransitionDataModule(LightningDataModule):
    """Serves pairs of the clip before an onset and a clip after one.

    Args:
        unknown: The scaled clips before each onset, shape (n, features).
        activity: The scaled clips from each onset, in the same shape.
        labels: Class numbers, shape (n,).
        fold: The examples to train on, and those to validate on.
        sampler: `clips` crosses a few clips in every batch; `paper` draws the paper's balanced pairs once.
        batch_clips: Unknown clips in a batch of `clips`; it has as many Activity clips.
        batch_pairs: Pairs in a batch of `paper`.
        seed: With the epoch's number, it decides every batch, so a resumed run sees what an unbroken one would.
    """

    def __init__(
        self,
        unknown: Array,
        activity: Array,
        labels: Array,
        fold: Fold,
        sampler: Literal["clips", "paper"] = "clips",
        batch_clips: int = 24,
        batch_pairs: int = 249,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.unknown, self.activity, self.labels, self.fold = unknown, activity, labels, fold
        self._batch_clips, self._batch_pairs, self._seed = batch_clips, batch_pairs, seed
        self._pairs = balanced_pairs(labels[fold.train], np.random.default_rng(seed)) if sampler == "paper" else None

    def epoch_pairs(self, epoch: int) -> list[Array]:
        """The batches of an epoch, as (Unknown, Activity) positions of shape (pairs, 2)."""
        random, rows = np.random.default_rng([self._seed, epoch]), self.fold.train
        batches: Iterable[Array]
        if self._pairs is None:
            steps = max(_FEWEST_STEPS, len(rows) // self._batch_clips)
            batches = crossed_pairs(self.labels[rows], self._batch_clips, steps, random)
        else:
            size = self._batch_pairs
            batches = np.split(random.permutation(self._pairs), range(size, len(self._pairs), size))
        return [rows[pairs] for pairs in batches]

    def batch(self, pairs: Array, weight: Array | None = None) -> PairBatch:
        """Gather the clips of these pairs, which count equally unless weighted."""
        (before, left), (after, right) = (np.unique(side, return_inverse=True) for side in pairs.T)
        same = self.labels[pairs[:, 0]] == self.labels[pairs[:, 1]]
        weight = np.ones(len(pairs)) if weight is None else weight
        parts = self.unknown[before], self.activity[after], left, right, same, np.float32(weight / weight.sum())
        return PairBatch(*map(torch.as_tensor, parts))

    def train_dataloader(self) -> DataLoader[PairBatch]:
        """The current epoch's batches."""
        epoch = self.trainer.current_epoch if self.trainer else 0
        return DataLoader(self.epoch_pairs(epoch), batch_size=None, collate_fn=self.batch)  # type: ignore[arg-type]

    def val_dataloader(self) -> DataLoader[PairBatch]:
        """One batch of every pair of validation clips, weighted so that classes count equally, as in training."""
        rows = np.random.default_rng(self._seed).permutation(self.fold.test)[:_MOST_VALIDATION_CLIPS]
        pairs = np.column_stack([np.repeat(rows, len(rows)), np.tile(rows, len(rows))])
        weight = 1 / np.bincount(self.labels[rows])[self.labels[pairs]].prod(axis=1)
        return DataLoader([self.batch(pairs, weight)], batch_size=None)  # type: ignore[arg-type]
