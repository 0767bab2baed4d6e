"""Rounding an OpenVINO graph's convolutions to bfloat16 with more care than OpenVINO takes.

An edge filter sums to nearly zero, or a large shift cancels its sum. Rounded number by number that no longer holds,
and the filter answers to bare walls: most of what bfloat16 costs a network such as MobileNet.
"""

from types import ModuleType
from typing import Any

import numpy as np

from anticipation.core import Array

MAX_WEIGHTS = 100_000
"""In larger layers the errors average out by themselves."""


def round_convolutions(model: Any, ops: ModuleType) -> None:
    """Round in place, in a model whose constants are folded, so that OpenVINO's own rounding changes nothing."""
    for node in model.get_ordered_ops():
        weights = _constant(node, 1) if node.get_type_name() in ("Convolution", "GroupConvolution") else None
        if weights is not None and weights.size <= MAX_WEIGHTS:
            outputs, taps = node.output(0).get_partial_shape()[1].get_length(), np.prod(weights.shape[-2:])
            # A 1x1 convolution keeps its sum over the channels instead.
            kernels = weights.reshape(outputs, -1, taps) if taps > 1 else weights.reshape(outputs, 1, -1)
            rounded = keeping_sums(kernels * _fold_normalisation(node, ops))
            node.input(1).replace_source_output(ops.constant(rounded.reshape(weights.shape)).output(0))


def keeping_sums(kernels: Array) -> Array:
    """Round to bfloat16, largest first along the last axis, and add each number's error to the next."""
    order = np.argsort(-np.abs(kernels), axis=-1, kind="stable")
    rounded, error = np.empty(kernels.shape, np.float32), np.zeros((), np.float32)
    for tap in np.split(order, order.shape[-1], axis=-1):
        wanted = np.take_along_axis(kernels, tap, -1).astype(np.float32) + error
        nearest = ((wanted.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
        np.put_along_axis(rounded, tap, nearest, -1)
        error = wanted - nearest
    return rounded


def _constant(node: Any, position: int) -> Array | None:
    source = node.input_value(position).get_node()
    return source.get_data() if source.get_type_name() == "Constant" else None


def _fold_normalisation(convolution: Any, ops: ModuleType) -> Array | float:
    """Reduce a batch normalisation that follows to a rounded shift, and give the scale that the kernels take over."""
    following = [target.get_node() for target in convolution.output(0).get_target_inputs()]
    if [node.get_type_name() for node in following] != ["BatchNormInference"]:
        return 1.0
    [node] = following
    statistics = [values for position in range(1, 5) if (values := _constant(node, position)) is not None]
    if len(statistics) < 4:
        return 1.0
    gamma, beta, mean, variance = (values.reshape(-1, 1, 1) for values in statistics)
    scale = gamma / np.sqrt(variance + np.float32(node.get_attributes()["epsilon"]))
    shift = beta - scale * mean
    rounded = keeping_sums(shift)
    node.output(0).replace(ops.add(convolution, rounded[None]).output(0))
    # Scaled as the shift was by its rounding, the kernels still cancel it.
    return scale * np.divide(rounded, shift, out=np.ones_like(shift), where=shift != 0)
