"""The DataModule for labelled clips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from anticipation.core import Array
from anticipation.data.splits import Fold

_MOST_COMPARED = 1024


class ClipBatch(NamedTuple):
    """One inner fold.

    Attributes:
        products: Of every clip with every other, block by block: shape (blocks, clips, clips).
        labels: Every clip's class number.
        known: The positions of the clips to fit to.
        asked: The positions of those that are held out.
    """

    products: Tensor
    labels: Tensor
    known: Tensor
    asked: Tensor


def spread_sample(labels: Array, most: int) -> Array:
    """The increasing positions of about `most` examples, evenly spaced in each class, with no class left out."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    counts = [min(len(rows), -(-len(rows) * most // len(labels))) for rows in classes]
    picked = [rows[np.arange(count) * len(rows) // count] for rows, count in zip(classes, counts, strict=True)]
    return np.sort(np.concatenate(picked))


class ClipDataModule(LightningDataModule):
    """Serves labelled clips an inner fold at a time. Of a large set, the folds hold an even sample.

    Args:
        blocks: The clips' scaled features, each block of shape (clips, its width).
        labels: Class numbers, shape (clips,).
        folds: Divisions of the clips that share no person or recording.
    """

    def __init__(self, blocks: Sequence[Array], labels: Array, folds: Sequence[Fold]) -> None:
        super().__init__()
        self.blocks, self.labels = [torch.from_numpy(block) for block in blocks], torch.from_numpy(labels)
        rows = np.arange(len(labels))
        if len(rows) > _MOST_COMPARED:
            # Sampling each side of each fold as a class of its own leaves none of them empty.
            places = sum(np.isin(rows, fold.test) << number for number, fold in enumerate(folds))
            rows = spread_sample(labels << len(folds) | places, _MOST_COMPARED)
        products = torch.from_numpy(np.stack([(sample := block[rows]) @ sample.T for block in blocks]))
        self.batches = []
        for fold in folds:
            sides = fold.train, fold.learnable(labels)
            known, asked = (torch.from_numpy(np.flatnonzero(np.isin(rows, side))) for side in sides)
            self.batches.append(ClipBatch(products, self.labels[rows], known, asked))

    def train_dataloader(self) -> DataLoader[ClipBatch]:
        """Each fold once."""
        return DataLoader(self.batches, batch_size=None)  # type: ignore[arg-type]
