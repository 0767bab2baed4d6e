"""The forecaster through the commands. The generated data show that it runs as it should, not that it works."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import anticipation
from anticipation.core import Interval, join
from anticipation.data.datasets import DataSet, folder
from anticipation.data.examples import Task
from anticipation.data.sensors import read_sensor
from anticipation.evaluation.experiment import Experiment, Job, open_store
from anticipation.predictors.archive import pack
from anticipation.training.forecaster import ForecasterMethod
from anticipation.training.method import FitContext
from tests.corpus import write_corpus, write_table

SENSORS = ("acceleration", "heart_rate")
QUICK = ("+experiment=forecaster", "leads=[0,2]", "trainer.max_epochs=12")


def held_out_corpus(root, **options):
    manifest = write_corpus(root, people=6, episodes=18, **options)
    table = pd.read_csv(manifest).drop(columns="pose").assign(fold=["train"] * 4 + ["test"] * 2)
    table.to_csv(manifest, index=False)
    return manifest


def train(cli, home, *settings):
    assert cli("train", *QUICK, *settings, f"hydra.run.dir={home}") is None
    return json.loads((home / "metrics.json").read_bytes())


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    home = tmp_path_factory.mktemp("forecaster")
    manifest = held_out_corpus(home / "data")
    return home / "run", train(cli, home / "run", f"data.root={manifest}", "forecaster.false_alarms=30")


@pytest.fixture(scope="module")
def model(run):
    return anticipation.load(run[0])


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("new"), people=1, episodes=30, seed=9)


@pytest.fixture(scope="module")
def samples(new):
    [recording] = folder(new).recordings
    return {name: join(list(read_sensor(name, recording.streams[name]))) for name in SENSORS}


def arrays(samples):
    return {name: (rows.times, rows.values) for name, rows in samples.items()}


def test_it_answers_all_three_questions_on_held_out_people(run):
    home, metrics = run
    outlook = metrics["outlook"]
    assert metrics["setup"]["task"] == "onset"
    assert metrics["accuracy"] > 0.9
    assert [lead["lead"] for lead in metrics["leads"] if lead["accuracy"] > 0.8] == [0, 1, 2]
    assert outlook["now"]["accuracy"] > 0.6
    assert outlook["next"]["accuracy"] > 0.5
    assert [each["horizon"] for each in outlook["within"]] == [1, 2, 5, 10, 30, 60, 300, 1800]
    # An onset comes every seventh second.
    assert outlook["within"][1]["share"] == pytest.approx(2 / 7, abs=0.02)
    assert outlook["within"][1]["skill"] > 0.1
    assert outlook["alerts"]["onsets"] == 36
    assert set(metrics["without"]) == set(SENSORS)
    assert metrics["without"]["heart_rate"]["accuracy"] > 0.8
    page = (home / "report.html").read_text("utf-8")
    assert all(title in page for title in ("What each stream is worth", "At any moment", "Timeline"))


def test_it_scores_near_chance_where_the_signal_says_nothing(cli, tmp_path):
    manifest = held_out_corpus(tmp_path / "data", informative=False)
    assert train(cli, tmp_path / "run", f"data.root={manifest}")["accuracy"] < 0.58


def test_the_outlook_is_the_same_live_and_at_any_pace(model, samples):
    table = model.predict(**arrays(samples))
    assert table.alert.isna().any()
    assert table.alert.notna().any()
    assert (np.diff(table.filter(like="within_")) >= 0).all()
    stream, live, used = model.stream(every=0.25), [], dict.fromkeys(samples, 0)
    for until in np.arange(3, 600, 7) / 10:
        for name, rows in samples.items():
            piece = rows[used[name] : rows.count_until(until)]
            stream.push(name, piece.times, piece.values)
            used[name] += len(piece)
        live += stream.predictions(until)
    outlooks = pd.DataFrame([each.outlook for each in live[::2]])
    pd.testing.assert_frame_equal(outlooks, table[outlooks.columns][: len(outlooks)], atol=1e-4, check_dtype=False)
    assert not any(each.missing for each in live[10:])


def test_a_long_stream_keeps_no_more_than_a_short_one(model, samples):
    def held(until):
        stream = model.stream()
        for name, rows in samples.items():
            stream.push(name, rows.times[: rows.count_until(until)], rows.values[: rows.count_until(until)])
        stream.predictions(until)
        return len(pickle.dumps(stream.state)), [len(track.rows or ()) for track in stream._tracks.values()]

    assert held(200) == held(50)


def test_it_carries_on_when_a_stream_drops_out(model, samples, new):
    pulse = samples["heart_rate"]
    table = model.predict(**arrays(samples | {"heart_rate": pulse[: pulse.count_until(40)]})).set_index("time")
    labels = pd.read_csv(new.parent / "labels0.csv")[7:]
    assert (table.predicted[labels.start - 1.0].to_numpy() == labels.activity).mean() > 0.8


def test_false_alarms_set_the_threshold_of_predict(cli, run, model, new, tmp_path):
    def scores(*settings):
        output = tmp_path / "out.csv"
        assert (
            cli("predict", f"model={run[0]}", f"data.root={new}", f"output={output}", "timelines=0", *settings) is None
        )
        assert list(pd.read_csv(output).columns[3:8]) == ["p_cook", "p_read", "p_walk", "now", "now_probability"]
        return json.loads((tmp_path / "out-scores.json").read_bytes())

    strict, lax = scores("false_alarms=0"), scores("false_alarms=1000")
    assert lax["threshold"] < scores()["threshold"] == model.alerts.threshold <= strict["threshold"]
    assert lax["false_alarms_per_hour"] > 4 * strict["false_alarms_per_hour"]
    assert lax["announced"] > 0.6
    assert "false_alarms=" in cli(
        "predict", f"model={run[0]}", f"data.root={new}", f"output={tmp_path}/x.csv", "horizon=3"
    )


def test_live_prints_the_outlook_and_needs_no_torch(run, new):
    files = f"acceleration={new.parent / 'wrist0.csv'}", f"heart_rate={new.parent / 'pulse0.csv'}"
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "anticipation.live",
        f"model={run[0]}",
        *files,
        "speed=500",
        "every=5",
    ]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=True)
    assert {"predicted", "now", "next", "within_5s", "alert"} < set(json.loads(done.stdout.splitlines()[-1]))
    assert "torch" not in done.stderr


@pytest.mark.parametrize("split", ["subject", "time", "random"])
def test_a_fit_knows_nothing_of_held_out_labels(split, tmp_path):
    data, method = folder(write_corpus(tmp_path / "data", people=3, episodes=12)), ForecasterMethod()

    def fitted(recordings):
        changed = DataSet("data", recordings)
        store = open_store(changed, method, ["acceleration"], None, tmp_path / "cache")
        job = Job(Experiment("forecaster", changed, Task("onset", 1.0), method, split), store)
        [fold, *_], stored = job.split.folds, {}
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        context = FitContext(0, tmp_path / "work", {"max_epochs": 1, "accelerator": "cpu"})
        parts = pack(method.prepare(job.problem).fit(fold.train, context).predictor, stored, "")
        return (
            parts,
            stored,
            {(job.problem.examples[row].recording, job.problem.examples[row].onset) for row in fold.test},
        )

    parts, stored, hidden = fitted(data.recordings)

    def relabelled(recording):
        entries = recording.intervals
        return [Interval(e.start, e.end, "secret") if (recording.id, e.start) in hidden else e for e in entries]

    other_parts, other_stored, _ = fitted([replace(one, intervals=tuple(relabelled(one))) for one in data.recordings])
    assert hidden
    assert parts == other_parts
    np.testing.assert_equal(stored, other_stored)


def test_a_diary_with_very_many_activities_is_learnt_from_its_entries(cli, tmp_path):
    write_table(tmp_path / "diary.csv", "start,end,activity", [(60 * n, 60 * n + 50, f"a{n % 80}") for n in range(800)])
    write_table(tmp_path / "recordings.csv", "recording,labels", [("home", "diary.csv")])
    metrics = train(cli, tmp_path / "run", f"data.root={tmp_path}", "trainer.max_epochs=3")
    assert metrics["accuracy"] > 0.9
    assert "markov" in metrics["baselines"]
    assert load_file(tmp_path / "run/model/tensors.safetensors")["predictor/perception/history/groups"].max() < 64


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("forecaster.horizons=[0]", "above 0"),
        ("forecaster.false_alarms=-1", "0 or more"),
        ("task=recognition", "task=onset"),
    ],
)
def test_bad_settings_are_refused(cli, corpus, tmp_path, setting, message):
    assert message in cli(
        "train", *QUICK, f"data.root={corpus}", "modalities=[pose]", setting, f"hydra.run.dir={tmp_path}"
    )


def test_it_beats_the_papers_routine_on_a_real_diary(cli, real_data, tmp_path):
    metrics = train(cli, tmp_path, f"data.root={real_data / 'ordonez/house_a.csv'}", "task=next_activity")
    assert metrics["examples"] == 74
    assert (
        metrics["accuracy"]
        > metrics["baselines"]["naive_bayes"]["accuracy"]
        > metrics["baselines"]["markov"]["accuracy"]
    )


def one_recording(root, times, values, episodes=18):
    write_corpus(root, people=1, episodes=episodes)
    np.savez(root / "pose0.npz", time=times, values=values)
    write_table(root / "recordings.csv", "recording,labels,pose", [("day", "labels0.csv", "pose0.npz")])
    return f"data.root={root}", "trainer.max_epochs=1"


def test_a_stream_may_cover_a_part_and_hold_empty_and_repeated_rows(cli, tmp_path):
    times, values = np.arange(250).repeat(2) / 10, np.random.default_rng(0).normal(size=(500, 3))
    values[100:200] = np.nan
    metrics = train(cli, tmp_path / "run", *one_recording(tmp_path, times, values))
    assert metrics["missing"] == {"pose": pytest.approx(14 / 18)}
    model, [recording] = anticipation.load(tmp_path / "run"), folder(tmp_path).recordings
    # Three onsets lie in the 25 recorded seconds.
    assert model.alerts.false_alarms == pytest.approx(0.3 * 3600 / 25, abs=1)
    served = model.predict(tmp_path)
    scored = model.predictor.predict({"pose": model.sources["pose"].series(recording)}, served.time.to_numpy())[0]
    np.testing.assert_allclose(served.filter(regex="^p_"), scored, atol=1e-4)


def test_one_wild_reading_is_soon_forgotten(model, samples):
    rows = samples["acceleration"]
    glitched = rows.values.copy()
    glitched[500] = 1e9
    sound, shaken = (
        model.predict(**arrays(samples | {"acceleration": replace(rows, values=v)})) for v in (rows.values, glitched)
    )
    assert (sound.predicted == shaken.predicted)[40:].mean() > 0.95


def test_a_model_of_next_activities_counts_each_onset_once_and_needs_its_labels(cli, tmp_path):
    settings = one_recording(tmp_path, np.arange(1260) / 10, np.random.default_rng(0).normal(size=(1260, 2)))
    metrics = train(cli, tmp_path / "run", *settings, "task=next_activity", "task.targets=[cook,read]")
    labels = pd.read_csv(tmp_path / "labels0.csv")
    assert metrics["outlook"]["alerts"]["onsets"] <= (labels.activity[12:] != "walk").sum() < metrics["examples"]
    with pytest.raises(anticipation.InputError, match="needs labels"):
        anticipation.load(tmp_path / "run").predict(tmp_path, without=["labels"])
