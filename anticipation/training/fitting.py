"""Running Lightning on one device or several: seeded, resumable, and ending on the best epoch."""

import logging
import math
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from anticipation.core import InputError
from anticipation.files import published
from anticipation.training.distributed import LocalDDP, OneMachine, one_rank
from anticipation.training.method import FitContext
from anticipation.training.ranks import other_ranks, require_supported

# Lightning greets every one of the many fits of a run with its hardware and its tips.
for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class _WholeCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write straight to disk, under a temporary name."""
        with published(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)


class _KeepSignals(Callback):
    """Takes back SIGTERM. Lightning would end a job that its scheduler is about to requeue, or hang its ranks."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        """Lightning has by now put in its own handler, if this is the main thread."""
        if signal.getsignal(signal.SIGTERM) != self._handler:
            signal.signal(signal.SIGTERM, self._handler)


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
        """Seed dropout by the epoch and the rank, so that a resumed run equals an unbroken one."""
        if index == 0:
            turn = trainer.current_epoch * trainer.world_size + trainer.global_rank
            torch.manual_seed(self._context.seed * 100_003 + turn + 1)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        """Record, judge and save the epoch."""
        # With the ranks' mean, all of them stop at the same epoch and keep the same weights.
        figures = {
            name: float(trainer.strategy.reduce(value.to(module.device, torch.float32, copy=True)))
            for name, value in trainer.callback_metrics.items()
        }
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
    """Train a module that logs `val_loss`, leave it on the CPU with its best weights, and give its curves.

    With several devices this process is rank 0, and alone has the callbacks. The other ranks get pickled copies of the
    module and of `data`, whose training loader must be the same in all of them.
    """
    require_supported(context.trainer)
    with _quietly():
        devices = 1 if context.trainer.get("devices") == 1 else _trainer(context, strategy="auto").num_devices
        if devices == 1:
            return _fit(module, data, context, patience, callbacks, strategy="auto")
    threads = max(1, torch.get_num_threads() // devices)
    # A DataModule that has been fitted before still points to that fit's trainer.
    data.trainer = None
    silent = FitContext(context.seed, context.workspace.absolute(), dict(context.trainer), _ignore_epoch)
    with other_ranks(partial(_fit_rank, module, data, silent, patience, (), threads), devices) as folder:
        return _fit_rank(module, data, context, patience, callbacks, threads, 0, folder)


def _ignore_epoch(epoch: int, figures: object) -> None:
    pass


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"pytorch_lightning|lightning_fabric|torchmetrics|torch\.distributed")
        yield


def _trainer(context: FitContext, rank: int = 0, **fixed: Any) -> Trainer:
    arguments = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
        "reload_dataloaders_every_n_epochs": 1,
        "default_root_dir": context.workspace,
        **context.trainer,
        **fixed,
    }
    try:
        return Trainer(plugins=[_WholeCheckpoints(), OneMachine(rank)], **arguments)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error


def _fit_rank(
    module: LightningModule,
    data: LightningDataModule,
    context: FitContext,
    patience: int,
    callbacks: Sequence[Callback],
    threads: int,
    rank: int,
    meeting_place: Path,
) -> dict[str, list[float]]:
    strategy = LocalDDP(meeting_place, str(context.trainer.get("strategy")).lower().endswith("_true"))
    with _quietly(), one_rank(threads):
        return _fit(module, data, context, patience, callbacks, rank=rank, strategy=strategy)


def _fit(
    module: LightningModule,
    data: LightningDataModule,
    context: FitContext,
    patience: int,
    callbacks: Sequence[Callback],
    **placement: Any,
) -> dict[str, list[float]]:
    epochs = Epochs(context, patience)
    trainer = _trainer(context, callbacks=[epochs, _KeepSignals(), *callbacks], **placement)
    try:
        resume_from = epochs.checkpoint if epochs.checkpoint.exists() else None
        trainer.fit(module, datamodule=data, ckpt_path=resume_from, weights_only=True)
    except (SystemExit, Exception) as error:
        # Lightning turns Ctrl-C into an exit, and its own tidying up can fail after either, and hide it. Any other
        # exit is a launcher's, whose status asks for a requeue.
        first = error.__context__
        if isinstance(first, KeyboardInterrupt | SystemExit):
            raise first from None
        raise
    module.cpu().float()
    return epochs.curves
