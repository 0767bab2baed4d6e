"""A Siamese training step on 7,434 generated features, beside plain PyTorch."""

from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from anticipation.data.splits import Fold
from anticipation.models.encoders import ConvEncoder, Encoder, build_encoder
from anticipation.training.siamese import Siamese
from anticipation.training.transitions import PairBatch, TransitionDataModule
from benchmarks.timing import best_times

TABLE_3 = [18, 79, 11, 26, 17, 32, 32, 14, 20]


class PlainStep:
    """The usual way to write it: both clips of every pair through a stack of layers, and default Adam."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = deepcopy(encoder).eval()
        self.optimizer = torch.optim.Adam(self.encoder.parameters())

    def embed(self, clips: Tensor) -> Tensor:
        if not isinstance(self.encoder, ConvEncoder):
            return self.encoder(clips)
        signal = clips[:, None]
        for layer in self.encoder.layers:
            signal = nn.functional.max_pool1d(layer(signal).relu(), 2, ceil_mode=True)
        return signal.flatten(1) * self.encoder.gain

    def __call__(self, batch: PairBatch) -> None:
        self.optimizer.zero_grad()
        distance = nn.functional.pairwise_distance(
            self.embed(batch.unknown[batch.left]), self.embed(batch.activity[batch.right]), eps=0
        )
        torch.where(batch.same, distance, (1 - distance).relu()).square().mean().backward()
        self.optimizer.step()


class OurStep:
    """What `Siamese` does in a step."""

    def __init__(self, encoder: Encoder) -> None:
        self.module = Siamese(deepcopy(encoder)).eval()
        [self.optimizer], _ = self.module.configure_optimizers()

    def __call__(self, batch: PairBatch) -> None:
        self.optimizer.zero_grad()
        self.module.pair_loss(batch, self.module.distances(batch)).backward()
        self.optimizer.step()


def compare(architecture: str) -> None:
    unknown, activity = np.random.default_rng(0).standard_normal((2, 249, 7434), np.float32)
    data = partial(
        TransitionDataModule,
        unknown,
        activity,
        np.repeat(np.arange(9), TABLE_3),
        Fold("", np.arange(249), np.arange(0)),
    )
    paper, crossed = data("paper"), data("clips")
    batches = {
        "249 pairs of 498 different clips": paper.batch(np.column_stack([np.arange(249), np.roll(np.arange(249), 5)])),
        "249 pairs from the paper's sampler": paper.batch(paper.epoch_pairs(0)[0]),
        "576 pairs from the default sampler": crossed.batch(crossed.epoch_pairs(0)[0]),
    }
    torch.manual_seed(0)
    encoder = build_encoder(architecture, 7434, {})
    encoder.adapt(torch.from_numpy(unknown[:16]))
    plain, ours, first = PlainStep(encoder), OurStep(encoder), next(iter(batches.values()))
    plain(first)
    ours(first)
    pairs = zip(ours.module.parameters(), plain.encoder.parameters(), strict=True)
    mine, theirs = (torch.cat([each.grad.flatten() for each in side]) for side in zip(*pairs, strict=True))
    peer, *spent = best_times(partial(plain, first), *(partial(ours, batch) for batch in batches.values()))
    error = (mine - theirs).norm() / theirs.norm()
    print(f"{architecture}: plain PyTorch {peer:.2f} s for 249 pairs; gradients differ by {error:.0e}")
    for name, seconds in zip(batches, spent, strict=True):
        print(f"  {name}: {seconds:.3f} s, {peer / seconds:.1f}x")


if __name__ == "__main__":
    compare("cnn")
    compare("mlp")
