"""What every extractor promises."""

import numpy as np
import pytest

from anticipation.core import Series, join, snap
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.frames import FrameEmbeddings
from anticipation.features.sensors import SensorFeatures
from anticipation.features.trajectories import Trajectories

SPACINGS = {
    "fast": lambda random: np.full(1500, 0.01),
    "irregular": lambda random: random.choice([0.003, 0.03, 0.05, 1.5], 800, p=[0.4, 0.4, 0.19, 0.01]),
    "slow": lambda random: random.choice([1, 1, 1, 5, 40], 70),
    "slowing": lambda random: np.r_[np.full(900, 0.02), np.full(12, 9.0), np.full(300, 0.02)],
}
SENSORS = {"acceleration": 3, "heart_rate": 1, "skin": 2}


@pytest.fixture(params=[*(f"{name}/{pace}" for name in SENSORS for pace in SPACINGS), "embeddings", "trajectories"])
def case(request):
    """An extractor, samples for it, and the ticks that they span."""
    random = np.random.default_rng(0)
    name, _, pace = request.param.partition("/")
    if pace:
        extractor = SensorFeatures(name, tuple("xyz"[: SENSORS[name]]))
        times = snap(np.cumsum(SPACINGS[pace](random)))
        values = random.normal(size=(len(times), SENSORS[name]))
        values[random.random(values.shape) < 0.02] = np.nan
    else:
        is_network = name == "embeddings"
        extractor = (
            FrameEmbeddings("video", **request.getfixturevalue("tiny_backbone"))
            if is_network
            else Trajectories("video", stabilize=False)
        )
        scene = random.integers(0, 255, (16, 40, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
        times = snap(np.cumsum(random.uniform(0.05, 0.12, 50)))
        values = np.stack([scene[:, shift : shift + 80] for shift in range(50)])
    return extractor, Series(times, values), tick_times(np.arange(int(times[-1] * extractor.rate) + 9), extractor.rate)


def rows_of(extractor, chunks, ticks):
    return join([rows for rows, _ in run_extractor(extractor, chunks, ticks)])


def assert_same(actual, expected):
    assert len(expected)
    np.testing.assert_array_equal(actual.times, expected.times)
    np.testing.assert_allclose(actual.values, expected.values, atol=1e-5, rtol=1e-5)


def test_chunking_changes_nothing(case):
    extractor, samples, ticks = case
    whole = rows_of(extractor, [samples], ticks)
    for pieces in (4, len(samples) // 2):
        cuts = np.sort(np.random.default_rng(pieces).integers(0, len(samples), pieces))
        chunks = [samples[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
        assert_same(rows_of(extractor, chunks, ticks), whole)


def test_changing_the_future_changes_nothing(case):
    extractor, samples, ticks = case
    whole = rows_of(extractor, [samples], ticks)
    for now in (ticks[len(ticks) // 2], ticks[2 * len(ticks) // 3]):
        known = samples.count_until(now)
        future = Series(
            snap(now + 1e-6 + 3 * (samples.times[known:] - samples.times[known])), samples.values[known:][::-1]
        )
        changed = rows_of(extractor, [join([samples[:known], future])], ticks)
        assert_same(changed[: changed.count_until(now)], whole[: whole.count_until(now)])
        assert not np.array_equal(changed.values, whole.values, equal_nan=True)


def test_a_row_is_the_same_whichever_others_are_asked_for(case):
    extractor, samples, ticks = case
    whole = rows_of(extractor, [samples], ticks)
    some = np.sort(np.random.default_rng(1).choice(ticks, min(len(ticks) // 2, 200), replace=False))
    assert_same(rows_of(extractor, [samples], some), whole[np.isin(whole.times, some)])
