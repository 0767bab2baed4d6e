"""Estimating the camera's motion between two frames, and undoing it."""

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.corners import strongest_corners
from anticipation.features.trajectories.simd import kernel

_MOST_CORNERS = 1000
_ENOUGH_MATCHES = 51
_ENOUGH_INLIERS = 26
_BORDER = 5


def camera_motion(strength: Array, flow: Array, background: Array | None) -> Array:
    """The homography from the earlier frame to the later, or the identity where there is too little evidence.

    Args:
        strength: The earlier frame's `corner_strength`.
        flow: The full-size flow that leaves it, of shape (2, h, w).
        background: uint8 of shape (h, w), zero where corners are not to be used.
    """
    corners = strongest_corners(strength, background, _MOST_CORNERS)
    if len(corners) < _ENOUGH_MATCHES:
        return np.eye(3)
    starts = corners.astype(np.float32)
    homography, inliers = cv2.findHomography(starts, starts + flow[:, corners[:, 1], corners[:, 0]].T, cv2.RANSAC, 1)
    return homography if homography is not None and np.count_nonzero(inliers) >= _ENOUGH_INLIERS else np.eye(3)


def undo_motion(earlier: Array, later: Array, homography: Array) -> Array:
    """The later frame as a camera that stood still would have seen it. The earlier one fills in the border."""
    warped = earlier.copy()
    _warp(later, homography, *np.empty((2, later.shape[1]), np.uint32), warped)
    return warped


@kernel
def _warp(later: Array, h: Array, columns: Array, rows: Array, warped: Array) -> None:
    """Sample at 1/32 pixel. OpenCV's `warpPerspective` rounds differently from one version to the next."""
    height, width = later.shape
    xx, xy, x1 = h[0, 0], h[0, 1], h[0, 2]
    yx, yy, y1 = h[1, 0], h[1, 1], h[1, 2]
    wx, wy, w1 = h[2, 0], h[2, 1], h[2, 2]
    low, right_end, bottom_end = 32.0 * _BORDER, 32.0 * (width - _BORDER - 1), 32.0 * (height - _BORDER - 1)
    for y in range(height):
        # Kept apart from the reading of pixels so that LLVM vectorises it. Column 0 stands for "outside".
        for x in range(width):
            place = np.float64(np.int32(x))
            scale = 32 / (wx * place + (wy * y + w1))
            from_x = np.rint((xx * place + (xy * y + x1)) * scale)
            from_y = np.rint((yx * place + (yy * y + y1)) * scale)
            inside = (low < from_x) & (from_x < right_end) & (low < from_y) & (from_y < bottom_end)
            columns[x], rows[x] = np.int32(from_x if inside else 0), np.int32(from_y if inside else 0)
        for x in range(width):
            if columns[x]:
                left, top, right, below = columns[x] >> 5, rows[x] >> 5, columns[x] & 31, rows[x] & 31
                upper = later[top, left] * (32 - right) + later[top, left + 1] * right
                lower = later[top + 1, left] * (32 - right) + later[top + 1, left + 1] * right
                warped[y, x] = (upper * (32 - below) + lower * below + 512) >> 10
