"""Boxes around people, whose motion is not to be taken for the camera's."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array, InputError


def read_boxes(path: Path) -> list[Array]:
    """Read one line a frame: its number, then `left top right bottom confidence` for each person.

    Returns:
        For each frame, left, top, right and bottom in pixels, of shape (people, 4).
    """
    try:
        lines = path.read_text(encoding="utf-8-sig").rstrip().splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"The boxes in {path} cannot be read ({error}). Name a UTF-8 text file.") from error
    boxes = []
    for number, line in enumerate(lines, 1):
        try:
            values = np.array(line.replace(",", " ").split(), np.float64)
            boxes.append(np.asarray_chkfinite(values)[1:].reshape(-1, 5)[:, :4])
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: write the frame's number, then left, top, right, bottom and confidence "
                "for each person."
            ) from error
    return boxes


def background_mask(boxes: ArrayLike, height: int, width: int) -> Array:
    """uint8 of shape (height, width): 0 inside the `boxes` (people, 4), edges included, and 255 elsewhere."""
    mask = np.full((height, width), 255, np.uint8)
    for box in np.reshape(boxes, (-1, 4)):
        left, top, right, bottom = np.clip([*np.ceil(box[:2]), *np.floor(box[2:]) + 1], 0, max(mask.shape)).astype(int)
        mask[top:bottom, left:right] = 0
    return mask
