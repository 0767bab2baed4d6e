import csv
from collections import Counter

import numpy as np
import pytest

from anticipation.core import InputError, Stream
from anticipation.data import datasets, demo
from anticipation.data.video import describe_video


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return demo.generate_demo(tmp_path_factory.mktemp("already made"), people=2)


def test_each_person_does_each_activity_twice_after_a_gap_with_every_stream_running(manifest):
    recordings, orders = table(manifest), set()
    assert len({recording["subject"] for recording in recordings}) == 2
    for recording in recordings:
        labels = table(manifest.parent / recording["labels"])
        starts, ends = (np.array([float(label[key]) for label in labels]) for key in ("start", "end"))
        orders.add(tuple(label["activity"] for label in labels))
        assert list(Counter(label["activity"] for label in labels).values()) == [2] * 9
        assert (starts - np.r_[0, ends[:-1]]).min() >= 4.5
        video = describe_video(Stream("video", manifest.parent / recording["video"]))
        assert video.duration == pytest.approx(ends[-1], abs=0.11)
        for sensor, rate in (("acceleration", 30), ("heart_rate", 0.2)):
            times = np.array([float(row["time"]) for row in table(manifest.parent / recording[sensor])])
            np.testing.assert_allclose(np.diff(times), 1 / rate, atol=2e-4)
            assert times[-1] >= ends[-1] - 1 / rate - 1e-3
    assert len(orders) == 2


@pytest.mark.parametrize(("seed", "same"), [(0, True), (1, False)])
def test_the_seed_decides_the_files(manifest, tmp_path, seed, same):
    again = demo.generate_demo(tmp_path / "demo", people=1, seed=seed)
    assert (contents(again.parent / "day01") == contents(manifest.parent / "day01")) is same


def test_an_existing_corpus_is_kept_and_an_interrupted_one_leaves_nothing(manifest, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(demo, "write_video", interrupt)
    assert demo.generate_demo(manifest.parent) == manifest
    with pytest.raises(KeyboardInterrupt):
        demo.generate_demo(tmp_path / "demo")
    assert list(tmp_path.iterdir()) == []


def test_a_copy_of_the_demo_is_still_called_generated_and_no_other_folder_is_written_into(tmp_path):
    assert datasets.demo(tmp_path, tmp_path / "copy", people=1).generated
    assert datasets.folder(tmp_path / "copy").generated
    with pytest.raises(InputError, match="is in use"):
        datasets.demo(tmp_path, tmp_path / "copy/day01")
