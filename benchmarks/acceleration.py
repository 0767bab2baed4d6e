"""The 36 acceleration features of every window, beside vectorised NumPy and SciPy, on real HAPT signals."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from anticipation.core import Array, Series, snap
from anticipation.features import acceleration_features
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.sensors import SensorFeatures
from benchmarks.timing import best_times, real_data


def vectorised(samples: Array) -> Array:
    windows = sliding_window_view(samples, 32, axis=0)
    mean = windows.mean(axis=2)
    centred = windows - mean[..., None]
    squares = centred * centred
    variance = squares.mean(axis=2)
    power = np.abs(fft.rfft(centred)) ** 2
    by_axis = [
        mean,
        np.sqrt(variance),
        (squares * centred).mean(axis=2) / variance**1.5,
        (squares * squares).mean(axis=2) / variance**2 - 3,
        *np.percentile(windows, [10, 25, 50, 75, 90], axis=2),
        np.abs(centred).sum(axis=2),
        special.entr(power / power.sum(axis=2, keepdims=True)).sum(axis=2) / np.log(2),
    ]
    first, second = np.triu_indices(3, 1)
    correlations = (centred[:, first] * centred[:, second]).mean(axis=2) / np.sqrt(
        variance[:, first] * variance[:, second]
    )
    return np.column_stack([np.stack(by_axis, axis=2).reshape(len(windows), -1), correlations])


def compare(samples: Array) -> None:
    np.testing.assert_allclose(acceleration_features(samples), vectorised(samples), rtol=1e-5, atol=1e-6)
    series, ticks = Series(snap(np.arange(len(samples)) / 30), samples), tick_times(np.arange(len(samples)), 30)
    extractor = SensorFeatures("acceleration", ("x", "y", "z"))
    ours, resampled, peer = (len(samples) - 31) / best_times(
        lambda: acceleration_features(samples),
        lambda: list(run_extractor(extractor, [series], ticks)),
        lambda: vectorised(samples),
        rounds=3,
    )
    print(
        f"{len(samples):>7,} samples, equal values: {ours:,.0f} windows/s against {peer:,.0f}, {ours / peer:.1f}x; "
        f"with resampling {resampled:,.0f}, {resampled / peer:.1f}x"
    )


if __name__ == "__main__":
    signal = np.concatenate([np.loadtxt(path) for path in sorted(real_data().glob("hapt/RawData/acc_*"))[:6]])
    for length in (2_000, 100_000):
        compare(signal[:length])
