"""Two CPU processes under DDP. The second starts once, and serves every test of this file."""

import json
import os
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule
from torch.utils.data import DataLoader

from anticipation.training.fitting import fit_module
from anticipation.training.method import FitContext

TWO = {"accelerator": "cpu", "devices": 2, "strategy": "ddp", "max_epochs": 3}
QUICK = "grid=false", "leads=[]", "trainer.max_epochs=2", "trainer.accelerator=cpu", "split=time"


class Numbers(LightningDataModule):
    def train_dataloader(self):
        return DataLoader(torch.arange(1.0, 7), batch_size=None)

    def val_dataloader(self):
        return DataLoader(torch.tensor([1.0, 2.0, 9.0]), batch_size=None)


class Mean(LightningModule):
    """Moves one weight towards its batches, and writes down what each rank saw."""

    def __init__(self, folder, failing_rank=None):
        super().__init__()
        self.weight, self.folder, self.failing_rank = torch.nn.Parameter(torch.zeros(())), folder, failing_rank

    def training_step(self, batch):
        if self.global_rank == self.failing_rank:
            raise ZeroDivisionError("cosmic ray")
        with (self.folder / f"rank{self.global_rank}.csv").open("a") as file:
            print(os.getpid(), self.current_epoch, batch.item(), self.weight.item(), sep=",", file=file)
        self.log("train_loss", batch, on_step=False, on_epoch=True, batch_size=1)
        return (self.weight - batch) ** 2 / 2

    def validation_step(self, batch):
        self.log("val_loss", batch - self.weight, batch_size=1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def seen(folder, rank):
    return pd.read_csv(folder / f"rank{rank}.csv", names=["process", "epoch", "batch", "weight"])


def test_ranks_train_on_different_batches_with_the_same_weights(tmp_path):
    module, reported, addresses = Mean(tmp_path), [], set()
    # An earlier test may have left its connection to the model hub open.
    earlier = {each.laddr for each in psutil.Process().net_connections()}

    class Listening(Callback):
        def on_train_epoch_end(self, trainer, module):
            ours = psutil.Process(), psutil.Process(int(seen(tmp_path, 1).process[0]))
            addresses.update(each.laddr for process in ours for each in process.net_connections())

    context = FitContext(0, tmp_path / "work", TWO, lambda epoch, figures: reported.append(epoch))
    curves = fit_module(module, Numbers(), context, 3, [Listening()])
    first, second = seen(tmp_path, 0), seen(tmp_path, 1)
    assert {os.getpid()} == set(first.process) != set(second.process)
    for _, epoch in pd.concat([first, second]).groupby("epoch"):
        assert sorted(epoch.batch) == [1, 2, 3, 4, 5, 6]
    assert first.weight.tolist() == second.weight.tolist()
    expected = 0
    for target in (first.batch + second.batch) / 2:
        expected += 0.1 * (target - expected)
    assert module.weight.item() == pytest.approx(expected)
    # Three batches do not divide among two ranks, and yet each counts once.
    assert curves["val_loss"][-1] == pytest.approx(4 - expected)
    assert curves["train_loss"] == [3.5] * 3
    assert reported == [0, 1, 2]
    opened = {address.ip for address in addresses - earlier}
    assert opened and opened <= {"127.0.0.1", "::1"}


@pytest.mark.parametrize("strategy", ["auto", "ddp_spawn", "ddp_notebook"])
def test_every_name_of_ddp_works_and_a_datamodule_can_be_fitted_again(tmp_path, strategy):
    data, context = Numbers(), FitContext(0, tmp_path, {**TWO, "strategy": strategy, "max_epochs": 1})
    for _ in range(2):
        fit_module(Mean(tmp_path), data, context, 1)
    assert len(seen(tmp_path, 1)) == 2 * 3
    assert seen(tmp_path, 1).process.nunique() == 1


@pytest.mark.parametrize(
    "settings",
    [
        ("+experiment=siamese_cnn", "modalities=[acceleration]"),
        ("+experiment=siamese_mlp", "modalities=[pose]", "siamese.hidden=[16,8]", "siamese.sampler=paper"),
        ("+experiment=st_cnn", "modalities=[pose]"),
        ("+experiment=forecaster", "modalities=[pose]", "trainer.limit_train_batches=4"),
    ],
)
def test_a_job_scores_each_example_once_and_writes_and_prints_once(cli, corpus, tmp_path, capfd, settings):
    files, tables, printed = {}, {}, {}
    for devices in 1, 2:
        run = tmp_path / f"run{devices}"
        distributed = f"trainer.devices={devices}", "trainer.strategy=ddp"
        assert cli("train", *settings, f"data.root={corpus}", *QUICK, *distributed, f"hydra.run.dir={run}") is None
        files[devices] = {path.relative_to(run) for path in run.rglob("*")}
        tables[devices], printed[devices] = pd.read_csv(run / "predictions.csv"), capfd.readouterr().out
    assert files[1] == files[2]
    pd.testing.assert_frame_equal(*(table[["recording", "time", "fold", "label"]] for table in tables.values()))
    assert not tables[1].equals(tables[2])
    assert json.loads(Path(run, "metrics.json").read_text())["accuracy"] > 0.6
    assert printed[2].count("Results:") == 1
    assert "Gloo" not in printed[2]


@pytest.mark.parametrize(
    ("setting", "environment", "remedy"),
    [
        ("trainer.strategy=fsdp", {}, "use ddp or auto"),
        ("trainer.num_nodes=2", {}, "hydra/launcher=submitit_slurm"),
        ("trainer.devices=2", {"LOCAL_RANK": "1", "WORLD_SIZE": "2"}, "without torchrun"),
        ("trainer.devices=2", {"SLURM_STEP_NUM_TASKS": "2"}, "as one Slurm task"),
    ],
)
def test_other_ways_to_distribute_are_refused_at_once(cli, tmp_path, monkeypatch, setting, environment, remedy):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert remedy in cli("train", "+experiment=siamese_cnn", "data.root=nowhere", setting, f"hydra.run.dir={tmp_path}")


def test_a_resumed_fit_equals_an_unbroken_one(tmp_path):
    whole, resumed = Mean(tmp_path), Mean(tmp_path)
    context = FitContext(0, tmp_path / "work", TWO)
    fit_module(whole, Numbers(), context, 3)
    # The checkpoint that is left is that of the last epoch but one.
    fit_module(resumed, Numbers(), context, 3)
    assert seen(tmp_path, 1).epoch.tolist()[9:] == [2, 2, 2]
    assert resumed.weight == whole.weight


def test_the_failure_of_another_rank_ends_the_fit_and_is_told(tmp_path):
    with pytest.raises(RuntimeError) as failure:
        fit_module(Mean(tmp_path, failing_rank=1), Numbers(), FitContext(0, tmp_path, TWO), 3)
    assert "cosmic ray" in "".join(failure.value.__notes__)
    assert not [child for child in psutil.Process().children() if "anticipation.training.ranks" in child.cmdline()]
