"""Putting an OpenVINO graph's convolutions into 8-bit integers.

The ranges are taken from generated pictures. No frame of the user's is seen, so nothing is fitted to held-out data,
and the same weights always give the same network.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from anticipation.core import Array

PICTURES = 24
_LEVELS = 256
_LEAST_SHARE = 0.01
"""A channel that the pictures hardly stir still gets this share of the widest channel's range."""


def quantize_convolutions(model: Any, ops: ModuleType, observe: Callable[[list[Any], Array], list[Array]]) -> bool:
    """Change a model whose constants are folded, in place, and say whether it has convolutions enough to gain.

    Args:
        observe: Given some outputs of the graph and pictures, stacks each output's values over the pictures.
    """
    # Depthwise convolutions lose much and gain little, and so do those on a single pixel.
    nodes = [node for node in model.get_ordered_ops() if _is_dense_convolution(node)]
    if len(nodes) < 2:
        return False
    pixels = np.array([0, 2, 3])
    ends = [end(node.input_value(0), pixels).output(0) for node in nodes for end in (ops.reduce_min, ops.reduce_max)]
    seen = observe(ends, dead_leaves(PICTURES, model.input().shape[1]))
    for node, lowest, highest in zip(nodes, seen[::2], seen[1::2], strict=True):
        _quantize(node, lowest.min(axis=0), highest.max(axis=0), ops)
    model.validate_nodes_and_infer_types()
    return True


def _is_dense_convolution(node: Any) -> bool:
    return (
        node.get_type_name() == "Convolution"
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and node.input(0).get_partial_shape().is_static
        and len(shape := list(node.input(0).get_shape())) == 4
        and shape[2:] != [1, 1]
    )


def _quantize(node: Any, lowest: Array, highest: Array, ops: ModuleType) -> None:
    weights = node.input_value(1).get_node().get_data()
    reach = np.maximum(highest, -lowest)
    reach = np.maximum(reach, max(_LEAST_SHARE * reach.max(), 1e-12))
    # Each input channel has a step of its own, which its weights take back. The root shares the spread between
    # channels evenly among inputs and weights (SmoothQuant; Xiao et al. 2023).
    step = np.sqrt(reach / np.maximum(np.abs(weights).max(axis=(0, 2, 3)), 1e-6))
    first = np.float32(0 if lowest.min() >= 0 else -_LEVELS // 2)
    last = first + np.float32(_LEVELS - 1)
    step = (step * (reach / step).max() / last).astype(np.float32).reshape(1, -1, 1, 1)
    counted = ops.fake_quantize(node.input_value(0), first * step, last * step, first, last, _LEVELS)
    node.input(0).replace_source_output(counted.output(0))

    weights = weights * step
    unit = np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), np.float32(1e-20)) / np.float32(127)
    whole = ops.constant(np.rint(weights / unit).astype(np.int8))
    node.input(1).replace_source_output(ops.multiply(ops.convert(whole, np.float32), unit).output(0))


def dead_leaves(count: int, size: int) -> Array:
    """Shapes of all sizes that hide one another, under uneven light: uint8 (count, size, size, 3).

    Such pictures have the edges and bare patches of photographs. Ranges that are taken from noise clip real frames.
    """
    import cv2

    random, side, pictures = np.random.default_rng(1), 2 * size, []
    for _ in range(count):
        brightness, contrast, colourfulness = random.uniform([60, 15, 0.05], [190, 80, 0.6])
        picture = np.full((side, side, 3), brightness, np.float32)
        radii = 2 + 0.6 * side * random.random(int(10 ** random.uniform(1.3, 3))) ** random.uniform(2, 6)
        for radius in np.sort(radii)[::-1]:
            colour = (brightness + contrast * (random.normal() + colourfulness * random.normal(size=3))).tolist()
            centre, sides = random.uniform(0, side, 2).tolist(), (2 * radius * random.uniform(0.05, 1, 2)).tolist()
            box = centre, sides, float(random.choice([0, random.uniform(0, 180)]))
            if random.random() < 0.5:
                cv2.ellipse(picture, box, colour, cv2.FILLED)
            else:
                cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour)
        for cells in (3, 9, 40, 160):
            light = random.normal(0, random.uniform(0, 30) / cells**0.4, (cells, cells)).astype(np.float32)
            picture += cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC)[..., None]
        pictures.append(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA))
    return np.clip(pictures, 0, 255).astype(np.uint8)
