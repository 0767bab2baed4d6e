"""Training a committee: one network for each inner fold, which it never sees and on which it is judged."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, LightningModule
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader

from anticipation.core import Array
from anticipation.models.committee import Members, thinned
from anticipation.predictors.committee import Committee
from anticipation.training.fitting import fit_module
from anticipation.training.method import FitContext

UNUSABLE = -1
"""The label of a row that teaches a head nothing."""

_BATCH, _VALIDATION_BATCHES = 128, 6
_TEMPERATURES = (1.0, 1.5, 2.25)
_PATIENCE = 4

Batch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Lesson:
    """The rows that a committee learns from.

    Attributes:
        features: Shape (n, d), in float16.
        labels: Shape (n, heads).
        folds: The inner fold of each row, and so the member that must not see it.
        weights: How often each row is drawn, in proportion.
        whole: Which rows have had no stream taken away.
    """

    features: Array
    labels: Array
    folds: Array
    weights: Array
    whole: Array


@dataclass(frozen=True)
class Schooling:
    """How a committee is trained.

    Attributes:
        steps: In an epoch.
        noise: The deviation of what is added to each scaled input.
    """

    hidden: tuple[int, ...]
    steps: int
    noise: float
    dropout: float
    learning_rate: float


class LessonDataModule(LightningDataModule):
    """Draws each member its own rows from the other folds, and validates it on its own fold."""

    def __init__(self, lesson: Lesson, members: int, steps: int, seed: int) -> None:
        super().__init__()
        self._lesson, self._members, self._steps, self._seed = lesson, members, steps, seed

    def train_dataloader(self) -> DataLoader:
        """This epoch's batches."""
        return self._loader(1 + (self.trainer.current_epoch if self.trainer else 0), (self._steps, _BATCH), own=False)

    def val_dataloader(self) -> DataLoader:
        """The same rows in every epoch."""
        return self._loader(0, (_VALIDATION_BATCHES, _BATCH), own=True)

    def _loader(self, draw: int, shape: tuple[int, int], own: bool) -> DataLoader:
        random, lesson, drawn = np.random.default_rng([self._seed, draw]), self._lesson, []
        for member in range(self._members):
            weights = lesson.weights * ((lesson.folds == member) == own)
            # With very little data, a fold may have none of the rows, or all of them.
            weights = weights if weights.any() else lesson.weights
            drawn.append(random.choice(len(weights), shape, p=weights / weights.sum()))
        steps: Any = list(np.stack(drawn, axis=1))
        return DataLoader(steps, batch_size=None, collate_fn=self._batch)

    def _batch(self, rows: Any) -> Batch:
        return torch.from_numpy(self._lesson.features[rows]), torch.from_numpy(self._lesson.labels[rows])


class CommitteeModule(LightningModule):
    """The forecaster's networks: each stream's recognizer, and the two that look ahead.

    What is validated and kept is a running average of the weights, so any epoch is a good one to stop at.

    Args:
        centre: Taken from the features, which are then multiplied by `gain`.
    """

    centre: Tensor
    gain: Tensor

    def __init__(self, network: Members, centre: Array, gain: Array, schooling: Schooling) -> None:
        super().__init__()
        self.network, self.schooling = network, schooling
        self.average = deepcopy(network).requires_grad_(False)
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.register_buffer("gain", torch.tensor(gain, dtype=torch.float32))

    def training_step(self, batch: Batch, index: int) -> Tensor:
        """Log `train_loss`, of some of the steps: logging takes a fifth as long as a step."""
        features, dropout = self._scaled(batch[0]), self.schooling.dropout
        features = thinned(features, dropout).add_(torch.randn_like(features[0]), alpha=self.schooling.noise)
        loss = sum(map(_loss, self.network(features, dropout), batch[1].unbind(2)), torch.zeros(()))
        if index % 8 == 0:
            self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1)
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        """Bring the average up to date. It spans about a fifth of the steps so far."""
        with torch.no_grad():
            for average, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                average.lerp_(weight, 5 / (self.global_step + 5))

    def validation_step(self, batch: Batch) -> None:
        """Log `val_loss`, with each head at its best temperature, since it will be calibrated anyway."""
        heads = zip(self.average(self._scaled(batch[0])), batch[1].unbind(2), strict=True)
        loss = sum(min(_loss(scores / heat, labels) for heat in _TEMPERATURES) for scores, labels in heads)
        self.log("val_loss", loss, batch_size=1)

    def configure_optimizers(self) -> Any:
        """AdamW."""
        return torch.optim.AdamW(self.network.parameters(), self.schooling.learning_rate, weight_decay=0.1, fused=True)

    def committee(self) -> Committee:
        """The averaged networks as arrays, with the scaling folded into the first layer."""
        weights, biases = list(self.average.weights), list(self.average.biases)
        weights[0] = weights[0] * self.gain[:, None]
        biases[0] = biases[0] - self.centre[None] @ weights[0]
        return Committee(tuple(map(Tensor.numpy, weights)), tuple(map(Tensor.numpy, biases)), self.average.depth)

    def _scaled(self, features: Tensor) -> Tensor:
        return (features - self.centre) * self.gain


def _loss(scores: Tensor, labels: Tensor) -> Tensor:
    total = cross_entropy(scores.flatten(0, 1), labels.flatten(), ignore_index=UNUSABLE, reduction="sum")
    return total / labels.numel()


def fit_committee(
    lesson: Lesson, heads: Sequence[int], gain: Array, schooling: Schooling, context: FitContext, name: str
) -> tuple[Committee, dict[str, list[float]]]:
    """Train a member for each fold, and give them with their curves.

    Args:
        heads: The number of classes of each head.
        gain: What each feature is multiplied by.
        name: Keeps its checkpoints apart from those of the same fit's other committees.
    """
    members = int(lesson.folds.max()) + 1
    torch.manual_seed(context.seed)
    network = Members(members, (len(gain), *schooling.hidden), heads)
    module = CommitteeModule(network, lesson.features.mean(axis=0, dtype=np.float32), gain, schooling)
    data = LessonDataModule(lesson, members, schooling.steps, context.seed)
    curves = fit_module(module, data, replace(context, workspace=context.workspace / name), _PATIENCE)
    return module.committee(), curves


def epoch_steps(examples: int) -> int:
    """About five passes over a few examples, and fewer over many, so that stopping early is never far off."""
    return max(5, round(min(examples / 25, 1.25 * examples**0.5)))


def unreported(context: FitContext) -> FitContext:
    """For a committee whose curves are not the run's."""
    return replace(context, on_epoch=lambda epoch, figures: None)
