import shutil

import numpy as np
import pytest

from anticipation.commands.idle import warn_of_idle_settings, warn_of_idle_sweep
from anticipation.commands.overrides import CONF, first_job, jobs, prepare
from anticipation.core import InputError
from anticipation.data.examples import Task

QUICK = ("modalities=[pose]", "split=none")


@pytest.fixture
def notices(monkeypatch):
    """The lines about idle settings."""
    said = []
    monkeypatch.setattr("anticipation.commands.idle.show_notices", lambda: None)
    monkeypatch.setattr("anticipation.commands.idle.logger.warning", lambda text, *words: said.append(text % words))
    return said


@pytest.mark.parametrize(
    ("read", "idle"),
    [
        ("task.gap=1 task.lead=1 probe.c=2 grid=false", "probe.k=3 task.duration=1 trainer.max_epochs=2 bayes.alpha=2"),
        ("task=recognition task.duration=1 probe=knn probe.k=3", "task.lead=1 leads=[1] task.gap=1 probe.c=2"),
        ("+experiment=siamese_cnn trainer.devices=1 siamese.batch_clips=8", "siamese.dropout=0 siamese.batch_pairs=9"),
        ("+experiment=bayes bayes.alpha=2 seed=1", "probe=knn backbone=vgg16 chain.rate=1 grid=false modalities=[a]"),
        ("+experiment=bayes_chain chain.rate=1 bayes.alpha=2 probe.c=2 recognizer.frames=4", "recognizer.words=9"),
        ("+experiment=st_cnn recognizer.frames=4", "recognizer.trajectories.rate=5 pyramid.levels=2"),
        ("+experiment=idt recognizer.gaussians=4 data=daily_living activities.recognition=[a]", "recognizer.frames=4"),
    ],
)
def test_just_the_settings_that_a_job_never_reads_are_pointed_out(notices, read, idle):
    typed = f"{read} {idle}".split()
    warn_of_idle_settings(first_job("config", typed), typed)
    assert sorted(line.split()[0] for line in notices) == sorted(word.partition("=")[0] for word in idle.split())


@pytest.mark.parametrize("probes", ["svm_rbf,knn", "glob(*,exclude=[auto,logistic,svm_linear])"])
def test_a_sweep_points_out_only_what_none_of_its_jobs_reads(notices, probes):
    typed = f"-m +experiment=baseline,siamese_mlp probe={probes} probe.k=1,3 probe.c=2 siamese.margin=2 bayes.alpha=1,2"
    warn_of_idle_sweep([*typed.split(), "seed=range(500)"])
    assert notices == ["bayes.alpha has no effect on any job of this sweep."]


def test_a_lead_is_no_part_of_a_task_that_does_not_anticipate():
    assert Task("recognition", lead=1) == Task("recognition")
    assert Task("onset", lead=1) != Task("onset")


@pytest.mark.parametrize("command", ["predict", "check"])
def test_every_data_preset_can_be_named(command):
    presets = sorted(file.stem for file in (CONF / "data").glob("*.yaml"))
    composed = list(jobs(command, [f"data={','.join(presets)}"]))
    assert len(composed) == len(presets)
    assert all(config.data._target_.startswith("anticipation.data.") for config in composed)


@pytest.mark.parametrize(
    ("command", "key"), [("predict", "task.lead"), ("check", "backbone.rate"), ("tracks", "recognizer.frames")]
)
def test_a_command_refuses_the_settings_of_train_that_it_does_not_read(command, key):
    with pytest.raises(InputError, match=f"There is no setting '{key}'"):
        prepare(command, [f"{key}=1"], sweep=False)


@pytest.mark.parametrize("command", ["train", "check"])
def test_a_mistyped_activity_gets_one_warning(cli, corpus, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    lists = "task.targets=[Cook,read,wlak]", "task.ignore=[background,idle]"
    assert cli(command, f"data.root={corpus}", *lists, *(QUICK if command == "train" else ["timelines=0"])) is None
    said = "".join(capsys.readouterr())
    assert said.count("but no label does") == 2
    assert "task.targets has 'wlak', but no label does. Did you mean 'walk'?" in said
    assert "task.ignore has 'idle', but no label does." in said


def test_a_run_depends_only_on_the_streams_that_it_reads(cli, corpus, tmp_path):
    root = shutil.copytree(corpus.parent, tmp_path / "data")
    arguments = f"data.root={root}", *QUICK, f"hydra.run.dir={tmp_path / 'run'}"
    assert cli("train", *arguments) is None
    (root / "pulse0.csv").write_text("time,bpm\n0,99\n")
    assert cli("train", *arguments) is None
    np.savez(root / "pose0.npz", time=np.arange(60), values=np.ones((60, 4)))
    assert "already holds" in cli("train", *arguments)
