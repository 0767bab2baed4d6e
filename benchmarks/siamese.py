"""A Siamese training step on 7,434 generated features, beside plain PyTorch."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from anticipation.data.splits import Fold
from anticipation.models.encoders import ConvEncoder, Encoder, build_encoder
from anticipation.training.siamese import Siamese
from anticipation.training.transitions import PairBatch, TransitionDataModule
from benchmarks.harness import SCALES, Result, measure, seconds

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


def _gradient_gap(ours: OurStep, plain: PlainStep, batch: PairBatch) -> str:
    plain(batch)
    ours(batch)
    pairs = zip(ours.module.parameters(), plain.encoder.parameters(), strict=True)
    mine, theirs = (torch.cat([each.grad.flatten() for each in side]) for side in zip(*pairs, strict=True))
    return f"gradients differ from the peer's by {(mine - theirs).norm() / theirs.norm():.0e}"


def results(_: Path) -> Iterator[Result]:
    """Both sides get the same pairs: of clips that all differ, which is the worst case, and the default sampler's."""
    unknown, activity = np.random.default_rng(0).standard_normal((2, 249, 7434), np.float32)
    labels, fold = np.repeat(np.arange(9), TABLE_3), Fold("", np.arange(249), np.arange(0))
    data = TransitionDataModule(unknown, activity, labels, fold)
    distinct = np.random.default_rng(0).permutation(np.column_stack([np.arange(249), np.roll(np.arange(249), 5)]))
    crossed = data.epoch_pairs(0)[0]
    for architecture in ("cnn", "mlp"):
        torch.manual_seed(0)
        encoder = build_encoder(architecture, 7434, {})
        encoder.adapt(torch.from_numpy(unknown[:16]))
        plain, ours = PlainStep(encoder), OurStep(encoder)
        note = _gradient_gap(ours, plain, data.batch(distinct[:25]))
        cases = [("all clips distinct", distinct[: 25 * scale], note) for scale in SCALES]
        for name, pairs, remark in [*cases, ("default sampler", crossed, "")]:
            batch, feature = data.batch(pairs), f"Siamese {architecture.upper()} step, {name}"
            cost = measure(partial(ours, batch))
            yield Result(feature, f"{len(pairs)} pairs", cost, "plain PyTorch", seconds(partial(plain, batch)), remark)
