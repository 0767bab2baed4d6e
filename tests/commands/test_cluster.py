"""Sweeps and shards through Hydra's submitit launcher, on its local executor."""

import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anticipation.commands.overrides import prepare
from anticipation.features.cache import CacheEntry
from anticipation.features.shards import balanced_shards
from tests.corpus import write_corpus

LOCAL = "hydra/launcher=submitit_local"
posix = pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wait_for(look):
    for _ in range(24_000):
        if found := look():
            return found
        time.sleep(0.005)
    raise TimeoutError


def tasks():
    """The running tasks of the local executor, in the order of their jobs."""
    found = []
    for child in psutil.Process().children(recursive=True):
        try:
            found += [child] * ("submitit.core._submit" in child.cmdline())
        except psutil.Error:
            continue
    return sorted(found, key=lambda task: task.parent().create_time())


@given(st.lists(st.floats(0, 1e6), max_size=40), st.integers(1, 9))
def test_shards_hold_each_recording_once_and_are_balanced(sizes, count):
    costs = {f"day{number}": size for number, size in enumerate(sizes)}
    shards = balanced_shards(costs, count)
    assert sorted(name for shard in shards for name in shard) == sorted(costs)
    loads = [sum(costs[name] for name in shard) for shard in shards]
    assert max(loads) - min(loads) <= max(sizes, default=0) + 1e-3
    assert shards == balanced_shards(dict(reversed(costs.items())), count)


def test_a_long_recording_gets_a_shard_to_itself_and_a_bad_one_stops_no_other(cli, tmp_path, capsys, monkeypatch):
    manifest = write_corpus(tmp_path / "data", episodes=3)
    shutil.copy(write_corpus(tmp_path / "long", people=1, episodes=12).with_name("wrist0.csv"), manifest.parent)
    settings = f"data.root={manifest}", "modalities=[acceleration]", "cache_dir=cache", "shards=2"
    compute, computed = CacheEntry._compute, []

    def flaky(entry, *arguments):
        computed.append(entry._source.path.name)
        if len(computed) == 1:
            raise RuntimeError("cosmic ray")
        compute(entry, *arguments)

    monkeypatch.setattr(CacheEntry, "_compute", flaky)
    message = cli("extract", *settings)
    assert "1 of the jobs failed" in message
    assert "cosmic ray" in message
    assert "shard 1, 3 of the 4 recordings" in capsys.readouterr().out
    assert cli("extract", *settings) is None
    assert sorted(computed[1:]) == [f"wrist{person}.csv" for person in range(4)]
    assert not list(Path("outputs").glob("**/failed.txt"))
    assert cli("extract", *settings, "shard=0") is None
    assert "Nothing was missing for shard 0, 1 of the 4" in capsys.readouterr().out


@posix
def test_shards_fill_one_cache_through_submitit(cli, corpus, capsys):
    settings = f"data.root={corpus}", "modalities=[heart_rate]", "cache_dir=cache"
    assert cli("extract", *settings, "shards=2", LOCAL) is None
    logs = [log.read_text() for log in Path("outputs").glob("*/.submitit/*/*_log.out")]
    assert [log.count("2 of the 4 recordings") for log in logs] == [1, 1]
    assert cli("extract", *settings) is None
    assert "Nothing was missing" in capsys.readouterr().out


@posix
def test_a_preempted_job_carries_on_and_a_killed_one_is_listed(cli, corpus, monkeypatch):
    from submitit import Job

    # It would give a slow file system 15 s to show the killed job's result.
    monkeypatch.setattr(Job, "_results_timeout_s", 0)
    settings = [
        *("+experiment=siamese_mlp", f"data.root={corpus}", "modalities=[pose]", "siamese.hidden=[16,8]"),
        *("split=time", "grid=false", "leads=[]", "trainer.max_epochs=25", "siamese.patience=25"),
    ]

    def disturb():
        killed, preempted = wait_for(lambda: len(found := tasks()) == 2 and found)
        killed.kill()
        [checkpoint] = wait_for(lambda: list(Path("sweep").glob("*/work/fit-1/last.ckpt")))
        # Slurm sends both, in this order.
        os.kill(preempted.pid, signal.SIGTERM)
        os.kill(preempted.pid, signal.SIGUSR2)
        first_fold = checkpoint.parent.with_name("fit-0.npz")
        written = first_fold.stat().st_mtime_ns
        wait_for(lambda: not preempted.is_running())
        saved = checkpoint.stat().st_mtime_ns
        wait_for(lambda: checkpoint.stat().st_mtime_ns != saved)
        assert first_fold.stat().st_mtime_ns == written

    with ThreadPoolExecutor() as pool:
        disturbed = pool.submit(disturb)
        message = cli("train", "-m", *settings, "seed=1,0", LOCAL, "hydra.sweep.dir=sweep")
        disturbed.result()
    assert "1 of the jobs failed" in message
    assert "killed or cancelled" in message
    assert "seed=1" in message
    assert sum(log.read_text().count("Requeued job") for log in Path("sweep").glob(".submitit/*/*_log.out")) == 1
    assert not list(Path("sweep").glob("*/failed.txt"))
    assert cli("train", *settings, "hydra.run.dir=whole") is None
    [run] = Path("sweep").glob("*/finished.json")
    for name in "predictions.csv", "model/tensors.safetensors":
        assert (run.parent / name).read_bytes() == Path("whole", name).read_bytes()


def test_slurm_jobs_are_requeued_when_out_of_time_unless_the_user_says_otherwise():
    slurm = "-m", "hydra/launcher=submitit_slurm"
    assert "++hydra.launcher.max_num_timeout=20" in prepare("config", slurm, sweep=True)
    assert "++hydra.launcher.max_num_timeout=0" in prepare("config", [*slurm, "hydra.launcher.max_num_timeout=0"], True)


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("train", ["hydra/launcher=submitit_slurm"], "Add -m"),
        ("train", ["-m", "hydra/launcher=submitit_slrum"], "Did you mean 'submitit_slurm'?"),
        ("train", ["-m", "hydra/launcher=submitit_slurm", "hydra.launcher.partion=a"], "Did you mean 'partition'?"),
        ("train", ["-m", "hydra.launcher.n_jobs=2"], "Give hydra/launcher= too"),
        ("train", ["-m", LOCAL, "hydra.launcher.tasks_per_node=2"], "trainer.devices=N"),
        ("train", ["-m", LOCAL, "hydra.launcher.timeout_min=soon"], "cannot be composed"),
        ("train", ["-m", "hydra/launcher=submitit_slurm"], "Slurm's commands are not on this machine"),
        ("extract", ["shards=0"], "shards cannot be 0"),
        ("extract", ["shards=2,3"], "one whole number"),
        ("extract", ["shards=2", "shard=2"], "shard cannot be 2"),
    ],
)
def test_mistakes_get_a_short_error(cli, monkeypatch, command, settings, message):
    # Wherever the tests run, they must not reach a real Slurm.
    monkeypatch.setenv("PATH", "")
    assert message in cli(command, *settings)
