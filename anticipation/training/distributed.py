"""Lightning's DDP among processes that `ranks` has started on this machine."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed
from torch.utils.data import DistributedSampler


class OneMachine(LightningEnvironment):
    """Keeps Lightning from taking ranks from Slurm and from requeueing the job, which is the launcher's to do."""

    def __init__(self, rank: int = 0) -> None:
        super().__init__()
        self._rank = rank

    @property
    def creates_processes_externally(self) -> bool:
        """Lightning starts none."""
        return True

    def local_rank(self) -> int:
        """This process's rank."""
        return self._rank

    def node_rank(self) -> int:
        """The only one."""
        return 0


class LocalDDP(DDPStrategy):
    """Deals the training batches among the ranks, which meet through a file and talk over loopback alone."""

    def __init__(self, meeting_place: Path, find_unused_parameters: bool) -> None:
        super().__init__(find_unused_parameters=find_unused_parameters)
        self._meeting_place = meeting_place

    def _configure_launcher(self) -> None:
        """There is nothing to launch."""

    def setup_distributed(self) -> None:
        """Join the other ranks. Lightning's way would open a port to the whole network."""
        if sys.platform != "win32":
            for library in ("GLOO", "NCCL"):
                os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
        self.set_world_ranks()
        store = distributed.FileStore(str(self._meeting_place / "store"), self.world_size)
        backend = distributed.get_default_backend_for_device(self.root_device)
        distributed.init_process_group(backend, store=store, rank=self.global_rank, world_size=self.world_size)

    @property
    def distributed_sampler_kwargs(self) -> dict[str, Any]:
        """Every rank validates on everything: dividing would pad the set with repeats, and so change `val_loss`."""
        return super().distributed_sampler_kwargs if self._trainer.training else {"num_replicas": 1, "rank": 0}

    def process_dataloader(self, dataloader: object) -> object:
        """Deal by the epoch's number, which Lightning forgets in the first epoch of a resumed fit."""
        if self._trainer.training:
            sampler = getattr(getattr(dataloader, "batch_sampler", None) or dataloader, "sampler", None)
            if not isinstance(sampler, DistributedSampler):
                raise TypeError("Under DDP, train_dataloader() must give a DataLoader over a map-style data set.")
            sampler.set_epoch(self._trainer.current_epoch)
        return dataloader

    @property
    def _trainer(self) -> Trainer:
        assert self.lightning_module is not None
        return self.lightning_module.trainer


@contextmanager
def one_rank(threads: int) -> Iterator[None]:
    """Work on this share of the cores, and afterwards leave the group, so that the next fit can form its own."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        if distributed.is_initialized():
            distributed.destroy_process_group()
