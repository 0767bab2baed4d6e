"""Video file to embeddings, beside the usual timm loop on the same frames. No time includes loading a network."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from anticipation.core import Array, Series, Stream, Times, join
from anticipation.data.video import read_frames
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.frames import DEFAULT_BACKBONE, FrameEmbeddings, scale_frame
from benchmarks.harness import SCALES, Result, measure, seconds
from benchmarks.inputs import LARGE_FRAMES, SMALL_FRAMES, looped_video
from benchmarks.usual_loop import SIZE, UsualLoop

BACKBONES = {"MobileNet": DEFAULT_BACKBONE, "ResNet-18": "resnet18.a1_in1k"}
SECONDS = 1.6
PEER = "timm loop"


def from_file(extractor: FrameEmbeddings, stream: Stream, ticks: Times) -> Array:
    """The rows at `ticks`."""
    return join([rows for rows, _ in run_extractor(extractor, extractor.read(stream, ticks), ticks)]).values


def _one_by_one(extractor: FrameEmbeddings, frames: Array) -> None:
    state = None
    for number, tick in enumerate(tick_times(range(len(frames)), 30)[:, None]):
        _, state = extractor.extract(Series(tick, frames[number : number + 1]), tick, state)


def _agreement(extractor: FrameEmbeddings, peer: UsualLoop, stream: Stream) -> str:
    shown = join(list(read_frames(stream, tick_times(range(8), 2), shrink=partial(scale_frame, size=SIZE))))
    ours, theirs = from_file(extractor, stream, shown.times), peer.embed(shown.values)
    cosine = np.vecdot(ours, theirs) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    return f"cosine to the peer on the same pixels {cosine.mean():.4f}, at least {cosine.min():.4f}"


def _backbone(label: str, name: str, streams: dict[str, Stream]) -> Iterator[Result]:
    extractor, peer = FrameEmbeddings("video", name, size=SIZE), UsualLoop(name)
    for frame_size, rate in ((SMALL_FRAMES, None), (LARGE_FRAMES, 10)):
        stream = streams[frame_size]
        times = np.concatenate([chunk.times for chunk in read_frames(stream, grey=True)])
        ways = {"": extractor} | {f" in {way}": replace(extractor, precision=way) for way in ("float32", "int8")}
        notes = {way: _agreement(each, peer, stream) for way, each in ways.items()}
        for scale in SCALES:
            length = SECONDS * scale
            ticks = tick_times(range(round(rate * length)), rate) if rate else times[times < length]
            numbers = set((np.searchsorted(times, ticks, side="right") - 1).tolist())
            costs = {way: measure(partial(from_file, each, stream, ticks)) for way, each in ways.items()}
            usual = seconds(partial(peer.from_file, stream.path, numbers))
            for way, cost in costs.items():
                feature = f"{label}{way}, {frame_size}, {f'{rate} a second' if rate else 'every frame'}"
                yield Result(feature, f"{len(numbers)} frames", cost, PEER, usual, notes[way] * (not rate))
    frames = join(list(read_frames(streams[LARGE_FRAMES], tick_times(range(16), 10)))).values
    cost, usual = measure(partial(_one_by_one, extractor, frames)), seconds(lambda: [peer.embed([f]) for f in frames])
    yield Result(f"{label}, live", f"1 frame of {LARGE_FRAMES}", cost.per(len(frames)), PEER, usual / len(frames))


def results(folder: Path) -> Iterator[Result]:
    """Each backbone on two real clips, and a frame at a time."""
    length = SECONDS * SCALES[-1] + 4
    sizes = (SMALL_FRAMES, LARGE_FRAMES)
    streams = {size: Stream("video", looped_video(size, length, folder / f"{size}.mp4")) for size in sizes}
    for label, name in BACKBONES.items():
        yield from _backbone(label, name, streams)
