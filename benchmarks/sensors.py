"""The 36 acceleration features of every window of real HAPT signals, beside NumPy with SciPy, and TSFEL."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from anticipation.core import Array
from anticipation.features import acceleration_features
from benchmarks.harness import SCALES, Result, measure, real_data, seconds


def vectorised(samples: Array) -> Array:
    """The same features with NumPy and SciPy, all windows at once."""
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


def with_tsfel(samples: Array) -> list[float]:
    """TSFEL's functions for the same statistics, called directly, which is its quickest way.

    It has no correlation between axes, and that is left out.
    """
    from tsfel.feature_extraction import features

    statistics = (
        *(features.calc_mean, features.calc_std, features.skewness, features.kurtosis, features.mean_abs_deviation),
        partial(features.ecdf_percentile, percentile=[0.1, 0.25, 0.5, 0.75, 0.9]),
        partial(features.spectral_entropy, fs=30),
    )
    with warnings.catch_warnings(action="ignore"):
        windows = sliding_window_view(samples, 32, axis=0)
        return [statistic(axis) for window in windows for axis in window for statistic in statistics]


def results(_: Path) -> Iterator[Result]:
    """TSFEL gets fewer windows, or it would take minutes."""
    signal = np.concatenate([np.loadtxt(path) for path in sorted(real_data().glob("hapt/RawData/acc_*"))[:6]])
    np.testing.assert_allclose(acceleration_features(signal[:2000]), vectorised(signal[:2000]), rtol=1e-5, atol=1e-6)
    with_tsfel(signal[:32])  # Imports it.
    for name, peer, windows in (("NumPy and SciPy", vectorised, 10_000), ("TSFEL", with_tsfel, 100)):
        for scale in SCALES:
            samples = signal[: windows * scale + 31]
            cost = measure(partial(acceleration_features, samples))
            yield Result(
                "Acceleration features", f"{windows * scale:,} windows", cost, name, seconds(partial(peer, samples))
            )
