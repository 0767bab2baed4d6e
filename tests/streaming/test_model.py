import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import anticipation
from anticipation.core import InputError, Interval, Stream
from anticipation.data.video import describe_video
from anticipation.evaluation.alarms import Alarms
from anticipation.streaming import storage


def resting(times):
    return np.random.default_rng(0).normal([0, 0, 1], 0.05, (len(times), 3))


def test_the_manifest_describes_the_model(sensor_model):
    manifest = json.loads((sensor_model / "model.json").read_text())
    assert (manifest["format_version"], manifest["activities"], manifest["lead"]) == (1, ["cook", "read", "walk"], 0)
    assert manifest["streams"]["acceleration"] == {"kind": "sensor", "channels": ["x", "y", "z"], "unit": None}
    assert sorted(file.name for file in sensor_model.iterdir()) == ["model.json", "tensors.safetensors"]


def test_a_new_process_predicts_without_the_training_libraries(sensor_model, files, model, tmp_path):
    shutil.copytree(sensor_model, tmp_path / "model")
    program = (
        "import sys, anticipation\n"
        "table = anticipation.load('model').predict(acceleration=sys.argv[1], heart_rate=sys.argv[2])\n"
        "print(table.p_cook.sum(), *{'pytorch_lightning', 'hydra', 'wandb', 'sklearn', 'torch'} & set(sys.modules))"
    )
    output = subprocess.run(
        [sys.executable, "-c", program, *files.values()], cwd=tmp_path, capture_output=True, check=True
    )
    assert float(output.stdout) == pytest.approx(model.predict(**files).p_cook.sum())


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tensors.safetensors", lambda content: content[:-9], "damaged: tensors.safetensors"),
        (
            "tensors.safetensors",
            lambda content: content[:-1] + bytes([content[-1] ^ 1]),
            "damaged: tensors.safetensors",
        ),
        ("model.json", lambda content: content[:200], "damaged: model.json"),
        ("model.json", lambda content: b"[]", "damaged: model.json"),
        ("model.json", lambda content: content.replace(b'"levels": 3', b'"levels": 2'), "damaged: model.json"),
        ("model.json", lambda content: content.replace(b'"format_version": 1', b'"format_version": 2'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_a_clear_error(sensor_model, tmp_path, name, damage, message):
    folder = shutil.copytree(sensor_model, tmp_path / "model")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        anticipation.load(folder)


def test_a_model_can_name_no_class_but_the_listed_ones(sensor_model, tmp_path):
    folder = shutil.copytree(sensor_model, tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_text())
    manifest["parts"]["predictor"] = {"part": "Path", "fields": {}}
    (folder / "model.json").write_text(json.dumps(manifest | {"checksum": storage._manifest_checksum(manifest)}))
    with pytest.raises(InputError, match="damaged"):
        anticipation.load(folder)


def test_a_failed_save_leaves_nothing(model, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_file_checksum", lambda path: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_users_own_backbone_travels_with_the_model(video_model):
    assert anticipation.load(video_model).sources["video"].weights == str(video_model / "backbone-1.safetensors")


def test_a_stated_unit_is_converted_and_an_unstated_one_is_refused(model, files, tmp_path):
    table = pd.read_csv(files["acceleration"])
    table[["x", "y", "z"]] *= 9.80665
    table.to_csv(tmp_path / "bare.csv", index=False)
    table.rename(columns={axis: f"{axis} (m/s^2)" for axis in "xyz"}).to_csv(tmp_path / "stated.csv", index=False)
    expected = model.predict(**files).p_walk
    for given in (
        {"acceleration": tmp_path / "stated.csv"},
        {"acceleration": tmp_path / "bare.csv", "acceleration_unit": "m/s²"},
        {"acceleration": (table.time, table[["x", "y", "z"]], "m/s^2")},
    ):
        np.testing.assert_allclose(model.predict(**files | given).p_walk, expected, atol=1e-4)
    with pytest.raises(InputError, match=r"'acceleration' are about .* the unit or the sensor differs"):
        model.predict(**files | {"acceleration": tmp_path / "bare.csv"})


def test_input_that_does_not_fit_is_named(model, files, corpus):
    for given, message in [
        ({"acceleration": files["acceleration"]}, r"also needs heart_rate.*without=\[heart_rate\]"),
        (files | {"heartrate": files["heart_rate"]}, "Did you mean 'heart_rate'"),
        (files | {"acceleration": corpus.parent / "video0.mp4"}, "is a video, but the model takes"),
        (files | {"acceleration": (np.arange(9), np.ones((9, 2)))}, r"3 values \(x, y, z\)"),
        (files | {"acceleration": (np.arange(9)[::-1], np.ones((9, 3)))}, "increasing order"),
        (files | {"acceleration": (np.arange(9) + 1.8e9, np.ones((9, 3)))}, "are dates"),
        (files | {"acceleration": (np.arange(9).astype("datetime64[s]"), np.ones((9, 3)))}, "are dates"),
        (files | {"acceleration": (np.arange(9) * 20, np.ones((9, 3)))}, "Check that the times are seconds"),
        (files | {"acceleration": (np.arange(99) / 50, np.zeros((99, 3)))}, "about 0 in size"),
        (files | {"heart_rate": (np.arange(9), np.zeros(9))}, "'heart_rate' has no samples"),
        (files | {"heart_rate": ([], [])}, "'heart_rate' has no samples"),
        (files | {"heart_rate": ([0], [70]), "heart_rate_rate": 1}, "'heart_rate_rate' is no setting"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(**given)
    assert len(model.predict(acceleration=files["acceleration"], without=["heart_rate"])) == 126


def test_arrays_take_what_files_take(model, files):
    table, pulse = (pd.read_csv(path) for path in files.values())
    shifted = (pd.to_timedelta(table.time - 3, unit="s").to_numpy(), table[["z", "x", "y"]] * 1000)
    given = {
        "acceleration": shifted,
        "acceleration_offset": 3,
        "acceleration_unit": "mg",
        "heart_rate": (pulse.time, pulse.bpm, "BPM"),
    }
    for without in ([], "heart_rate"):
        np.testing.assert_allclose(
            model.predict(**given, without=without).p_walk, model.predict(**files, without=without).p_walk, atol=1e-4
        )
    assert not np.allclose(model.predict(**given, without=without).p_walk, model.predict(**given).p_walk, atol=1e-2)


def test_a_lone_stamp_from_the_future_is_skipped_but_a_real_gap_is_not(model):
    stream, times = model.stream(), np.arange(100) / 50
    stream.push("acceleration", times, resting(times))
    stream.push("acceleration", 3600, [0, 0, 1])
    assert stream.predictions()[-1].time == 1.5
    stream.push("acceleration", times + 2, resting(times))
    stream.push("acceleration", 200, [0, 0, 1])
    stream.push("acceleration", 200.02, [0, 0, 1])
    assert stream.predictions()[-1].time == 200
    assert stream.skipped == {"malformed": 1}


def test_bad_samples_are_counted_and_change_nothing(model):
    times = np.arange(200) / 50
    clean, messy = model.stream(), model.stream()
    clean.push("acceleration", times, resting(times))
    messy.push("acceleration", times[:100], resting(times)[:100])
    early = messy.predictions(2.0 - 1e-6)
    messy.push("acceleration", [1.98, 9e6, 1.0, np.nan, 1e15, 1.99], [[5, 5, 5]] * 5 + [[np.nan] * 3])
    messy.push("acceleration", times[100:], resting(times)[100:])
    for actual, expected in zip(early + messy.predictions(), clean.predictions(), strict=True):
        assert actual.probabilities == pytest.approx(expected.probabilities, abs=1e-9)
    assert messy.skipped == {"repeated": 1, "late": 1, "malformed": 4}


def test_a_sensor_that_stops_is_missing_and_the_answer_falls_to_the_prior(model):
    stream, times = model.stream(), np.arange(200) / 50
    stream.push("acceleration", times, resting(times))
    predictions = {prediction.time: prediction for prediction in stream.predictions(10)}
    assert predictions[3.5].missing == ("heart_rate",)
    assert max(predictions[3.5].probabilities.values()) > 0.34
    assert predictions[10].missing == ("acceleration", "heart_rate")
    assert list(predictions[10].probabilities.values()) == pytest.approx([1 / 3] * 3)


def test_a_streams_memory_is_flat(model):
    stream, held = model.stream(every=5), []
    tracemalloc.start()
    for minute in range(40):
        times = 60 * minute + np.arange(1800) / 30
        stream.push("acceleration", times, resting(times))
        stream.push("heart_rate", times[::30], np.full(60, 70))
        assert len(stream.predictions()) == 12
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[9] < 50_000


def test_alarms_are_judged_by_the_onsets_that_follow_them():
    alarms, times = Alarms(("a", "b"), threshold=0.6, horizon=10), np.arange(361.0)
    chances = np.full((361, 2), 0.5)
    chances[16:22], chances[100:125] = [0.9, 0.1], [0.2, 0.8]
    alarms.watch(times[:110], chances[:110])
    alarms.watch(times[110:], chances[110:])
    alarms.close([Interval(0, 5, "a"), Interval(20, 30, "a"), Interval(105, 110, "a"), Interval(200, 210, "b")])
    scores = alarms.scores()
    assert (scores["onsets"], scores["announced"], scores["median_seconds_early"]) == (3, 1 / 3, 4)
    assert scores["false_alarms_per_hour"] == 30


def test_the_predict_command_writes_the_table_picture_scores_and_video(cli, video_model, corpus, tmp_path):
    root, output = corpus.parent, tmp_path / "my results/day.csv"
    given = f"video={root / 'video0.mp4'}", f"acceleration={root / 'wrist0.csv'}", f"labels={root / 'labels0.csv'}"
    assert cli("predict", f"model={video_model}", *given, f"output={output}", "draw=true", "every=1") is None
    table = pd.read_csv(output)
    assert list(table) == ["recording", "time", "predicted", "p_cook", "p_read", "p_walk"]
    assert table.time.tolist() == list(range(64))
    assert json.loads(output.with_name("day-scores.json").read_text())["announced"] == 1
    assert output.with_name("day-timeline.png").read_bytes().startswith(b"\x89PNG")
    [drawn] = output.parent.glob("*.mp4")
    assert describe_video(Stream("video", drawn)).duration == 63


def test_the_predict_command_takes_a_manifest_and_spares_the_users_files(cli, sensor_model, corpus, tmp_path):
    settings = f"model={sensor_model.parent}", f"data.root={corpus}", "timelines=0"
    for _ in range(2):
        assert cli("predict", *settings, f"output={tmp_path / 'all.csv'}") is None
    assert pd.read_csv(tmp_path / "all.csv").groupby("recording").size().tolist() == [126] * 4
    assert "is not from an earlier prediction" in cli("predict", *settings, f"output={corpus}")
    assert "Give output=" in cli("predict", *settings)
    assert "Did you mean 'every'?" in cli("predict", *settings, "evry=1")
