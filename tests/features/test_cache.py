import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pytest

from anticipation.core import InputError, Recording, Stream, join
from anticipation.features import cache
from anticipation.features.sensors import SensorFeatures
from anticipation.features.store import FeatureStore
from tests.corpus import write_table

ACCELERATION = SensorFeatures("acceleration", ("x", "y", "z"))


def recording(path, seed=0, scale=1):
    values = np.random.default_rng(seed).normal([0, 0, 1], 0.01, (3000, 3)) * scale
    write_table(path, "time,x,y,z", np.column_stack([np.arange(3000) / 50, values]).round(4).tolist())
    return Recording(path.stem, {"acceleration": Stream("sensor", path)})


def store_of(folder, *recordings, extractor=ACCELERATION):
    return FeatureStore(recordings, {"acceleration": extractor}, folder / "cache")


def spans(*pairs):
    return lambda *_: np.array(pairs, float)


@pytest.fixture
def day(tmp_path):
    return recording(tmp_path / "day.csv")


def test_only_what_is_needed_is_computed_and_only_once(tmp_path, day):
    store = store_of(tmp_path, day)
    assert store.fill(["day"], spans((10, 12), (11, 13), (40, 40))) == 92
    assert store.fill(["day"], spans((10, 14))) == 30
    assert store.fill(["day"]) == 1800 - 122
    assert store_of(tmp_path, day).fill(["day"]) == 0
    pieced, fresh = store.tracks("day")["acceleration"], store_of(tmp_path / "other", day).tracks("day")["acceleration"]
    np.testing.assert_array_equal(pieced.times, fresh.times)
    np.testing.assert_array_equal(pieced.values, fresh.values)
    assert store.tracks("day", spans((10, 10.1)))["acceleration"].times.tolist() == [10, 10.033333, 10.066667, 10.1]


def test_a_changed_setting_or_source_misses_the_cache(tmp_path, day):
    store_of(tmp_path, day).fill(["day"])
    source = day.streams["acceleration"]
    assert store_of(tmp_path, day, extractor=replace(ACCELERATION, rate=15)).fill(["day"])
    for changed in (replace(source, offset=1.0), replace(source, options={"unit": "mg"})):
        assert store_of(tmp_path, replace(day, streams={"acceleration": changed})).fill(["day"])
    before = source.path.stat()
    source.path.write_bytes(source.path.read_bytes().replace(b"time,x,y,z", b"time,y,x,z"))
    os.utime(source.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert store_of(tmp_path, day).fill(["day"])


def test_a_moved_file_hits_the_cache(tmp_path, day):
    store_of(tmp_path, day).fill(["day"])
    moved = Stream("sensor", shutil.copy(tmp_path / "day.csv", tmp_path / "elsewhere.csv"))
    assert store_of(tmp_path, replace(day, streams={"acceleration": moved})).fill(["day"]) == 0


@pytest.mark.parametrize("place", [0.0, 0.001, 0.5, None])
def test_a_damaged_entry_is_rebuilt(tmp_path, day, place):
    expected = store_of(tmp_path, day).tracks("day")["acceleration"]
    for path in [*tmp_path.glob("cache/features/*/*.h5"), *tmp_path.glob("cache/features/outlines/*")]:
        content = bytearray(path.read_bytes())
        if place is None:
            del content[len(content) // 2 :]
        else:
            start = int(place * len(content))
            content[start : start + 64] = b"\xff" * 64
        path.write_bytes(content)
    np.testing.assert_array_equal(store_of(tmp_path, day).tracks("day")["acceleration"].values, expected.values)


@dataclass(frozen=True)
class Watched(SensorFeatures):
    def read(self, source, ticks):
        if source.path.stem == "bad":
            raise InputError("bad.csv broke")
        samples = join(list(super().read(source, ticks)))
        for start in range(0, len(samples), 500):
            READ.append(start)
            if len(READ) == STOP_AT[0]:
                raise KeyboardInterrupt
            yield samples[start : start + 500]


READ, STOP_AT = [], [None]


@pytest.fixture
def watched():
    READ.clear()
    STOP_AT[0] = None
    return Watched("acceleration", ("x", "y", "z"))


def test_an_interrupted_extraction_keeps_what_it_finished(tmp_path, day, watched, monkeypatch):
    monkeypatch.setattr(cache, "_FILE_BYTES", 1)
    STOP_AT[0] = 4
    with pytest.raises(KeyboardInterrupt):
        store_of(tmp_path, day, extractor=watched).fill(["day"])
    assert store_of(tmp_path, day, extractor=watched).fill(["day"]) == 900


def test_jobs_that_share_a_cache_extract_once(tmp_path, day, watched):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: store_of(tmp_path, day, extractor=watched).tracks("day"), range(4)))
    assert READ.count(0) == 1
    assert {len(tracks["acceleration"]) for tracks in results} == {1785}


def test_one_bad_recording_does_not_cost_the_others_work(tmp_path, day, watched):
    bad = recording(tmp_path / "bad.csv", seed=1)
    with pytest.raises(InputError, match=r"bad\.csv broke"):
        store_of(tmp_path, bad, day, extractor=watched).fill(["bad", "day"])
    assert store_of(tmp_path, day, extractor=watched).fill(["day"]) == 0


def test_a_span_far_beyond_the_data_allocates_nothing(tmp_path, day):
    assert store_of(tmp_path, day).fill(["day"], spans((0, 3e10))) < 10_000


def test_acceleration_in_two_unstated_units_is_refused(tmp_path, day):
    with pytest.raises(InputError, match=r"units differ.*acceleration_unit"):
        store_of(tmp_path, day, recording(tmp_path / "metric.csv", scale=9.81))
