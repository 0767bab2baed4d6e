"""Images whose rows start on a vector boundary and have room at both ends, for filters along x."""

import math

from anticipation.core import Array
from anticipation.features.trajectories.simd import LANES, aligned, inlined, repeat, store

PAD = LANES


def padded_rows(*shape: int) -> Array:
    """An empty float32 array for data of this shape, whose column 0 lies at index `PAD`."""
    return aligned(*shape[:-1], math.ceil(shape[-1] / LANES) * LANES + 2 * PAD)


@inlined
def repeat_edges(rows: Array, width: int) -> None:
    """Fill the room at both ends of 2-D `padded_rows` with their edge pixels."""
    for row in range(len(rows)):
        store(rows, row * rows.shape[1], repeat(rows[row, PAD]))
        store(rows, row * rows.shape[1] + PAD + width, repeat(rows[row, PAD + width - 1]))
