"""Statistics of short windows of a signal (Rotondo 2019, section 4.2), compiled with numba."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from anticipation.core import Array, InputError

WINDOW = 32
PER_CHANNEL = 11
_PERCENTILES = np.array([0.10, 0.25, 0.50, 0.75, 0.90])
# Windows are worked on side by side, so that every inner loop, even the sort's, is a vector instruction.
_LANES = 32
_ANGLES = 2 * np.pi * np.outer(np.arange(1, WINDOW // 2 + 1), np.arange(WINDOW // 2)) / WINDOW
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)


def _sorting_network(size: int) -> Array:
    """The comparisons of Batcher's merge exchange sort, for a size that is a power of two."""
    pairs = []
    merged = size // 2
    while merged:
        limit, wanted, distance = size // 2, 0, merged
        while distance:
            pairs += [(low, low + distance) for low in range(size - distance) if low & merged == wanted]
            limit, wanted, distance = limit // 2, merged, limit - merged
        merged //= 2
    return np.array(pairs)


_COMPARISONS = _sorting_network(WINDOW)


@njit(cache=True, nogil=True, error_model="numpy")
def _moments(windows: Array, centred: Array, counts: Array, out: Array) -> None:
    """Fill mean, deviation, skewness, kurtosis and activity count. `centred` is zero where missing or flat."""
    mean, second, third, fourth, absolute = np.zeros((5, _LANES))
    counts[:] = 0
    for step in range(WINDOW):
        for lane in range(_LANES):
            value = windows[step, lane]
            mean[lane] += value if value < np.inf else 0.0
            counts[lane] += 1.0 if value < np.inf else 0.0
    for lane in range(_LANES):
        mean[lane] /= counts[lane]
    for step in range(WINDOW):
        for lane in range(_LANES):
            value = windows[step, lane] - mean[lane]
            # What is left of a constant after its mean is removed is rounding error, not signal.
            value = value if 1e-13 * abs(mean[lane]) < abs(value) < np.inf else 0.0
            centred[step, lane] = value
            second[lane] += value * value
            third[lane] += value * value * value
            fourth[lane] += value * value * value * value
            absolute[lane] += abs(value)
    for lane in range(_LANES):
        count = counts[lane]
        variance = second[lane] / count
        deviation = np.sqrt(variance)
        out[0, lane] = mean[lane]
        out[1, lane] = deviation
        out[2, lane] = third[lane] / (count * variance * deviation) if variance > 0 else 0.0
        out[3, lane] = fourth[lane] / (count * variance * variance) - 3 if variance > 0 else 0.0
        out[9, lane] = absolute[lane] * WINDOW / count


@njit(cache=True, nogil=True, error_model="numpy")
def _percentiles(windows: Array, counts: Array, out: Array) -> None:
    """Sort the windows in place, which moves what is missing (infinite) to the end, and interpolate linearly."""
    for pair in range(len(_COMPARISONS)):
        low, high = windows[_COMPARISONS[pair, 0]], windows[_COMPARISONS[pair, 1]]
        for lane in range(_LANES):
            a, b = low[lane], high[lane]
            low[lane] = a if a < b else b
            high[lane] = b if a < b else a
    for index in range(len(_PERCENTILES)):
        for lane in range(_LANES):
            position = _PERCENTILES[index] * (max(counts[lane], 2.0) - 1)
            below = int(position)
            step = windows[below + 1, lane] - windows[below, lane]
            out[4 + index, lane] = windows[below, lane] + (position - below) * step


@njit(cache=True, nogil=True, error_model="numpy")
def _spectral_entropy(centred: Array, out: Array) -> None:
    """Entropy in bits of the power spectrum. The constant term is zero, as the mean has been removed."""
    half = WINDOW // 2
    real, imaginary, total, weighted = np.zeros((4, _LANES))
    for index in range(half):
        # Half a window later, a wave of even frequency repeats and one of odd frequency is negated.
        sign = 1.0 if index % 2 else -1.0
        real[:] = 0
        imaginary[:] = 0
        for step in range(half):
            cosine, sine = _COSINES[index, step], _SINES[index, step]
            for lane in range(_LANES):
                folded = centred[step, lane] + sign * centred[step + half, lane]
                real[lane] += cosine * folded
                imaginary[lane] += sine * folded
        for lane in range(_LANES):
            power = real[lane] * real[lane] + imaginary[lane] * imaginary[lane]
            if power > 0:
                total[lane] += power
                weighted[lane] += power * np.log(power)
    for lane in range(_LANES):
        nats = np.log(total[lane]) - weighted[lane] / total[lane] if total[lane] > 0 else 0.0
        out[10, lane] = nats / np.log(2.0)


@njit(cache=True, nogil=True, error_model="numpy")
def _correlation(first: Array, second: Array, out: Array) -> None:
    product, first_power, second_power = np.zeros((3, _LANES))
    for step in range(WINDOW):
        for lane in range(_LANES):
            product[lane] += first[step, lane] * second[step, lane]
            first_power[lane] += first[step, lane] * first[step, lane]
            second_power[lane] += second[step, lane] * second[step, lane]
    for lane in range(_LANES):
        scale = np.sqrt(first_power[lane] * second_power[lane])
        out[lane] = product[lane] / scale if scale > 0 else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def window_statistics(samples: Array, ends: Array, strides: Array, correlate: bool) -> Array:
    """Describe trailing windows of 32 evenly spaced samples.

    Args:
        samples: Shape (n, channels), float64; NaN is missing.
        ends: The row of each window's newest sample. Each window must fit in `samples`.
        strides: The rows between one sample of each window and the next.
        correlate: Whether to add the correlations xy, xz and yz of exactly three channels.

    Returns:
        Shape (windows, 11 * channels [+ 3]), float32. For each channel: mean, deviation, skewness, excess kurtosis,
        the 10th, 25th, 50th, 75th and 90th percentile, activity count and spectral entropy. They are NaN for a
        channel that lacks its newest sample or more than half of all.
    """
    channels = samples.shape[1]
    width = PER_CHANNEL * channels
    features = np.empty((len(ends), width + (3 if correlate else 0)), np.float32)
    block = np.empty((features.shape[1], _LANES))
    windows, counts = np.empty((WINDOW, _LANES)), np.empty(_LANES)
    centred = np.empty((channels, WINDOW, _LANES))
    for first in range(0, len(ends), _LANES):
        used = min(_LANES, len(ends) - first)
        for channel in range(channels):
            for lane in range(_LANES):
                window = first + min(lane, used - 1)
                end, stride = ends[window], strides[window]
                for step in range(WINDOW):
                    value = samples[end - (WINDOW - 1 - step) * stride, channel]
                    windows[step, lane] = value if abs(value) < np.inf else np.inf
            out = block[PER_CHANNEL * channel : PER_CHANNEL * (channel + 1)]
            _moments(windows, centred[channel], counts, out)
            _spectral_entropy(centred[channel], out)
            _percentiles(windows, counts, out)
            for lane in range(used):
                if counts[lane] < WINDOW / 2 or np.isnan(samples[ends[first + lane], channel]):
                    out[:, lane] = np.nan
        if correlate:
            for index, (a, b) in enumerate(((0, 1), (0, 2), (1, 2))):
                _correlation(centred[a], centred[b], block[width + index])
                for lane in range(used):
                    if np.isnan(block[PER_CHANNEL * a, lane] + block[PER_CHANNEL * b, lane]):
                        block[width + index, lane] = np.nan
        for lane in range(used):
            for column in range(len(block)):
                features[first + lane, column] = block[column, lane]
    return features


@njit(cache=True, nogil=True, error_model="numpy")
def mean_and_deviation(samples: Array, ends: Array, lengths: Array) -> Array:
    """Describe trailing windows of one channel, shape (n,), by what is present; NaN if the newest sample is not."""
    features = np.empty((len(ends), 2), np.float32)
    for window in range(len(ends)):
        # Sums are taken about the newest sample, so that a steady pulse has a deviation of exactly zero.
        newest = samples[ends[window]]
        count = total = squares = 0.0
        for value in samples[ends[window] + 1 - lengths[window] : ends[window] + 1]:
            if not np.isnan(value):
                count += 1
                total += value - newest
                squares += (value - newest) ** 2
        features[window, 0] = newest + total / count
        features[window, 1] = np.sqrt(squares / count - (total / count) ** 2)
    return features


def acceleration_features(samples: ArrayLike) -> Array:
    """The paper's 36 features of every run of 32 consecutive samples.

    Args:
        samples: Evenly spaced acceleration (30 Hz in the paper), shape (n, 3). NaN is missing.

    Returns:
        Shape (n - 31, 36), float32; row i describes the window that ends at sample i + 31. Columns are the 11 of
        `window_statistics` for x, for y and for z, then the correlations xy, xz and yz.
    """
    axes = np.ascontiguousarray(samples, dtype=np.float64)
    if axes.ndim != 2 or axes.shape[1] != 3:
        raise InputError(f"Acceleration must have shape (samples, 3), not {axes.shape}.")
    ends = np.arange(WINDOW - 1, len(axes))
    return window_statistics(axes, ends, np.ones_like(ends), True)
