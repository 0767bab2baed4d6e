"""Training the ST-CNN and iDT recognizer."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from anticipation.core import Array
from anticipation.models.fusion import FusedRidge
from anticipation.training.clip_data import ClipBatch, ClipDataModule
from anticipation.training.probes import calibrate

_LEARNING_RATE = 0.1


class ClipRecognizer(LightningModule):
    """Learns how much each block should count, from how well a linear head does on clips that it was not fitted to.

    Args:
        head: The classifier, whose shares and penalty are trained.
    """

    def __init__(self, head: FusedRidge) -> None:
        super().__init__()
        self.head = head
        self.log_sharpness = nn.Parameter(torch.tensor(2.0))

    def forward(self, batch: ClipBatch) -> Tensor:
        """The uncalibrated scores of a fold's held-out clips, shape (asked, classes)."""
        # Half precision is too coarse for solving equations.
        with torch.autocast(self.device.type, enabled=False):
            return self.head(batch.products, batch.known, batch.labels[batch.known], batch.asked)

    def training_step(self, batch: ClipBatch) -> Tensor:
        """Log `train_loss`."""
        loss = nn.functional.cross_entropy(self.log_sharpness.exp() * self(batch), batch.labels[batch.asked])
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=len(batch.asked))
        return loss

    def configure_optimizers(self) -> Any:
        """Adam."""
        return torch.optim.Adam(self.parameters(), _LEARNING_RATE)

    @torch.no_grad()
    def calibrated(self, data: ClipDataModule) -> tuple[tuple[Array, ...], Array]:
        """Each block's weights and the intercepts: fitted to all the clips, at the temperature that suits the folds."""
        sharpness, _ = calibrate([(self(batch).numpy(), batch.labels[batch.asked].numpy()) for batch in data.batches])
        weights, intercepts = self.head.linear(data.blocks, data.labels)
        return tuple(sharpness * part.numpy() for part in weights), sharpness * intercepts.numpy()
