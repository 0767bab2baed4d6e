"""How well each pixel can be tracked, and which pixels may start a track."""

import cv2

from anticipation.core import Array

STRIDE = 5
QUALITY = 0.001


def seedable(image: Array) -> Array:
    """Whether the centre of each 5x5 square has enough texture: bool of shape (h // 5, w // 5)."""
    strength = cv2.cornerMinEigenVal(image, 3, ksize=3)
    rows, columns = (side // STRIDE for side in image.shape)
    return strength[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE][:rows, :columns] > QUALITY * strength.max()
