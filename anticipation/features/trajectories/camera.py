"""Estimating the camera's motion between two frames, and undoing it."""

import cv2
import numpy as np

from anticipation.core import Array
from anticipation.features.trajectories.corners import QUALITY
from anticipation.features.trajectories.simd import kernel

_MOST_CORNERS = 1000
_ENOUGH_MATCHES = 51
_ENOUGH_INLIERS = 26
_BORDER = 5


def camera_motion(earlier: Array, flow: Array, background: Array | None) -> Array:
    """The homography from the earlier frame to the later, or the identity where there is too little evidence.

    Args:
        earlier: A grey frame.
        flow: The full-size flow that leaves it, of shape (2, h, w).
        background: uint8 of shape (h, w), zero where corners are not to be used.
    """
    corners = cv2.goodFeaturesToTrack(earlier, _MOST_CORNERS, QUALITY, 3, mask=background)
    if corners is None or len(corners) < _ENOUGH_MATCHES:
        return np.eye(3)
    corners = corners.reshape(-1, 2)
    x, y = corners.T.astype(np.intp)
    homography, inliers = cv2.findHomography(corners, corners + flow[:, y, x].T, cv2.RANSAC, 1)
    return homography if homography is not None and np.count_nonzero(inliers) >= _ENOUGH_INLIERS else np.eye(3)


def undo_motion(earlier: Array, later: Array, homography: Array) -> Array:
    """The later frame as a camera that stood still would have seen it. The earlier one fills in the border."""
    warped = earlier.copy()
    _warp(later, homography, warped)
    return warped


@kernel
def _warp(later: Array, h: Array, warped: Array) -> None:
    # OpenCV's warpPerspective rounds differently from one version to the next.
    height, width = later.shape
    for y in range(height):
        for x in range(width):
            scale = 32 / (h[2, 0] * x + h[2, 1] * y + h[2, 2])
            from_x = np.rint((h[0, 0] * x + h[0, 1] * y + h[0, 2]) * scale)
            from_y = np.rint((h[1, 0] * x + h[1, 1] * y + h[1, 2]) * scale)
            if 32 * _BORDER < from_x < 32 * (width - _BORDER - 1) and 32 * _BORDER < from_y < 32 * (
                height - _BORDER - 1
            ):
                column, right = int(from_x) >> 5, int(from_x) & 31
                row, below = int(from_y) >> 5, int(from_y) & 31
                top = later[row, column] * (32 - right) + later[row, column + 1] * right
                bottom = later[row + 1, column] * (32 - right) + later[row + 1, column + 1] * right
                warped[y, x] = (top * (32 - below) + bottom * below + 512) >> 10
