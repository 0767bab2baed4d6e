"""Rewriting an OpenVINO graph's 3x3 convolutions by Winograd's method F(4x4, 3x3) (Lavin and Gray, CVPR 2016).

A 4x4 tile of outputs then costs 36 products per pair of channels instead of 144. OpenVINO's float32 convolutions
already run at the processor's peak, so doing less arithmetic is the only way left to be faster.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np

from anticipation.core import Array

TILE = 4
PATCH = TILE + 2
MIN_CHANNELS = 64
"""With fewer, the transforms cost more than they save."""
TILES = range(16, 1024)
MAX_CHANNELS_PER_TILE = 16
"""With too few tiles the time goes to fetching the fourfold weights, and with too many to fetching the tiles."""

_POINTS = np.array([0, 1, -1, 0.5, -2])


def _evaluation(terms: int) -> Array:
    """The matrix that evaluates a polynomial at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


# Toom-Cook: evaluate, multiply, interpolate. A correlation is its transpose, and two dimensions its Kronecker square.
_TO_PATCH, _TO_KERNEL, _TO_TILE = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (np.linalg.inv(_evaluation(PATCH)).T, _evaluation(3), _evaluation(TILE).T)
)


def rewrite_convolutions(model: Any, ops: ModuleType) -> None:
    """Replace, in place, the convolutions that gain from it, in a model of batch size 1."""
    for node in model.get_ordered_ops():
        if _gains(node):
            node.output(0).replace(_tiled(node, ops).output(0))
    model.validate_nodes_and_infer_types()


def _gains(node: Any) -> bool:
    if node.get_type_name() != "Convolution" or node.input_value(1).get_node().get_type_name() != "Constant":
        return False
    if node.input(0).get_partial_shape().is_dynamic:
        return False
    settings = node.get_attributes()
    outputs, inputs, *kernel = node.input(1).get_shape()
    batch, _, *sides = node.input(0).get_shape()
    tiles = math.prod(-(-side // TILE) for side in sides)
    return (
        batch == 1
        and kernel == [3, 3]
        and all(list(settings[key]) == [1, 1] for key in ("strides", "dilations", "pads_begin", "pads_end"))
        and min(inputs, outputs) >= MIN_CHANNELS
        and tiles in TILES
        and inputs <= MAX_CHANNELS_PER_TILE * tiles
    )


def _tiled(node: Any, ops: ModuleType) -> Any:
    _, inputs, height, width = node.input(0).get_shape()
    weights = node.input_value(1).get_node().get_data()
    outputs = len(weights)
    down, across = -(-height // TILE), -(-width // TILE)
    kernels = (_TO_KERNEL @ weights.transpose(2, 3, 0, 1).reshape(9, -1)).reshape(PATCH**2, outputs, inputs)

    def reshaped(values: Any, *shape: int) -> Any:
        return ops.reshape(values, np.array(shape), special_zero=False)

    def rows(values: Any, numbers: Array) -> Any:
        return ops.gather(values, numbers.ravel().astype(np.int32), 0)

    # Pixels are rows of channels, and one row of zeros after them stands for all the padding.
    pixels = reshaped(ops.transpose(node.input_value(0), np.array([0, 2, 3, 1])), height * width, inputs)
    pixels = ops.concat([pixels, ops.constant(np.zeros((1, inputs), np.float32))], 0)
    row, column, tile_row, tile_column = np.indices((PATCH, PATCH, down, across))
    y, x = TILE * tile_row + row - 1, TILE * tile_column + column - 1
    patches = rows(pixels, np.where((y >= 0) & (y < height) & (x >= 0) & (x < width), y * width + x, height * width))

    spectra = ops.matmul(_TO_PATCH, reshaped(patches, PATCH**2, -1), False, False)
    products = ops.matmul(reshaped(spectra, PATCH**2, -1, inputs), ops.constant(kernels), False, True)
    tiles = ops.matmul(_TO_TILE, reshaped(products, PATCH**2, -1), False, False)

    y, x = np.indices((height, width))
    order = np.ravel_multi_index((y % TILE, x % TILE, y // TILE, x // TILE), (TILE, TILE, down, across))
    pixels = rows(reshaped(tiles, -1, outputs), order)
    return ops.transpose(reshaped(pixels, 1, height, width, outputs), np.array([0, 3, 1, 2]))
