"""What every experiment's saved model promises."""

import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import anticipation
from anticipation.core import join
from anticipation.data.manifest import read_manifest
from anticipation.data.readymade import read_features
from anticipation.data.sensors import read_sensor
from anticipation.data.video import read_frames
from tests.corpus import write_corpus

NO_VIDEO = "modalities=[acceleration,heart_rate,pose]"
EXPERIMENTS = {
    "baseline": ["task=onset", "probe=svm_rbf"],
    "baseline/recognition": ["task=recognition", "probe=logistic", NO_VIDEO],
    "siamese_cnn": ["task=onset", "probe=knn", NO_VIDEO],
    "siamese_mlp": ["task=onset", "probe=svm_linear", "siamese.hidden=[32,16]", NO_VIDEO],
    "frame_cnn": ["modalities=[video]"],
    "st_cnn": [],
    "idt": ["modalities=[video]", "recognizer.gaussians=4"],
    "st_cnn_idt": ["modalities=[video,pose]", "recognizer.encoding=words", "recognizer.words=16"],
    "bayes": [],
    "bayes_chain": ["modalities=[acceleration,pose]"],
    "forecaster": [],
    "forecaster/diary": ["task=next_activity", "modalities=[]"],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Manifests of all three people, of the two to train on, and of the one held out."""
    root = write_corpus(tmp_path_factory.mktemp("data"), people=3, episodes=6, video=True).parent
    manifest = pd.read_csv(root / "recordings.csv")
    # The offset puts the last moment of each interval, at which a recognizer is asked, on a whole second.
    manifest = manifest.assign(
        fold=["train", "train", "test"], labels_offset="0.000001", started_at="2026-03-02 10:59:30"
    )
    for name, rows in {"all": manifest, "train": manifest[:2], "test": manifest[2:]}.items():
        rows.to_csv(root / f"{name}.csv", index=False)
    return root


@pytest.fixture(scope="module", params=EXPERIMENTS)
def trained(request, data, cli, tiny_backbone, tmp_path_factory):
    """What evaluation answered for the held-out person, and the same fit as a model that has been moved."""
    home = tmp_path_factory.mktemp("runs")
    settings = [f"+experiment={request.param.split('/')[0]}", *EXPERIMENTS[request.param], "grid=false", "leads=[]"]
    settings += ["trainer.max_epochs=2", *(f"backbone.{key}={value}" for key, value in tiny_backbone.items())]
    assert cli("train", *settings, f"data.root={data / 'all.csv'}", f"hydra.run.dir={home / 'scored'}") is None
    assert (
        cli("train", *settings, f"data.root={data / 'train.csv'}", "split=none", f"hydra.run.dir={home / 'fitted'}")
        is None
    )
    model = anticipation.load(shutil.move(home / "fitted/model", home / "moved"))
    return pd.read_csv(home / "scored/predictions.csv"), model, model.predict(data / "test.csv")


def samples_of(model, data):
    [recording] = read_manifest(data / "test.csv")
    readers = {
        "sensor": lambda name: join(list(read_sensor(name, recording.streams[name]))),
        "features": lambda name: read_features(recording.streams[name]),
        "video": lambda name: join(list(read_frames(recording.streams[name]))),
        "labels": lambda name: model.sources[name].series(recording),
    }
    return {name: readers[stream["kind"]](name) for name, stream in model.streams.items()}


def probabilities(table):
    return table.filter(regex="^p_").to_numpy()


def test_predict_equals_the_evaluation_code(trained):
    evaluated, model, replayed = trained
    # A chain that has not answered yet is scored with no probabilities, and a diary's entry comes just after a tick.
    evaluated = evaluated[(evaluated.time <= replayed.time.max()) & probabilities(evaluated).any(axis=1)]
    same_moments = replayed.set_index("time").loc[evaluated.time.round(3) + 0.5 * ("labels" in model.streams)]
    assert len(evaluated) >= 4
    np.testing.assert_allclose(probabilities(same_moments[evaluated.columns[5:]]), probabilities(evaluated), atol=1e-4)
    assert np.ptp(probabilities(evaluated), axis=0).max() > 0.02


@pytest.mark.parametrize("seed", [0, 1])
def test_live_equals_predict_for_any_chunking(trained, data, seed):
    _, model, replayed = trained
    random, samples = np.random.default_rng(seed), samples_of(model, data)
    stream, pushed, live = model.stream(started_at=datetime(2026, 3, 2, 10, 59, 30)), dict.fromkeys(samples, 0), []
    for now in [*np.sort(random.uniform(0, replayed.time.max(), 80 if seed else 4)), replayed.time.max()]:
        for name in random.permutation(list(samples)):
            # Some streams run ahead of the others.
            reached = max(pushed[name], samples[name].count_until(now + random.choice([0, 0, 3])))
            for rows in np.array_split(np.arange(pushed[name], reached), random.integers(1, 3)):
                stream.push(name, samples[name].times[rows], samples[name].values[rows])
            pushed[name] = reached
        live += stream.predictions(now)
    assert [prediction.time for prediction in live] == replayed.time.tolist()
    np.testing.assert_allclose([list(each.probabilities.values()) for each in live], probabilities(replayed), atol=1e-4)
    assert not stream.skipped


def test_cutting_a_recording_short_changes_no_earlier_prediction(trained, data):
    _, model, replayed = trained
    cut = {name: rows[: rows.count_until(25.2)] for name, rows in samples_of(model, data).items()}
    arrays = {name: (rows.times, rows.values) for name, rows in cut.items()}
    short = model.predict(**arrays, started_at=datetime(2026, 3, 2, 10, 59, 30))
    assert len(short) > 40
    np.testing.assert_allclose(probabilities(short), probabilities(replayed)[: len(short)], atol=1e-4)


def test_a_model_saved_again_is_the_same(trained, data, tmp_path):
    _, model, replayed = trained
    model.save(tmp_path / "again")
    pd.testing.assert_frame_equal(anticipation.load(tmp_path / "again").predict(data / "test.csv"), replayed)
