import numpy as np
import pytest
from scipy import stats

from anticipation.core import Series, snap
from anticipation.features import acceleration_features, heart_rate_features, temporal_pyramid
from anticipation.features.extractor import tick_times
from anticipation.features.resampling import resample
from anticipation.features.sensors import SensorFeatures
from anticipation.features.windows import Pyramid

ACCELERATION = SensorFeatures("acceleration", ("x", "y", "z"))


def textbook_features(window):
    columns = []
    for axis in window.T:
        centred = axis - axis.mean()
        columns += [axis.mean(), axis.std(), stats.skew(axis), stats.kurtosis(axis)]
        columns += [*np.percentile(axis, [10, 25, 50, 75, 90]), np.abs(centred).sum()]
        columns += [stats.entropy(np.abs(np.fft.rfft(centred)) ** 2, base=2)]
    return [*columns, *np.corrcoef(window.T)[np.triu_indices(3, 1)]]


def rows_of(extractor, times, values, ticks):
    return extractor.extract(Series(snap(times), np.asarray(values, float)), tick_times(ticks, 30), None)[0]


def test_the_36_features_are_the_textbook_ones():
    samples = np.random.default_rng(0).gamma(2, size=(100, 3)) + 9
    features = acceleration_features(samples)
    assert features.shape == (69, 36)
    expected = [textbook_features(samples[first : first + 32]) for first in range(69)]
    np.testing.assert_allclose(features, expected, rtol=1e-5, atol=1e-6)


def test_a_flat_window_has_zero_shape_and_no_nan():
    [row] = acceleration_features(np.tile([0.1, 9.81, 0.0], (32, 1)))
    np.testing.assert_allclose(row[:11], [0.1, 0, 0, 0, 0.1, 0.1, 0.1, 0.1, 0.1, 0, 0])
    assert not row[22:].any()


def test_a_window_with_a_hole_is_described_by_what_is_there():
    samples = np.random.default_rng(1).normal(size=(32, 3))
    samples[3:9, 0] = samples[:20, 1] = np.nan
    [row] = acceleration_features(samples)
    present = samples[~np.isnan(samples[:, 0]), 0]
    np.testing.assert_allclose(
        row[[0, 1, 6, 8]], [present.mean(), present.std(), *np.percentile(present, [50, 90])], 1e-5
    )
    assert np.isnan(row[[11, 21, 33, 35]]).all()
    assert np.isfinite(row[[22, 34]]).all()


def test_a_fast_sensor_is_averaged_and_a_slow_one_held_for_three_periods():
    fast = resample(snap(np.arange(7) / 60), np.arange(7.0)[:, None], tick_times(np.arange(4), 30))
    assert fast.ravel().tolist() == [1.5, 3.5, 5.5]
    slow = resample(np.array([0.0, 1, 2]), np.array([[5.0], [6], [7]]), np.array([0, 1.5, 2.5, 5, 5.5]))
    np.testing.assert_array_equal(slow.ravel(), [6, 7, 7, np.nan])


def test_a_gap_gives_no_rows():
    times = np.r_[0:200, 500:700] / 50
    rows = rows_of(ACCELERATION, times, np.random.default_rng(0).normal(size=(400, 3)), np.arange(420))
    assert not ((rows.times > 4.1) & (rows.times < 10.4)).any()
    assert rows.times[0] == 0.5
    assert rows.times[-1] > 13.9


def test_a_slow_sensors_window_stretches_over_eight_samples():
    [row] = rows_of(ACCELERATION, np.arange(20), np.tile(np.arange(20)[:, None], 3), [19 * 30 + 29]).values
    assert row[0] == pytest.approx(np.mean(np.arange(12, 20)), abs=0.2)


def test_the_pulse_never_borrows_from_a_later_reading():
    rows = heart_rate_features(np.arange(0, 45, 5), [70] * 7 + [110, 110])
    assert rows.values[rows.count_until(34.99) - 1].tolist() == [70, 0]
    held = np.r_[np.full(749, 70), np.full(151, 110)]
    np.testing.assert_allclose(rows.values[-1], [held.mean(), held.std()], rtol=1e-6)


def test_the_pyramid_pools_64_32_and_16_frames():
    frames = np.arange(64.0).reshape(1, 64, 1)
    assert temporal_pyramid(frames).tolist() == [[31.5, 15.5, 47.5, 7.5, 23.5, 39.5, 55.5]]
    assert temporal_pyramid(frames, pool="max").tolist() == [[63, 31, 63, 15, 31, 47, 63]]
    track = Series(tick_times(np.arange(400), 30), np.arange(400.0)[:, None], 30)
    last = np.arange(63, 399)
    for times in (track.times[last], snap(track.times[last + 1] - 1e-6)):
        pooled = Pyramid().describe({"a": track}, {"a": 1}, times)
        np.testing.assert_array_equal(pooled, temporal_pyramid(frames) + last[:, None] - 63)


@pytest.mark.parametrize(
    ("widths", "features"),
    [
        ((36,), 252),
        ((2,), 14),
        ((1024,), 7168),
        ((36, 2), 266),
        ((1024, 36), 7420),
        ((1024, 2), 7182),
        ((1024, 36, 2), 7434),
    ],
)
def test_clips_have_the_papers_widths(widths, features):
    tracks = {str(width): Series(np.array([1.0]), np.ones((1, width)), 30) for width in widths}
    assert Pyramid().describe(tracks, {str(width): width for width in widths}, np.array([1.0])).shape == (1, features)
    assert (ACCELERATION.width, SensorFeatures("heart_rate", ("bpm",)).width) == (36, 2)


def test_slow_ready_made_rows_stretch_the_pyramid():
    track = Series(np.arange(20.0), np.arange(20.0)[:, None])
    assert Pyramid().describe({"a": track}, {"a": 1}, np.array([15.5]))[0, :3].tolist() == [11.5, 9.5, 13.5]
