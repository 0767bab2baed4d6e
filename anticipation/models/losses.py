"""The contrastive loss (Rotondo 2019, equation 1)."""

from typing import Literal

import torch
from torch import Tensor

LossForm = Literal["squared", "roots"]

# A root has an infinite slope at zero; below this value its argument gets no gradient.
_FLOOR = 1e-8


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """Between every row of `left` (m, d) and every row of `right` (n, d); shape (m, n)."""
    # Distances do not change under a shift, and about their mean the products lose no digits.
    centre = left.detach().mean(dim=0)
    left, right = left - centre, right - centre
    return (left.square().sum(1)[:, None] + right.square().sum(1) - 2 * left @ right.T).clamp_min(0)


def contrastive_loss(squared: Tensor, same: Tensor, margin: float = 1.0, form: LossForm = "squared") -> Tensor:
    """The loss of each pair, from its squared distance D² and whether its two clips are of the same class.

    `squared` is Hadsell's `Y·D² + (1-Y)·max(margin - D, 0)²`; `roots` is the form that the paper prints,
    `Y·√D + (1-Y)·√max(margin - D, 0)`.
    """
    distance = squared.clamp_min(_FLOOR).sqrt()
    error = torch.where(same, distance, (margin - distance).relu())
    return error.square() if form == "squared" else error.clamp_min(_FLOOR**2).sqrt()
