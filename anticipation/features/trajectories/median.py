"""A 5x5 median filter that shares its sorting between neighbouring rows."""

from anticipation.core import Array
from anticipation.features.trajectories.rows import PAD, repeat_edges
from anticipation.features.trajectories.simd import (
    LANES,
    Vector,
    aligned,
    inlined,
    kernel,
    load,
    merged,
    prefetch,
    store,
)

_BAND = 32  # Rows that are filtered before moving right, so that they stay in the first-level cache.


def median_filter(planes: Array, width: int) -> Array:
    """Filter each of the `padded_rows` (n, h, ...), with edge pixels repeated: shape (n, h, width)."""
    result = aligned(*planes.shape[:2], width)
    for plane, filtered in zip(planes, result, strict=True):
        _filter(plane, filtered)
    return result


@inlined
def _sorted_five(padded: Array, y: int, x: int) -> tuple[Vector, ...]:
    at = min(max(y - 2, 0), len(padded) - 1) * padded.shape[1] + PAD + x - 2
    left = merged((load(padded, at),), (load(padded, at + 1),))
    right = merged((load(padded, at + 2),), (load(padded, at + 3),))
    return merged(merged(left, (load(padded, at + 4),)), right)


@kernel
def _filter(padded: Array, result: Array) -> None:
    height, width = result.shape
    repeat_edges(padded, width)
    for top in range(0, height, _BAND):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            # Output rows y and y + 1 cover six rows, here numbered 0 to 5, and share the middle four.
            row0, row2 = _sorted_five(padded, top, x), _sorted_five(padded, top + 2, x)
            upper, row3 = merged(_sorted_five(padded, top + 1, x), row2), _sorted_five(padded, top + 3, x)
            for y in range(top, min(top + _BAND, height), 2):
                for row in range(y, y + 2):
                    prefetch(padded, (row + 2) * padded.shape[1] + x + 32)
                    prefetch(result, row * width + x + 32)
                row4, row5 = _sorted_five(padded, y + 4, x), _sorted_five(padded, y + 5, x)
                lower = merged(row3, row4)
                # Of those 20 values, the lowest and the highest seven cannot be the median of 25.
                middle = merged(upper, lower)[7:13]
                store(result, y * width + x, merged(middle, row0)[5])
                if y + 1 < height:
                    store(result, (y + 1) * width + x, merged(middle, row5)[5])
                row0, row2, row3, upper = row2, row4, row5, lower
