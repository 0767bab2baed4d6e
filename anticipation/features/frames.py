"""Describing video frames with a frozen, pretrained image network."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from anticipation.core import Array, InputError, Seconds, Series, Stream, Times, snap, suggestion
from anticipation.data.video import read_frames
from anticipation.features import inference

DEFAULT_BACKBONE = "mobilenetv3_large_100.ra_in1k"
PRECISIONS = ("auto", "float32", "int8")
MAX_RATE = 240.0
MIN_SIZE, MAX_SIZE = 32, 2048
BATCH = 64
"""The most frames that are scaled and embedded at once."""


@dataclass(frozen=True, slots=True)
class _Held:
    """The latest frame so far, already scaled, with its embedding if a tick has needed it."""

    time: Seconds
    frame: Array
    embedding: Array | None


@dataclass(frozen=True)
class FrameEmbeddings:
    """An extractor whose row at a tick is the embedding of the latest frame at or before it.

    Attributes:
        name: A timm model, or "googlenet" for torchvision's. VGG gives fc6, and the others their pooled features.
        weights: A local file (safetensors, or PyTorch tensors). None downloads the published weights.
        size: The side of the square that the whole frame is scaled to. None means the network's own.
        precision: "auto" allows 16-bit arithmetic where the hardware has it; "float32" does not. "int8" is
            quicker and coarser, for convolutional networks on a CPU.
        hold: How old a frame may be and still stand for a tick. A tick with no such frame has no row.
    """

    stream: str
    name: str = DEFAULT_BACKBONE
    rate: float = 10.0
    weights: str | None = None
    size: int | None = None
    precision: str = "auto"
    hold: Seconds = 1.0

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            advice = suggestion(str(self.precision), PRECISIONS)
            raise InputError(f"backbone.precision cannot be {self.precision!r}. {advice}")
        if not (isinstance(self.rate, int | float) and 0 < self.rate <= MAX_RATE):
            raise InputError(f"backbone.rate is {self.rate!r}. Give frames per second, above 0 and up to {MAX_RATE:g}.")
        if self.size is not None and not (isinstance(self.size, int) and MIN_SIZE <= self.size <= MAX_SIZE):
            raise InputError(f"backbone.size is {self.size!r}. Give whole pixels, from {MIN_SIZE} to {MAX_SIZE}.")
        if not (isinstance(self.hold, int | float) and self.hold >= 0):
            raise InputError(f"backbone.hold is {self.hold!r}. Give seconds, 0 or more.")

    @property
    def width(self) -> int:
        """The length of a row. Asking for it loads the network."""
        return self._network().width

    def prepare(self) -> None:
        """Load the network now, and raise `InputError` if its weights cannot be had."""
        self._network()

    def save_weights(self, path: Path) -> None:
        """Write the network's weights as a .safetensors file that `weights` can name."""
        inference.load_backbone(self.name, self.size, inference.weights_file(self.weights)).save(Path(path))

    def read(self, source: Stream, ticks: Times) -> Iterator[Series]:
        """Yield the frames that `ticks` rest on, already scaled. The next chunk is decoded while one is in use."""
        chunks = read_frames(source, ticks, shrink=partial(scale_frame, size=self._network().size))
        with ThreadPoolExecutor(1, thread_name_prefix="decode") as decoder:
            chunk = next(chunks, None)
            while chunk is not None:
                coming = decoder.submit(next, chunks, None)
                yield chunk
                chunk = coming.result()

    def extract(self, chunk: Series, ticks: Times, state: _Held | None) -> tuple[Series, _Held | None]:
        """Give float32 rows (n, width) from uint8 frames of any size, RGB (n, H, W, 3) or grey (n, H, W)."""
        network = self._network()
        _check_frames(chunk.values)
        # Position 0 is the frame carried over from the last call, and position k is the chunk's frame k - 1.
        times = np.concatenate([[state.time if state else -np.inf], chunk.times])
        latest = np.searchsorted(times, ticks, side="right") - 1
        served = np.isfinite(times[latest]) & (snap(ticks - times[latest]) <= self.hold)
        needed, rows = np.unique(latest[served], return_inverse=True)

        last = _Held(times[-1], scale_frame(chunk.values[-1], network.size).copy(), None) if len(chunk) else state
        held = {position: kept for position, kept in ((0, state), (len(chunk), last)) if kept}
        embeddings = np.empty((len(needed), network.width), np.float32)
        known = 0
        if state and state.embedding is not None and len(needed) and needed[0] == 0:
            embeddings[0], known = state.embedding, 1
        frames = [held[position].frame if position in held else chunk.values[position - 1] for position in needed]
        embeddings[known:] = _embed(frames[known:], network)

        if last and len(needed) and needed[-1] == len(chunk):
            last = _Held(last.time, last.frame, embeddings[-1].copy())
        return Series(ticks[served], embeddings[rows], self.rate), last

    def _network(self) -> inference.Network:
        return inference.load_network(self.name, self.size, self.weights, self.precision)


def frame_embeddings(
    frames: Array,
    name: str = DEFAULT_BACKBONE,
    weights: str | None = None,
    size: int | None = None,
    precision: str = "auto",
) -> Array:
    """Embed each frame. The other arguments are those of `FrameEmbeddings`.

    Args:
        frames: uint8 of any size, RGB (n, height, width, 3) or grey (n, height, width).

    Returns:
        float32 of shape (n, the network's width).
    """
    frames = np.asarray(frames)
    _check_frames(frames)
    extractor = FrameEmbeddings("video", name, weights=weights, size=size, precision=precision)
    return _embed(list(frames), extractor._network())


def scale_frame(frame: Array, size: int) -> Array:
    """Scale a whole RGB or grey frame to RGB (size, size, 3). Nothing is cropped."""
    import cv2

    # Bilinear steps of at most a half miss no pixel, so they do not alias, at a fraction of a wide filter's cost.
    while frame.shape[:2] != (size, size):
        height, width = (max(size, (side + 1) // 2) for side in frame.shape[:2])
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR)
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)


def _embed(frames: list[Array], network: inference.Network) -> Array:
    embeddings = np.empty((len(frames), network.width), np.float32)
    for start in range(0, len(frames), BATCH):
        scaled = [scale_frame(frame, network.size) for frame in frames[start : start + BATCH]]
        embeddings[start : start + BATCH] = network.embed(np.stack(scaled))
    return embeddings


def _check_frames(frames: Array) -> None:
    # One RGB frame without its leading axis would pass for a stack of grey ones, three pixels wide.
    shaped = (frames.ndim == 4 and frames.shape[3] == 3) or (frames.ndim == 3 and frames.shape[2] > 4)
    if len(frames) and not (frames.dtype == np.uint8 and shaped and frames.size):
        raise InputError(
            f"Frames must be uint8, RGB (n, height, width, 3) or grey (n, height, width), but these are "
            f"{frames.dtype} of shape {frames.shape}."
        )
