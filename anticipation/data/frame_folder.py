"""A folder of numbered pictures, read as a video."""

import re
from collections.abc import Generator
from pathlib import Path

import numpy as np

from anticipation.core import Array, InputError, Seconds, Times, snap
from anticipation.data.video_file import check_frame_size

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})


class FrameFolder:
    """Picture number k is shown at `(k - first number) / rate`, so a missing number is a gap and not a shift."""

    def __init__(self, path: Path, offset: Seconds, rate: float | None) -> None:
        pictures = _numbered_pictures(path)
        if rate is None:
            raise InputError(
                f"{path} is a folder of frames, which says nothing of time. Give its frames per second in the "
                "manifest, in a column such as video_rate."
            )
        numbers = sorted(pictures)
        elapsed = np.array([number - numbers[0] for number in numbers], dtype=np.float64) / rate
        self._paths = [pictures[number] for number in numbers]
        self._times = snap(elapsed + offset)
        self.rate = rate
        self.duration = float(elapsed[-1] + 1 / rate)
        self.height, self.width = _read_picture(self._paths[0], grey=True).shape
        # An interrupted copy or export leaves its last picture unfinished.
        self._frame(-1, grey=True)

    def frames(self, ticks: Times | None, grey: bool) -> Generator[tuple[Seconds, Array], None, None]:
        """Yield the latest frame at or before each tick, or else every frame. No tick precedes the first frame."""
        wanted = np.searchsorted(self._times, self._times if ticks is None else ticks, side="right") - 1
        for index in np.unique(wanted):
            yield float(self._times[index]), self._frame(index, grey)

    def _frame(self, index: int, grey: bool) -> Array:
        pixels = _read_picture(self._paths[index], grey)
        if pixels.shape[:2] != (self.height, self.width):
            raise InputError(
                f"{self._paths[index]} is {pixels.shape[1]}x{pixels.shape[0]}, but the first frame is "
                f"{self.width}x{self.height}. Keep one video's frames in the folder."
            )
        return pixels


def _numbered_pictures(folder: Path) -> dict[int, Path]:
    """Pictures by the last number in their names."""
    pictures: dict[int, Path] = {}
    for path in folder.iterdir():
        digits = re.findall(r"[0-9]+", path.stem)
        if digits and path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith("."):
            rival = pictures.setdefault(int(digits[-1]), path)
            if rival != path:
                raise InputError(
                    f"{rival.name} and {path.name} in {folder} are both frame {int(digits[-1])}. "
                    "Keep one video's frames in the folder, each with its number last in its name."
                )
    if not pictures:
        raise InputError(f"{folder} holds no numbered pictures, such as frame_0001.jpg. Name a video file instead.")
    return pictures


def _read_picture(path: Path, grey: bool) -> Array:
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"]) as picture:
            check_frame_size(path, *picture.size)
            ImageOps.exif_transpose(picture, in_place=True)
            # Pillow would clip 16-bit grey to white instead of scaling it.
            deep = picture.mode.startswith("I")
            shown = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)) if deep else picture
            return np.asarray(shown.convert("L" if grey else "RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture ({error}). Copy it again, or remove it.") from None
