"""The 1D CNN's forward and backward pass for CPUs, one clip at a time so that it never leaves the cache.

In torch, nine tenths of this network's time goes to moving activations through memory, not to arithmetic. Here
each convolution is fused with its pooling and ReLU, and the one large product goes to BLAS in tiles.

A pooled activation is never negative, so its sign is free to record which of its two inputs won: negative for the
second. That is all that the backward pass needs.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that its threads can be limited)
import torch
from numba import njit
from threadpoolctl import ThreadpoolController
from torch import Tensor

from anticipation.core import Array

FIRST, SECOND, THIRD = 32, 64, 2
TAPS = 3
_TILE = 256
_ZERO: Any = np.float32(0)
_compile = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})


@_compile
def _signed_maximum(first: Any, second: Any) -> Any:
    return -max(second, _ZERO) if second > first else max(first, _ZERO)


@_compile
def _first_layer(padded: Array, length: int, weight: Array, bias: Array, hidden: Array) -> None:
    """Fill `hidden`, which like `padded` has a zero row before its first, with signed activations."""
    for row in range((length + 1) // 2):
        a, b, c, d = padded[2 * row], padded[2 * row + 1], padded[2 * row + 2], padded[2 * row + 3]
        # The last of an odd number of positions is pooled with itself.
        e, f, g = (b, c, d) if 2 * row + 1 < length else (a, b, c)
        for k in range(FIRST):
            even = bias[k] + weight[0, k] * a + weight[1, k] * b + weight[2, k] * c
            odd = bias[k] + weight[0, k] * e + weight[1, k] * f + weight[2, k] * g
            hidden[row + 1, k] = _signed_maximum(even, odd)


@_compile
def _gather(hidden: Array, start: int, patches: Array) -> None:
    source = hidden[start:].reshape(-1)
    for row in range(len(patches)):
        for k in range(patches.shape[1]):
            patches[row, k] = abs(source[row * FIRST + k])


@_compile
def _scatter(patches: Array, start: int, d_hidden: Array) -> None:
    for tap in range(TAPS):
        target = d_hidden[start + tap :]
        for row in range(len(patches)):
            for k in range(target.shape[1]):
                target[row, k] += patches[row, tap * FIRST + k]


@_compile
def _unpool(deep: Array, d_deep: Array, d_products: Array, d_b2: Array) -> None:
    """Hand each pooled activation's slope to the input that won. `d_products` has twice the rows of the others."""
    for row in range(len(deep)):
        for k in range(deep.shape[1]):
            slope, signed = d_deep[row, k], deep[row, k]
            even, odd = slope if signed > 0 else _ZERO, slope if signed < 0 else _ZERO
            d_products[2 * row, k] = even
            d_products[2 * row + 1, k] = odd
            d_b2[k] += even + odd


@_compile
def _forward(clips: Array, weights: tuple[Array, ...], kept: Array, out: Array) -> None:
    w1, b1, w2, b2, w3, b3 = weights
    length = clips.shape[1]
    half = (length + 1) // 2
    quarter = (half + 1) // 2
    padded, hidden = np.zeros(length + 3, np.float32), np.zeros((half + 2, FIRST), np.float32)
    patches, products = np.empty((_TILE, TAPS * FIRST), np.float32), np.empty((_TILE, SECOND), np.float32)
    for clip in range(len(clips)):
        deep = kept[clip % len(kept)]
        deep[0] = 0
        deep[-1] = 0
        padded[1 : length + 1] = clips[clip]
        _first_layer(padded, length, w1, b1, hidden)
        for start in range(0, half, _TILE):
            rows = min(_TILE, half - start)
            _gather(hidden, start, patches[:rows])
            np.dot(patches[:rows], w2, products[:rows])
            for row in range(0, rows, 2):
                partner, target = min(row + 1, rows - 1), (start + row) // 2 + 1
                for k in range(SECOND):
                    deep[target, k] = _signed_maximum(products[row, k] + b2[k], products[partner, k] + b2[k])
        for row in range(0, quarter, 2):
            partner = min(row + 1, quarter - 1)
            for channel in range(THIRD):
                even = odd = b3[channel]
                for tap in range(TAPS):
                    for k in range(SECOND):
                        even += w3[channel, tap, k] * abs(deep[row + tap, k])
                        odd += w3[channel, tap, k] * abs(deep[partner + tap, k])
                out[clip, channel, row // 2] = _signed_maximum(even, odd if partner > row else even)


@_compile
def _third_backward(deep: Array, out: Array, slopes: Array, w3: Array, d_w3: Array, d_b3: Array, d_deep: Array) -> None:
    d_deep[:] = 0
    for row in range(out.shape[1]):
        for channel in range(THIRD):
            if out[channel, row] != 0:
                slope, winner = slopes[channel, row], 2 * row + (out[channel, row] < 0)
                d_b3[channel] += slope
                for tap in range(TAPS):
                    for k in range(SECOND):
                        d_w3[channel, tap, k] += slope * abs(deep[winner + tap, k])
                    for k in range(SECOND):
                        d_deep[winner + tap, k] += slope * w3[channel, tap, k]


@_compile
def _first_backward(padded: Array, hidden: Array, d_hidden: Array, d_w1: Array, d_b1: Array) -> None:
    sums = np.zeros((TAPS + 1, FIRST), np.float32)
    for row in range(len(hidden) - 2):
        a, b, c, d = padded[2 * row], padded[2 * row + 1], padded[2 * row + 2], padded[2 * row + 3]
        for k in range(FIRST):
            slope = d_hidden[row + 1, k]
            even = slope if hidden[row + 1, k] > 0 else _ZERO
            odd = slope if hidden[row + 1, k] < 0 else _ZERO
            sums[0, k] += even * a + odd * b
            sums[1, k] += even * b + odd * c
            sums[2, k] += even * c + odd * d
            sums[3, k] += even + odd
    d_w1 += sums[:TAPS]
    d_b1 += sums[TAPS]


@_compile
def _backward(
    clips: Array, weights: tuple[Array, ...], kept: Array, out: Array, slopes: Array, gradients: tuple[Array, ...]
) -> None:
    w1, b1, w2, _, w3, _ = weights
    d_w1, d_b1, d_w2, d_b2, d_w3, d_b3 = gradients
    length = clips.shape[1]
    half = (length + 1) // 2
    padded, hidden = np.zeros(length + 3, np.float32), np.zeros((half + 2, FIRST), np.float32)
    d_hidden, d_deep = np.empty_like(hidden), np.empty_like(kept[0])
    patches, d_products = np.empty((_TILE, TAPS * FIRST), np.float32), np.empty((_TILE, SECOND), np.float32)
    tile_d_w2 = np.empty_like(w2)
    for clip in range(len(clips)):
        deep, clip_d_w2 = kept[clip], d_w2[clip]
        padded[1 : length + 1] = clips[clip]
        _first_layer(padded, length, w1, b1, hidden)
        _third_backward(deep, out[clip], slopes[clip], w3, d_w3[clip], d_b3[clip], d_deep)
        d_hidden[:] = 0
        for start in range(0, half, _TILE):
            rows = min(_TILE, half - start)
            first, last = start // 2 + 1, (start + rows + 1) // 2 + 1
            _unpool(deep[first:last], d_deep[first:last], d_products, d_b2[clip])
            _gather(hidden, start, patches[:rows])
            np.dot(patches[:rows].T, d_products[:rows], tile_d_w2)
            for tap in range(TAPS * FIRST):
                for k in range(SECOND):
                    clip_d_w2[tap, k] += tile_d_w2[tap, k]
            np.dot(d_products[:rows], w2.T, patches[:rows])
            _scatter(patches[:rows], start, d_hidden)
        _first_backward(padded, hidden, d_hidden, d_w1[clip], d_b1[clip])


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _over_clips(count: int, work: Callable[[slice], None]) -> None:
    """Share the clips among as many threads as torch may use."""
    threads = min(torch.get_num_threads(), count)
    if threads <= 1:
        return work(slice(0, count))
    with _blas().limit(limits=1):
        shares = [slice(count * thread // threads, count * (thread + 1) // threads) for thread in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, shares))


class FusedCNN(torch.autograd.Function):
    """Maps clips (n, length), whether to keep what gradients need, and the six parameters to (n, 2, length / 8)."""

    @staticmethod
    def forward(ctx: Any, clips: Tensor, training: bool, *parameters: Tensor) -> Tensor:
        w1, b1, w2, b2, w3, b3 = (parameter.detach().numpy() for parameter in parameters)
        arranged = (w1[:, 0].T, b1, w2.transpose(2, 1, 0).reshape(-1, SECOND), b2, w3.transpose(0, 2, 1), b3)
        weights = tuple(np.array(weight, order="C") for weight in arranged)
        inputs = np.ascontiguousarray(clips.detach().numpy())
        count, length = inputs.shape
        deep_shape = (-(-length // 4) + 2, SECOND)
        kept = np.empty((count if training else 0, *deep_shape), np.float32)
        out = np.empty((count, THIRD, -(-length // 8)), np.float32)

        def work(share: slice) -> None:
            deep = kept[share] if training else np.empty((1, *deep_shape), np.float32)
            _forward(inputs[share], weights, deep, out[share])

        _over_clips(count, work)
        ctx.pass_ = inputs, weights, kept, out
        return torch.from_numpy(np.abs(out))

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights, kept, out = ctx.pass_
        slopes = np.ascontiguousarray(outputs[0].numpy())
        # A gradient for each clip, summed afterwards, makes the result the same on any number of threads.
        gradients = [np.zeros((len(inputs), *weight.shape), np.float32) for weight in weights]

        def work(share: slice) -> None:
            shared = tuple(gradient[share] for gradient in gradients)
            _backward(inputs[share], weights, kept[share], out[share], slopes[share], shared)

        _over_clips(len(inputs), work)
        w1, b1, w2, b2, w3, b3 = (torch.from_numpy(gradient.sum(axis=0)) for gradient in gradients)
        return None, None, w1.T[:, None], b1, w2.reshape(TAPS, FIRST, SECOND).permute(2, 1, 0), b2, w3.mT, b3
