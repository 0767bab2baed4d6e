"""Farnebäck's optical flow at every level, with a median filter inside the coarse-to-fine pass.

OpenCV's own function exposes neither, and tracks that follow it are mostly different tracks.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.median import median_filter
from anticipation.features.trajectories.pyramids import RATIO, flow_pyramid
from anticipation.features.trajectories.rows import PAD, padded_rows, repeat_edges
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    aligned,
    floor,
    if_less,
    inlined,
    kernel,
    lane_numbers,
    load,
    load_transposed,
    maximum,
    minimum,
    prefetch,
    repeat,
    store,
    transposed,
)

_TERMS = 5  # Of a fit: b_x, b_y, a_xx, a_yy, a_xy / 2. Of the equations: G_xx, G_xy, G_yy, v_x, v_y.
_FIT_RADIUS = 7
_BLUR_RADIUS = 5
_RING = 2 * _BLUR_RADIUS + 2


def _fit_kernels() -> Array:
    """Weights of the value, the slope and the curvature, at distances 0 to 7."""
    offsets = np.arange(-_FIT_RADIUS, _FIT_RADIUS + 1)
    bell = cv2.getGaussianKernel(len(offsets), 1.5).ravel()
    second, fourth = bell @ offsets**2, bell @ offsets**4
    kernels = [bell, bell * offsets / second, bell * (offsets**2 - second) / (fourth - second**2)]
    return np.array(kernels, np.float32)[:, _FIT_RADIUS:].copy()


_VALUE, _SLOPE, _CURVE = _fit_kernels()
_BLUR = cv2.getGaussianKernel(2 * _BLUR_RADIUS + 1, 1.5).ravel()[_BLUR_RADIUS:].astype(np.float32)


def quadratic_fits(frame: Array) -> Iterator[Array]:
    """The local quadratic around each pixel, as float32 of shape (h, w, 5), for each level from the coarsest."""
    for image in reversed(flow_pyramid(frame)):
        # A pixel's five terms are read and written as one vector of eight, so the last needs room behind it.
        memory = np.empty(image.size * _TERMS + LANES, np.float32)
        memory[-LANES:] = 0
        fit = memory[:-LANES].reshape(*image.shape, _TERMS)
        _fit(image, fit, padded_rows(3, image.shape[1]))
        yield fit


def optical_flow(earlier: Iterable[Array], later: Iterable[Array]) -> list[Array]:
    """The flow between two frames' `quadratic_fits`: x and y in level pixels, (2, h, w), finest first."""
    flows: list[Array] = []
    for first, second in zip(earlier, later, strict=True):
        height, width = first.shape[:2]
        flow = padded_rows(2, height, width)
        if flows:
            for coarse, fine in zip(flows[-1], flow[..., PAD : PAD + width], strict=True):
                cv2.resize(coarse, (width, height), dst=fine)
        else:
            flow.fill(0)
        _refine(first, second, flow, *_buffers(width))
        flows.append(median_filter(flow, width))
    return flows[::-1]


@inlined
def _filter_row(rows: Array, at: int) -> tuple[Vector, Vector, Vector]:
    """The value, slope and curvature along x. Those that the caller drops are never computed."""
    centre = load(rows, at)
    value, slope, curve = centre * _VALUE[0], repeat(0), centre * _CURVE[0]
    for step in range(1, _FIT_RADIUS + 1):
        after, before = load(rows, at + step), load(rows, at - step)
        value += (after + before) * _VALUE[step]
        slope += (after - before) * _SLOPE[step]
        curve += (after + before) * _CURVE[step]
    return value, slope, curve


@kernel
def _fit(image: Array, fit: Array, rows: Array) -> None:
    height, width = image.shape
    pitch = rows.shape[1]
    for y in range(height):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            centre = load(image, y * width + x)
            value, slope, curve = centre * _VALUE[0], repeat(0), centre * _CURVE[0]
            for step in range(1, _FIT_RADIUS + 1):
                after = load(image, min(y + step, height - 1) * width + x)
                before = load(image, max(y - step, 0) * width + x)
                value += (after + before) * _VALUE[step]
                slope += (after - before) * _SLOPE[step]
                curve += (after + before) * _CURVE[step]
            store(rows, PAD + x, value)
            store(rows, PAD + x + pitch, slope)
            store(rows, PAD + x + 2 * pitch, curve)
        repeat_edges(rows, width)
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            _, b_x, a_xx = _filter_row(rows, PAD + x)
            b_y, a_xy, _ = _filter_row(rows, PAD + x + pitch)
            a_yy = _filter_row(rows, PAD + x + 2 * pitch)[0]
            pixels = transposed((b_x, b_y, a_xx, a_yy, a_xy * 0.5, repeat(0), repeat(0), repeat(0)))
            for lane in range(LANES):
                store(fit, (y * width + x + lane) * _TERMS, pixels[lane])


@inlined
def _edge_weight(position: Vector, size: int) -> Vector:
    distance = minimum(position, size - 1 - position)
    return if_less(distance, 2, 0.14, if_less(distance, 5, 0.4472, 1))


@inlined
def _motion(flow: Array, y: int, x: int, gain: float) -> tuple[Vector, Vector]:
    _, height, pitch = flow.shape
    return load(flow, y * pitch + PAD + x) * gain, load(flow, (height + y) * pitch + PAD + x) * gain


@inlined
def _locate(flow: Array, gain: float, y: int, corners: Array, weights: Array) -> None:
    """Where each pixel of a row lands: the top-left neighbour, and the four neighbours' weights (0 if outside)."""
    height, width = flow.shape[1], len(corners)
    for start in range(0, width, LANES):
        x = min(start, width - LANES)
        d_x, d_y = _motion(flow, y, x, gain)
        to_x, to_y = lane_numbers() + x + d_x, y + d_y
        left, top = floor(to_x), floor(to_y)
        column, row = minimum(maximum(left, 0), width - 2), minimum(maximum(top, 0), height - 2)
        inside = if_less((left - column) * (left - column) + (top - row) * (top - row), 0.5, 1, 0)
        right, below = to_x - left, (to_y - top) * inside
        store(corners, x, row * width + column)
        store(weights, x, (1 - right) * (inside - below))
        store(weights, x + width, right * (inside - below))
        store(weights, x + 2 * width, (1 - right) * below)
        store(weights, x + 3 * width, right * below)
        store(weights, x + 4 * width, inside)


@inlined
def _sample(fit: Array, corners: Array, weights: Array, x: int) -> Vector:
    width = fit.shape[1]
    at, column = corners[np.uintp(x)] * _TERMS, np.uintp(x)
    return (
        load(fit, at) * weights[0, column]
        + load(fit, at + _TERMS) * weights[1, column]
        + load(fit, at + width * _TERMS) * weights[2, column]
        + load(fit, at + width * _TERMS + _TERMS) * weights[3, column]
    )


@inlined
def _equations(earlier: Array, sampled: Array, weights: Array, flow: Array, gain: float, y: int, ring: Array) -> None:
    """Write one row of G and v, the normal equations of each pixel, to its place in the ring."""
    (height, width, _), pitch = earlier.shape, ring.shape[2]
    row_weight = 0.5 * _edge_weight(repeat(y), height)
    for start in range(0, width, LANES):
        x = min(start, width - LANES)
        first, second = (
            load_transposed(earlier, (y * width + x) * _TERMS, _TERMS),
            load_transposed(sampled, x * LANES, LANES),
        )
        weight = row_weight * _edge_weight(lane_numbers() + x, width)
        # A pixel that lands outside has sampled zeros, and stands in for its partner's quadratic terms.
        own = 2 - load(weights, 4 * width + x)
        a_xx = (first[2] * own + second[2]) * weight
        a_yy = (first[3] * own + second[3]) * weight
        a_xy = (first[4] * own + second[4]) * weight
        d_x, d_y = _motion(flow, y, x, gain)
        r_x = (first[0] - second[0]) * weight + a_xx * d_x + a_xy * d_y
        r_y = (first[1] - second[1]) * weight + a_xy * d_x + a_yy * d_y
        at = y % _RING * _TERMS * pitch + PAD + x
        store(ring, at, a_xx * a_xx + a_xy * a_xy)
        store(ring, at + pitch, (a_xx + a_yy) * a_xy)
        store(ring, at + 2 * pitch, a_yy * a_yy + a_xy * a_xy)
        store(ring, at + 3 * pitch, a_xx * r_x + a_xy * r_y)
        store(ring, at + 4 * pitch, a_xy * r_x + a_yy * r_y)


@inlined
def _blur_down(ring: Array, y: int, blurred: Array, fit: Array, next_row: int) -> None:
    """Blur rows y and y + 1 along y together, since they read all but one of their rows in common."""
    (height, width, _), pitch = fit.shape, ring.shape[2]
    # A row's padding is blurred with it, which lets all five terms go through one loop.
    for x in range(0, _TERMS * pitch, LANES):
        # Memory is idle during the blur, so it fetches two rows that are needed next.
        prefetch(fit, next_row * width * _TERMS + 2 * x)
        upper, lower = repeat(0), repeat(0)
        for step in range(-_BLUR_RADIUS, _BLUR_RADIUS + 2):
            value = load(ring, min(max(y + step, 0), height - 1) % _RING * _TERMS * pitch + x)
            if step <= _BLUR_RADIUS:
                upper += value * _BLUR[abs(step)]
            if step > -_BLUR_RADIUS:
                lower += value * _BLUR[abs(step - 1)]
        store(blurred, x, upper)
        store(blurred, _TERMS * pitch + x, lower)
    repeat_edges(blurred, width)


@inlined
def _blur_across(blurred: Array, row: int, x: int) -> Vector:
    at = row * blurred.shape[1] + PAD + x
    value = load(blurred, at) * _BLUR[0]
    for step in range(1, _BLUR_RADIUS + 1):
        value += (load(blurred, at - step) + load(blurred, at + step)) * _BLUR[step]
    return value


@inlined
def _solve(blurred: Array, row: int, flow: Array, y: int) -> None:
    _, height, pitch = flow.shape
    for x in range(0, pitch - 2 * PAD, LANES):
        g_xx, g_xy = _blur_across(blurred, row, x), _blur_across(blurred, row + 1, x)
        g_yy = _blur_across(blurred, row + 2, x)
        v_x, v_y = _blur_across(blurred, row + 3, x), _blur_across(blurred, row + 4, x)
        # Only rounding can make the determinant negative, and it must not cancel the constant.
        inverse = 1 / (maximum(g_xx * g_yy - g_xy * g_xy, 0) + 0.001)
        store(flow, y * pitch + PAD + x, (g_yy * v_x - g_xy * v_y) * inverse)
        store(flow, (height + y) * pitch + PAD + x, (g_xx * v_y - g_xy * v_x) * inverse)


def _buffers(width: int) -> tuple[Array, ...]:
    rings, blurred = padded_rows(2, _RING, _TERMS, width), padded_rows(2 * _TERMS, width)
    rings.fill(0)
    return np.empty(width, np.int32), aligned(5, width), aligned(width, LANES), rings, blurred


@kernel
def _refine(
    earlier: Array,
    later: Array,
    flow: Array,
    corners: Array,
    weights: Array,
    sampled: Array,
    rings: Array,
    blurred: Array,
) -> None:
    """Two sweeps over `flow`, in place: a row is overwritten only after its equations are in the ring.

    The second sweep follows a few rows behind the first, so that the fits come from memory only once.
    """
    height, width, _ = earlier.shape
    lag = _BLUR_RADIUS + 1
    for front in range(0, height + lag, 2):
        for sweep in range(2):
            y, ring = front - sweep * lag, rings[sweep]
            gain = np.float32(1) if sweep else RATIO  # The flow arrives in the coarser level's pixels.
            if not 0 <= y < height:
                continue
            for row in range(y + _BLUR_RADIUS if y else 0, min(y + _BLUR_RADIUS + 2, height)):
                _locate(flow, gain, row, corners, weights)
                for x in range(width):
                    store(sampled, x * LANES, _sample(later, corners, weights, x))
                _equations(earlier, sampled, weights, flow, gain, row, ring)
            _blur_down(ring, y, blurred, later if sweep else earlier, front + _BLUR_RADIUS + 2 + sweep)
            for row in range(min(2, height - y)):
                _solve(blurred, row * _TERMS, flow, y + row)
