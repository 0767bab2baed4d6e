"""Video file to embeddings, beside the usual loop: OpenCV, a PIL transform, and timm in float32 in batches of 16.

    python -m benchmarks.video [TIMM_NAME ...]

Both sides embed the same frames, whole, with the same weights. Neither side's time includes loading the network.
"""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from PIL import Image
from torchvision import transforms

from anticipation.core import Array, Series, Stream, Times, join
from anticipation.data.video import describe_video, read_frames
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.frames import DEFAULT_BACKBONE, FrameEmbeddings, scale_frame
from benchmarks.timing import best_times, real_data

CLIPS = ("indoor_1280x720.mp4", "indoor_640x480.mp4")
SIZE = 224


def usual_loop(path: Path, numbers: set[int], network: torch.nn.Module, transform: transforms.Compose) -> Array:
    """Embed the frames with these numbers. The others are grabbed without conversion."""
    capture, batch, embeddings = cv2.VideoCapture(str(path)), [], []
    for number in range(max(numbers) + 1):
        capture.grab()
        if number in numbers:
            batch.append(transform(Image.fromarray(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))))
        if len(batch) == 16 or number == max(numbers):
            embeddings.append(network(torch.stack(batch)))
            batch = []
    return torch.cat(embeddings).numpy()


def from_file(extractor: FrameEmbeddings, stream: Stream, ticks: Times) -> Array:
    """The rows at `ticks`."""
    return join([rows for rows, _ in run_extractor(extractor, extractor.read(stream, ticks), ticks)]).values


def live_latency(extractor: FrameEmbeddings, frames: Array) -> float:
    """The median seconds from pushing one frame to having its row."""
    state, spent = None, []
    for number, tick in enumerate(tick_times(range(len(frames)), 30)[:, None]):
        start = time.perf_counter()
        _, state = extractor.extract(Series(tick, frames[number : number + 1]), tick, state)
        spent.append(time.perf_counter() - start)
    return float(np.median(spent))


@torch.inference_mode()
def compare(name: str, folder: Path) -> None:
    """Print the figures of one backbone."""
    network = timm.create_model(name, pretrained=True, num_classes=0).eval()
    normalise = transforms.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    transform = transforms.Compose([transforms.Resize((SIZE, SIZE)), transforms.ToTensor(), normalise])
    extractor = FrameEmbeddings("video", name, size=SIZE)
    print(name)
    for clip in CLIPS:
        stream = Stream("video", folder / clip)
        times = np.concatenate([chunk.times for chunk in read_frames(stream, grey=True)])
        ten_a_second = tick_times(range(int(10 * describe_video(stream).duration)), 10)
        for label, ticks in (("every frame", times[:128]), ("10 a second", ten_a_second)):
            numbers = set((np.searchsorted(times, ticks, side="right") - 1).tolist())
            ours, usual = best_times(
                partial(from_file, extractor, stream, ticks),
                partial(usual_loop, stream.path, numbers, network, transform),
            )
            print(
                f"  {clip}, {label}: {len(numbers) / ours:.0f} frames/s against {len(numbers) / usual:.0f}, "
                f"{usual / ours:.1f}x"
            )

    stream, ticks = Stream("video", folder / CLIPS[0]), tick_times(range(32), 10)
    shown = join(list(read_frames(stream, ticks)))
    expected = network(torch.stack([transform(Image.fromarray(scale_frame(frame, SIZE))) for frame in shown.values]))
    cosine = torch.cosine_similarity(torch.from_numpy(from_file(extractor, stream, shown.times)), expected)
    print(f"  least cosine to float32 PyTorch on the same pixels: {cosine.min():.6f}")
    print(f"  one 1280x720 frame, live: {1000 * live_latency(extractor, shown.values):.1f} ms")


if __name__ == "__main__":
    for backbone in sys.argv[1:] or (DEFAULT_BACKBONE, "resnet18.a1_in1k"):
        compare(backbone, real_data() / "video")
