"""Training a Siamese encoder, so that the clip before an activity lands near the clips of that activity."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torchmetrics.classification import BinaryAUROC

from anticipation.core import Array, Example
from anticipation.files import new_hdf5
from anticipation.models.encoders import Encoder
from anticipation.models.losses import LossForm, contrastive_loss, squared_distances
from anticipation.predictors.clips import in_batches
from anticipation.training.transitions import PairBatch, TransitionDataModule


class Siamese(LightningModule):
    """One encoder for both clips of a pair, under the contrastive loss (Rotondo 2019, section 4.5).

    Args:
        encoder: The shared branch.
        margin: How far apart clips of different classes are pushed.
        loss: The form of the loss.
        learning_rate: Adam's rate in the first epoch.
        decay: What the rate is multiplied by after every epoch.
    """

    def __init__(
        self,
        encoder: Encoder,
        margin: float = 1.0,
        loss: LossForm = "squared",
        learning_rate: float = 1e-3,
        decay: float = 0.95,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.separation = BinaryAUROC()
        self.margin, self.loss, self.learning_rate, self.decay = margin, loss, learning_rate, decay

    def forward(self, clips: Tensor) -> Tensor:
        """Embed scaled clips of shape (batch, features)."""
        return self.encoder(clips)

    def distances(self, batch: PairBatch) -> Tensor:
        """Each pair's squared distance. A clip is embedded once, however many pairs it is in."""
        embeddings = self(torch.cat([batch.unknown, batch.activity])).float()
        return squared_distances(*embeddings.split([len(batch.unknown), len(batch.activity)]))[batch.left, batch.right]

    def pair_loss(self, batch: PairBatch, squared: Tensor) -> Tensor:
        """The batch's loss, from its `distances`."""
        return (contrastive_loss(squared, batch.same, self.margin, self.loss) * batch.weight).sum()

    def training_step(self, batch: PairBatch) -> Tensor:
        """Log `train_loss`."""
        loss = self.pair_loss(batch, self.distances(batch))
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1)
        return loss

    def validation_step(self, batch: PairBatch) -> None:
        """Log `val_loss`, and as `val_pair_auroc` the chance that a matching pair is closer than another."""
        squared = self.distances(batch)
        self.separation.update(1 / (1 + squared), batch.same)
        self.log_dict({"val_loss": self.pair_loss(batch, squared), "val_pair_auroc": self.separation}, batch_size=1)

    def configure_optimizers(self) -> Any:
        """Adam, fused: for the MLP, unfused Adam takes longer than the network itself."""
        optimizer = torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, self.decay)]


class ExportEmbeddings(Callback):
    """Embeds every clip once training ends, for the scikit-learn probes and, given a path, for the user.

    Attributes:
        embeddings: `unknown` and `activity`, each of shape (examples, d).
    """

    def __init__(self, data: TransitionDataModule, examples: Sequence[Example], path: Path | None = None) -> None:
        self._data, self._examples, self._path = data, examples, path
        self.embeddings: Mapping[str, Array] = {}

    @torch.no_grad()
    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        """Embed and write."""

        def embed(clips: Array) -> Array:
            return module(torch.from_numpy(clips).to(next(module.parameters()))).float().cpu().numpy()

        module.eval()
        clips = {"unknown": self._data.unknown, "activity": self._data.activity}
        self.embeddings = {name: in_batches(embed, values) for name, values in clips.items()}
        if self._path is None or not trainer.is_global_zero:
            return
        with new_hdf5(self._path) as file:
            file.update(self.embeddings)
            for column in ("recording", "time", "label"):
                file[column] = [getattr(example, column) for example in self._examples]
            file["trained_on"] = np.isin(np.arange(len(self._examples)), self._data.fold.train)
