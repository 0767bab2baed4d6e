import pytest

import anticipation


def train_once(cli, corpus, folder, *settings):
    assert cli("train", f"data.root={corpus}", "split=none", "grid=false", *settings, f"hydra.run.dir={folder}") is None
    return folder / "model"


@pytest.fixture(scope="session")
def sensor_model(cli, corpus, tmp_path_factory):
    """The folder of a model of acceleration and heart rate."""
    return train_once(cli, corpus, tmp_path_factory.mktemp("sensors"), "modalities=[acceleration,heart_rate]")


@pytest.fixture(scope="session")
def video_model(cli, corpus, tiny_backbone, tmp_path_factory):
    """The folder of a model of video and acceleration."""
    backbone = (f"backbone.{key}={value}" for key, value in tiny_backbone.items())
    return train_once(cli, corpus, tmp_path_factory.mktemp("video"), "modalities=[acceleration,video]", *backbone)


@pytest.fixture
def model(sensor_model):
    return anticipation.load(sensor_model)


@pytest.fixture
def files(corpus):
    return {"acceleration": corpus.parent / "wrist0.csv", "heart_rate": corpus.parent / "pulse0.csv"}
