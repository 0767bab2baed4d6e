import json
import signal
import socket
import subprocess
import sys
import time
from threading import Event, Thread

import av
import numpy as np
import pandas as pd
import pytest

import anticipation
from anticipation.core import InputError
from anticipation.data.database_reading import read_segments
from anticipation.features.frames import FrameEmbeddings
from anticipation.streaming.live import LiveRun


def lines_of(files, until=20):
    records = [
        {"stream": name, "time": row[0], "values": row[1:] if len(row) > 2 else row[1]}
        for name, path in files.items()
        for row in pd.read_csv(path).to_numpy().tolist()
        if row[0] <= until
    ]
    return [json.dumps(record).encode() + b"\n" for record in sorted(records, key=lambda record: record["time"])]


def assert_as_offline(predictions, table):
    assert [prediction.time for prediction in predictions] == table.time[: len(predictions)].tolist()
    live = [list(prediction.probabilities.values()) for prediction in predictions]
    np.testing.assert_allclose(live, table.filter(regex="^p_")[: len(predictions)], atol=1e-4)


def test_piped_lines_give_the_offline_answers_whatever_rubbish_lies_between(model, files):
    lines = lines_of(files)
    rubbish = [
        b"{\n",
        b"\xff\n",
        b"[1]\n",
        b'{"stream": "accel", "values": 1}\n',
        b'{"stream": "acceleration", "time": 4, "values": [1]}\n',
    ]
    rubbish += [b'{"stream": "heart_rate", "time": 9000, "values": 70}\n', b"\n"]
    run = LiveRun(model, {}, [*lines[:500], *rubbish, lines[499], lines[3], *lines[500:]], patience=5)
    predictions = list(run.predictions())
    assert len(predictions) == 41
    assert_as_offline(predictions, model.predict(**files))
    assert [run.summary()[reason] for reason in ("malformed", "repeated", "late")] == [6, 1, 1]


def test_times_since_1970_count_from_the_first(model, files):
    records = map(json.loads, lines_of(files, 5))
    run = LiveRun(
        model, {}, [json.dumps(each | {"time": each["time"] + 1.8e9}).encode() for each in records], patience=5
    )
    assert_as_offline(list(run.predictions()), model.predict(**files))
    assert run.recording.started_at.timestamp() == 1.8e9


def test_predictions_go_on_when_the_sender_falls_silent(model, files):
    released = Event()

    def stalling():
        yield from lines_of(files, 3)
        released.wait()

    run = LiveRun(model, {}, stalling(), speed=20)
    last = next(prediction for prediction in run.predictions() if prediction.time >= 9)
    released.set()
    assert last.missing == ("acceleration", "heart_rate")


def test_a_sender_that_batches_is_waited_for_after_its_first_late_batch(model, files):
    lines = lines_of({"acceleration": files["acceleration"]}, 7.99)

    def batches():
        for second in range(8):
            yield from lines[50 * second : 50 * second + 50]
            while run.clock.now() < second + 1.98 or run.stream.inlets["acceleration"].newest < second + 0.9:
                time.sleep(0.002)

    run = LiveRun(model, {}, batches(), ["heart_rate"], patience=0.05, speed=4)
    list(run.predictions())
    assert 0 < run.summary()["late"] < 150


def test_a_sensor_on_a_clock_of_its_own_is_named(model, files):
    lines = [json.dumps({"stream": "heart_rate", "time": 5000 + second, "values": 70}).encode() for second in range(3)]
    with pytest.raises(InputError, match="first line is stamped 5000 s"):
        list(LiveRun(model, {"acceleration": files["acceleration"]}, lines).predictions())


def test_a_stream_that_never_comes_is_named(model, files):
    with pytest.raises(InputError, match="needs heart_rate"):
        list(LiveRun(model, {}, lines_of({"acceleration": files["acceleration"]}, 2)).predictions())


@pytest.fixture
def clip(corpus, tmp_path):
    """The first four seconds of a video."""
    with av.open(corpus.parent / "video0.mp4") as source, av.open(tmp_path / "clip.mp4", "w") as target:
        track = target.add_stream_from_template(source.streams.video[0])
        for packet, _ in zip(source.demux(), range(20), strict=False):
            packet.stream = track
            target.mux(packet)
    return tmp_path / "clip.mp4"


def test_a_file_is_replayed_at_its_own_pace_beside_piped_lines(video_model, clip, files):
    model, acceleration = anticipation.load(video_model), {"acceleration": files["acceleration"]}
    run = LiveRun(model, {"video": clip}, lines_of(acceleration, 4), patience=2, speed=2)
    predictions = []
    for prediction in run.predictions():
        predictions.append(prediction)
        assert run.clock.now() >= prediction.time or prediction.time >= 2
    assert len(predictions) == 9
    assert_as_offline(predictions, model.predict(video=clip, **acceleration))


def test_a_stream_served_on_loopback(video_model, clip):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with (
                server.accept()[0] as peer,
                av.open(clip) as source,
                av.open(peer.makefile("wb", 0), "w", "mpegts") as target,
            ):
                track = target.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.stream = track
                    target.mux(packet)
                    time.sleep(0.05)

        Thread(target=serve, daemon=True).start()
        model = anticipation.load(video_model)
        run = LiveRun(model, {"video": f"tcp://127.0.0.1:{server.getsockname()[1]}"}, [], without=["acceleration"])
        predictions = list(run.predictions())
    assert len(predictions) >= 7
    assert predictions[-1].missing == ("acceleration",)
    assert predictions[-1].predicted == model.predict(video=clip, without=["acceleration"]).predicted[7]


def test_a_slow_machine_drops_frames_and_does_not_fall_behind(video_model, corpus, monkeypatch, caplog):
    extract = FrameEmbeddings.extract

    def slowly(self, chunk, ticks, state):
        time.sleep(0.05 * len(chunk))
        return extract(self, chunk, ticks, state)

    monkeypatch.setattr(FrameEmbeddings, "extract", slowly)
    run = LiveRun(
        anticipation.load(video_model), {"video": corpus.parent / "video0.mp4"}, [], ["acceleration"], speed=30
    )
    assert len(list(run.predictions())) >= 120
    assert run.summary()["dropped_frames"] > 150
    assert "cannot keep up" in caplog.text


def test_a_source_that_cannot_be_opened_is_named(video_model, tmp_path):
    for source in (str(tmp_path / "absent.mp4"), "camera:97"):
        with pytest.raises(InputError, match=r"absent\.mp4 does not exist|camera:97 cannot be opened"):
            LiveRun(anticipation.load(video_model), {"video": source}, [], ["acceleration"])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_the_command_prints_json_lines_and_ctrl_c_ends_it_cleanly(sensor_model, files):
    command = [sys.executable, "-m", "anticipation.live", f"model={sensor_model}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.writelines(lines_of(files, 3))
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        errors = process.stderr.read().decode()
    assert list(first) == ["time", "predicted", "probabilities", "missing"]
    assert json.loads(errors.splitlines()[-1])["predictions"] >= 1


def test_a_chain_appends_what_it_recognizes_to_the_database(cli, corpus, files, tmp_path, capsys):
    assert (
        cli(
            "train",
            "+experiment=bayes_chain",
            f"data.root={corpus}",
            "modalities=[acceleration]",
            "split=none",
            f"hydra.run.dir={tmp_path}/run",
        )
        is None
    )
    given = (
        f"model={tmp_path}/run",
        f"acceleration={files['acceleration']}",
        "subject=anna",
        "started_at=2026-03-02 08:00:00",
        "recording=day",
    )
    assert cli("live", *given, "speed=200", f"database={tmp_path}/live.sqlite") is None
    assert cli("database", "add", *given, f"database={tmp_path}/offline.sqlite") is None
    live, offline = (read_segments(tmp_path / f"{name}.sqlite", "anna", None) for name in ("live", "offline"))
    assert len(live) >= 8
    assert live.select("start", "activity").equals(offline.select("start", "activity"))
