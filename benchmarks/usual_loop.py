"""The usual way from a video to embeddings: OpenCV, a PIL transform, and timm in float32 in batches of 16.

usage: python -m benchmarks.usual_loop TIMM_NAME VIDEO STRIDE OUTPUT.npy
"""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from torchvision import transforms

SIZE = 224


class UsualLoop:
    """Embeds whole frames with the same weights as ours."""

    def __init__(self, name: str) -> None:
        self.network = timm.create_model(name, pretrained=True, num_classes=0).eval()
        normalise = transforms.Normalize(self.network.pretrained_cfg["mean"], self.network.pretrained_cfg["std"])
        self.transform = transforms.Compose([transforms.Resize((SIZE, SIZE)), transforms.ToTensor(), normalise])

    @torch.inference_mode()
    def embed(self, frames: Iterable[NDArray]) -> NDArray:
        """One batch of RGB frames."""
        return self.network(torch.stack([self.transform(Image.fromarray(frame)) for frame in frames])).numpy()

    def from_file(self, path: Path, numbers: Collection[int]) -> NDArray:
        """Embed the frames with these numbers. The others are grabbed without conversion."""
        capture, batch, embeddings, last = cv2.VideoCapture(str(path)), [], [], max(numbers)
        for number in range(last + 1):
            capture.grab()
            if number in numbers:
                batch.append(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
            if len(batch) == 16 or number == last:
                embeddings.append(self.embed(batch))
                batch = []
        return np.concatenate(embeddings)


if __name__ == "__main__":
    model, video, stride, output = sys.argv[1:]
    count = int(cv2.VideoCapture(video).get(cv2.CAP_PROP_FRAME_COUNT))
    np.save(output, UsualLoop(model).from_file(Path(video), range(0, count, int(stride))))
