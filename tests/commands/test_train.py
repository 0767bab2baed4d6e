import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from anticipation.data.benchmark import Benchmark
from anticipation.evaluation import crossvalidation
from anticipation.evaluation.runs import digest
from anticipation.training import fitting
from tests.corpus import write_corpus

SENSORS = "modalities=[acceleration,heart_rate]"
QUICK = ("grid=false", "leads=[]", "trainer.max_epochs=3")
MLP = ("+experiment=siamese_mlp", "siamese.hidden=[32,16]", SENSORS, *QUICK)


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def metrics_of(folder):
    return json.loads((Path(folder) / "metrics.json").read_text())


def test_the_main_job_runs_from_raw_video_and_sensors(cli, corpus, tiny_backbone, capsys):
    backbone = [f"backbone.{key}={value}" for key, value in tiny_backbone.items()]
    assert (
        cli("train", "+experiment=siamese_cnn", f"data.root={corpus.parent}", *backbone, "trainer.max_epochs=2") is None
    )
    [run] = Path("outputs").iterdir()
    metrics, table = metrics_of(run), pd.read_csv(run / "predictions.csv")
    assert list(table) == ["recording", "time", "fold", "label", "predicted", "p_cook", "p_read", "p_walk"]
    assert metrics["examples"] == len(table) == 36
    assert metrics["accuracy"] == (table.label == table.predicted).mean() > 0.8
    assert set(metrics["baselines"]) == {"commonest", "elapsed_time", "raw_features"}
    assert [entry["lead"] for entry in metrics["leads"]] == [0, 0.25, 0.5, 1, 1.5, 2]
    assert {question: len(probes) for question, probes in metrics["grid"].items()} == {
        "prediction": 12,
        "classification": 12,
    }
    with h5py.File(run / "embeddings.h5") as file:
        assert file["unknown"].shape == file["activity"].shape == (36, 2 * -(-metrics["setup"]["features"] // 8))
        assert file["trained_on"][:].sum() == 27
    assert "raw features" in capsys.readouterr().out
    assert not (run / "work").exists()


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(cli, corpus):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert cli("train", *MLP, f"data.root={corpus}", f"seed={seed}", f"hydra.run.dir={name}") is None
    a, b, c = (Path(name, "predictions.csv").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("experiment", [("+experiment=baseline", "probe=auto", SENSORS, *QUICK), MLP])
def test_nothing_fitted_sees_the_held_out_fold(cli, tmp_path, experiment):
    """Other labels and signals for the second half of one person's day leave the answers on the first half alone."""
    manifest = write_corpus(tmp_path / "data", episodes=12)
    assert cli("train", *experiment, f"data.root={manifest}", "hydra.run.dir=before") is None
    labels, wrist = pd.read_csv(tmp_path / "data/labels0.csv"), pd.read_csv(tmp_path / "data/wrist0.csv")
    labels.loc[6:, "activity"] = "walk"
    wrist.loc[wrist.time > 42, "x"] += 0.5
    labels.to_csv(tmp_path / "data/labels0.csv", index=False)
    wrist.to_csv(tmp_path / "data/wrist0.csv", index=False)
    assert cli("train", *experiment, f"data.root={manifest}", "hydra.run.dir=after") is None
    before, after = (pd.read_csv(f"{name}/predictions.csv") for name in ("before", "after"))
    pd.testing.assert_frame_equal(before[:6], after[:6])
    assert not before[12:].equals(after[12:])


@pytest.mark.parametrize("experiment", ["baseline", "siamese_cnn"])
def test_shuffled_labels_score_near_chance(cli, tmp_path, experiment):
    manifest = write_corpus(tmp_path / "data", people=5, episodes=36, informative=False)
    assert (
        cli(
            "train",
            f"+experiment={experiment}",
            f"data.root={manifest}",
            "modalities=[pose]",
            *QUICK,
            "hydra.run.dir=run",
        )
        is None
    )
    assert metrics_of("run")["accuracy"] < 0.45


@pytest.mark.parametrize(
    ("settings", "examples"),
    [
        (["task=onset", "split=recording"], 36),
        (["task=recognition", "split=time"], 12),
        (["split=random", "probe=logistic"], 7),
    ],
)
def test_tasks_and_splits(cli, corpus, settings, examples):
    assert cli("train", f"data.root={corpus}", "modalities=acceleration", *settings, "hydra.run.dir=run") is None
    assert metrics_of("run")["examples"] == examples
    assert metrics_of("run")["accuracy"] > 0.8


def test_split_none_only_fits_and_saves(cli, corpus):
    assert cli("train", f"data.root={corpus}", SENSORS, "split=none", "hydra.run.dir=run") is None
    assert Path("run/model/model.json").exists()
    assert not Path("run/predictions.csv").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["+task.leed=1"], "no setting 'task.leed'. Did you mean 'task.lead'?"),
        (["+experiment=siamese"], "Did you mean 'siamese_"),
        (["probe=svm"], "Did you mean 'svm_rbf'?"),
        (["split=subjects"], "split cannot be 'subjects'. Did you mean 'subject'?"),
        (["task.lead=soon"], "task.lead cannot be 'soon'"),
        (["task.lead=-1"], "would see the future"),
        (["modalities=[accel]"], "no stream 'accel'. It has: acceleration, heart_rate, pose, video."),
        (["modalities=[Beschleunigung_ä]"], "no stream 'beschleunigung_ä'"),
        (["task.gap=5"], "Too few examples"),
        (["task=next_activity"], "cannot learn task=next_activity"),
        (["seed=0,1"], "Add -m"),
        (["data.root=nowhere"], "nowhere does not exist"),
        (["data=stanford_ecm", "data.root=null"], "Set data.root"),
        (["siamese_cnn"], "is not a setting"),
        (["+experiment=siamese_cnn", "trainer.max_epoch=1"], "Did you mean 'trainer.max_epochs'?"),
    ],
)
def test_mistakes_get_a_short_error_and_leave_nothing(cli, corpus, settings, message):
    assert message in cli("train", f"data.root={corpus}", SENSORS, *settings)
    assert not list(Path().glob("outputs/*"))


def test_a_setting_that_the_experiment_never_reads_is_pointed_out(cli, corpus, capsys):
    settings = "siamese.margin=2", "pyramid.levels=2", "split=none"
    assert cli("train", f"data.root={corpus}", "modalities=[pose]", *settings) is None
    notices = [line for line in capsys.readouterr().err.splitlines() if "no effect" in line]
    assert notices == ["siamese.margin has no effect on the experiment baseline."]


def test_a_changed_benchmark_is_another_run():
    def lists(*unseen):
        return digest(Benchmark({"verb": {"cut bread": "cut"}}, {"verb": frozenset({"cut"})}, frozenset(unseen)))

    assert lists("P18", "P32") == lists("P32", "P18") != lists("P18")


def test_every_bad_file_is_named_before_any_work(cli, corpus, tmp_path):
    root = shutil.copytree(corpus.parent, tmp_path / "data")
    (root / "video1.mp4").write_bytes(b"not a video")
    (root / "video3.mp4").write_bytes((root / "video3.mp4").read_bytes()[:-3000])
    message = cli("train", f"data.root={root}", "cache_dir=cache")
    assert "video1.mp4" in message
    assert "video3.mp4" in message
    assert not list(Path("cache").glob("**/*.h5"))
    (root / "wrist2.csv").unlink()
    assert "wrist2.csv" in cli("train", f"data.root={root}")


def test_no_run_overwrites_another_or_the_users_files(cli, corpus):
    arguments = f"data.root={corpus}", SENSORS, *QUICK
    assert cli("train", *arguments, "hydra.run.dir=run") is None
    assert "already holds" in cli("train", *arguments, "seed=1", "hydra.run.dir=run")
    Path("mine").mkdir()
    Path("mine/predictions.csv").write_text("precious")
    assert "already holds" in cli("train", *arguments, "hydra.run.dir=mine")
    assert Path("mine/predictions.csv").read_text() == "precious"


def test_changed_data_get_a_new_run_folder(cli, tmp_path):
    for seed in (0, 0, 1):
        assert cli("train", f"data.root={write_corpus(tmp_path / 'data', seed=seed)}", SENSORS, *QUICK) is None
    assert len(list(Path("outputs").glob("*/finished.json"))) == 2


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_run_loses_no_epoch_and_ends_the_same(cli, corpus, monkeypatch, fault):
    arguments = *MLP, f"data.root={corpus}"
    epochs = []

    def counted(self, trainer, module):
        epochs.append(trainer.current_epoch)
        if len(epochs) == stop_at:
            raise fault

    monkeypatch.setattr(fitting.Epochs, "on_train_epoch_start", counted)
    stop_at = None
    assert cli("train", *arguments, "hydra.run.dir=whole") is None
    total, stop_at = len(epochs), 6
    epochs.clear()
    message = cli("train", *arguments, "hydra.run.dir=broken")
    assert message == "130" if isinstance(fault, KeyboardInterrupt) else "The disk is full" in message
    assert not Path("broken/finished.json").exists()
    assert cli("train", *arguments, "hydra.run.dir=broken") is None
    assert epochs[5:7] == [2, 2]
    assert len(epochs) == total + 1
    assert Path("broken/predictions.csv").read_bytes() == Path("whole/predictions.csv").read_bytes()
    assert not Path("broken/failed.txt").exists()


def test_a_killed_run_carries_on(cli, corpus):
    arguments = *MLP, f"data.root={corpus}", f"cache_dir={cli.cache}", "trainer.max_epochs=8", "siamese.patience=8"
    with subprocess.Popen([sys.executable, "-m", "anticipation.train", *arguments, "hydra.run.dir=killed"]) as process:
        while process.poll() is None and not Path("killed/work/fit-1/last.ckpt").exists():
            time.sleep(0.005)
        process.kill()
    assert not Path("killed/finished.json").exists()
    for name in ("killed", "whole"):
        assert cli("train", *arguments, f"hydra.run.dir={name}") is None
    assert Path("killed/predictions.csv").read_bytes() == Path("whole/predictions.csv").read_bytes()


def test_a_failed_job_stops_no_other_and_only_it_runs_again(cli, corpus, monkeypatch):
    arguments = "-m", f"data.root={corpus}", SENSORS, *QUICK, "seed=0,1,2"
    fit, seeds = crossvalidation._fit_and_answer, []

    def flaky(learner, examples, fold, context):
        seeds.append(context.seed)
        if context.seed == 1 and seeds.count(1) == 1:
            raise RuntimeError("cosmic ray")
        return fit(learner, examples, fold, context)

    monkeypatch.setattr(crossvalidation, "_fit_and_answer", flaky)
    message = cli("train", *arguments)
    assert "1 of the jobs failed" in message
    assert "cosmic ray" in message
    assert len(list(Path("outputs").glob("*/*/finished.json"))) == 2
    done = len(seeds)
    assert cli("train", *arguments) is None
    assert set(seeds[done:]) == {1}
    assert len(list(Path("outputs").glob("*/*/finished.json"))) == 3


def test_the_study_covers_every_subset_and_writes_the_tables(cli, corpus):
    arguments = (
        f"data.root={corpus}",
        SENSORS,
        "siamese.hidden=[16]",
        "trainer.max_epochs=1",
        "leads=[]",
        "split=random",
    )
    assert cli("study", *arguments, "hydra.sweep.dir=my study") is None
    summary = pd.read_csv("my study/summary.csv")
    assert len(summary) == 3 * 3 * (1 + 2 * 12)
    assert summary.groupby(["experiment", "modalities"]).ngroups == 9


def test_extract_fills_the_cache_and_cache_clears_it(cli, corpus, capsys):
    Path("cache/features/mine").mkdir(parents=True)
    for expected in ("Computed", "Nothing was missing"):
        assert cli("extract", f"data.root={corpus}", SENSORS, "cache_dir=cache") is None
        assert expected in capsys.readouterr().out
    assert not Path("outputs").exists()
    assert cli("cache", "cache_dir=cache", "clear=true") is None
    assert [folder.name for folder in Path("cache/features").iterdir()] == ["mine"]


def test_the_baseline_on_hapt(cli, real_data):
    settings = "+experiment=baseline", "probe=svm_rbf", "data=hapt", f"data.root={real_data / 'hapt'}", *QUICK
    assert cli("train", *settings, "hydra.run.dir=run") is None
    metrics = metrics_of("run")
    assert metrics["examples"] == 541
    references = [metrics["baselines"][name]["accuracy"] for name in ("commonest", "elapsed_time")]
    np.testing.assert_allclose([metrics["accuracy"], *references], [0.573, 0.336, 0.649], atol=0.025)


def test_a_parallel_sweep_leaves_a_folder_and_a_wandb_run_for_each_job(cli, corpus):
    sweep = "-m", f"data.root={corpus}", "modalities=[acceleration],[acceleration,heart_rate]", *QUICK, "split=random"
    assert cli("train", *sweep, "logger=wandb", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2") is None
    assert len(list(Path("outputs").glob("*/*/wandb/offline-run-*/*.wandb"))) == 2
    assert cli("report", "runs=outputs") is None
    assert pd.read_csv("outputs/summary.csv").modalities.nunique() == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size to stand in for a full disk")
def test_a_full_disk_during_extraction_is_a_clear_error_and_leaves_no_bad_entry(cli, corpus):
    settings = f"data.root={corpus}", "modalities=[acceleration]", "cache_dir=cache"
    assert cli("extract", *settings[:2]) is None
    limited = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (99999, 99999))\n"
    limited += "runpy.run_module('anticipation.extract', run_name='__main__')"
    ended = subprocess.run(
        [sys.executable, "-B", "-c", limited, *settings], capture_output=True, text=True, check=False
    )
    assert ended.returncode == 1
    assert ended.stderr.splitlines()[-1].startswith("Error: The disk is full")
    assert "Traceback" not in ended.stderr
    assert not list(Path("cache").glob("**/*.h5"))
    assert cli("extract", *settings) is None
    assert len(list(Path("cache").glob("**/*.h5"))) == 4
