"""The two Siamese branches of Rotondo 2019, section 4.5."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from anticipation.models.fused_cnn import FIRST, SECOND, TAPS, THIRD, FusedCNN


class ConvEncoder(nn.Module):
    """Three convolutions of 32, 64 and 2 filters, each with ReLU and pooling: 7,434 features become 1,860."""

    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        sizes = ((1, FIRST), (FIRST, SECOND), (SECOND, THIRD))
        self.layers = nn.ModuleList(nn.Conv1d(inputs, outputs, TAPS, padding="same") for inputs, outputs in sizes)
        self.register_buffer("gain", torch.ones(()))

    def forward(self, clips: Tensor) -> Tensor:
        """Embed clips of shape (batch, features) in shape (batch, 2 * ceil(features / 8))."""
        if clips.is_cpu and clips.dtype == torch.float32 and not clips.requires_grad:
            parameters = (tensor for layer in self.layers for tensor in (layer.weight, layer.bias))
            return FusedCNN.apply(clips, torch.is_grad_enabled(), *parameters).flatten(1) * self.gain
        return self._last_convolution(clips).relu().flatten(1) * self.gain

    def _last_convolution(self, clips: Tensor) -> Tensor:
        signal = clips[:, None]
        for layer in self.layers:
            pooled = functional.max_pool1d(layer(signal), 2, ceil_mode=True)
            signal = pooled.relu()
        return pooled

    @torch.no_grad()
    def adapt(self, clips: Tensor) -> None:
        """Start both last filters alive on these clips, and the clips about 1 apart.

        With only two filters before a ReLU, a few seeds in a hundred would otherwise give zero for every clip.
        """
        deviation, mean = torch.std_mean(self._last_convolution(clips), dim=(0, 2), correction=0)
        self.layers[-1].get_parameter("bias").add_(deviation - mean)
        _spread_out(self, clips)


class DenseEncoder(nn.Module):
    """Fully connected layers of 4,000 and 3,000 units with ReLU, and dropout between them."""

    gain: Tensor

    def __init__(self, features: int, hidden: tuple[int, ...] = (4000, 3000), dropout: float = 0.2) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(nn.Linear, (features, *hidden), hidden))
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("gain", torch.ones(()))

    def forward(self, clips: Tensor) -> Tensor:
        """Embed clips of shape (batch, features) in shape (batch, 3000)."""
        for depth, layer in enumerate(self.layers):
            # Adam moves every weight by the same step. Unscaled, thousands of inputs would turn the paper's
            # rate into a jump that switches most units off for good.
            clips = layer((self.dropout(clips) if depth else clips) * clips.shape[1] ** -0.5).relu()
        return clips * self.gain

    @torch.no_grad()
    def adapt(self, clips: Tensor) -> None:
        """Start the weights at unit scale, and these clips about 1 apart."""
        for layer in self.layers:
            weight = layer.get_parameter("weight")
            weight.mul_(weight.shape[1] ** 0.5)
        _spread_out(self, clips)


Encoder = ConvEncoder | DenseEncoder


def _spread_out(encoder: Encoder, clips: Tensor) -> None:
    training = encoder.training
    distance = (2 * encoder.eval()(clips).var(dim=0, correction=0).sum()).sqrt()
    encoder.train(training)
    if distance > 0:
        encoder.gain.div_(distance)


def build_encoder(architecture: str, features: int, options: Mapping[str, Any]) -> Encoder:
    """A new `cnn` or `mlp` with random weights, for clips of this many features."""
    return ConvEncoder() if architecture == "cnn" else DenseEncoder(features, **options)
