"""Several small networks with a few heads each, which train side by side in batched products."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Members(nn.Module):
    """Takes a batch for each member, shape (members, rows, inputs).

    Args:
        sizes: The inputs, and then the width of each hidden layer.
        heads: The number of classes of each head.
    """

    def __init__(self, members: int, sizes: Sequence[int], heads: Sequence[int]) -> None:
        super().__init__()
        shapes = [*pairwise(sizes), *((sizes[-1], classes) for classes in heads)]
        self.depth = len(sizes) - 1
        self.weights = nn.ParameterList(torch.randn(members, *shape) * 0.6 * shape[0] ** -0.5 for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(members, 1, outputs) for _, outputs in shapes)

    def forward(self, features: Tensor, dropout: float = 0.0) -> list[Tensor]:
        """Each head's logits."""
        layers = list(zip(self.weights, self.biases, strict=True))
        for weight, bias in layers[: self.depth]:
            features = thinned(torch.baddbmm(bias, features, weight).relu(), dropout)
        return [torch.baddbmm(bias, features, weight) for weight, bias in layers[self.depth :]]


def thinned(features: Tensor, dropout: float) -> Tensor:
    """Dropout with one mask for all members. Their rows differ, and random numbers cost as much as the products."""
    return features * (torch.rand_like(features[0]) > dropout).div(1 - dropout) if dropout else features
