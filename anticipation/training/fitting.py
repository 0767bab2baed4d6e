"""Running Lightning: seeded, resumable, and ending on the best epoch."""

import logging
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from anticipation.core import InputError
from anticipation.files import published
from anticipation.training.method import FitContext

# Lightning greets every one of the many fits of a run with its hardware and its tips.
for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class _WholeCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write straight to disk, under a temporary name."""
        with published(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)


class Epochs(Callback):
    """Keeps the curves and the best weights, stops when `val_loss` stops falling, and checkpoints every epoch.

    Attributes:
        curves: Each logged figure, a value per epoch.
    """

    def __init__(self, context: FitContext, patience: int) -> None:
        self._context, self._patience = context, patience
        self.checkpoint = context.workspace / "last.ckpt"
        self.curves: dict[str, list[float]] = {}
        self._best: dict[str, torch.Tensor] = {}
        self._waited = 0

    def state_dict(self) -> dict[str, Any]:
        """What a resumed run needs."""
        return {"curves": self.curves, "best": self._best, "waited": self._waited}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Carry on from a checkpoint."""
        self.curves, self._best, self._waited = state_dict["curves"], state_dict["best"], state_dict["waited"]

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        """Seed dropout by the epoch, so that a resumed run equals an unbroken one."""
        if index == 0:
            torch.manual_seed(self._context.seed * 100_003 + trainer.current_epoch + 1)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        """Record, judge and save the epoch."""
        figures = {name: float(value) for name, value in trainer.callback_metrics.items()}
        if not all(map(math.isfinite, figures.values())):
            raise InputError(f"Training diverged in epoch {trainer.current_epoch}. Lower the learning rate.")
        self._waited += 1
        if figures.get("val_loss", -math.inf) <= min(self.curves.get("val_loss", [math.inf])):
            weights = module.state_dict()
            self._best = self._best or {name: torch.empty_like(weight) for name, weight in weights.items()}
            for name, weight in weights.items():
                self._best[name].copy_(weight)
            self._waited = 0
        for name, value in figures.items():
            self.curves.setdefault(name, []).append(value)
        if self._waited >= self._patience:
            trainer.should_stop = True
        elif trainer.current_epoch + 1 != trainer.max_epochs:
            trainer.save_checkpoint(self.checkpoint)
        self._context.on_epoch(trainer.current_epoch, figures)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        """Go back to the best epoch."""
        if self._best:
            module.load_state_dict(self._best)


def fit_module(
    module: LightningModule,
    data: LightningDataModule,
    context: FitContext,
    patience: int,
    callbacks: Sequence[Callback] = (),
) -> dict[str, list[float]]:
    """Train a module that logs `val_loss`, leave it on the CPU with its best weights, and give its curves."""
    epochs = Epochs(context, patience)
    arguments = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
        "reload_dataloaders_every_n_epochs": 1,
        "default_root_dir": context.workspace,
        **context.trainer,
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric|torchmetrics")
        try:
            trainer = Trainer(callbacks=[epochs, *callbacks], plugins=[_WholeCheckpoints()], **arguments)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error
        try:
            resume_from = epochs.checkpoint if epochs.checkpoint.exists() else None
            trainer.fit(module, datamodule=data, ckpt_path=resume_from, weights_only=True)
        except SystemExit as error:
            # Lightning turns Ctrl-C into an exit, which a sweep would take for one job's failure.
            raise KeyboardInterrupt from error
    module.cpu().float()
    return epochs.curves
