"""A linear classifier on several blocks of features, each of which has a weight that can be learnt."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_LEAST_PENALTY = 1e-3


class FusedRidge(nn.Module):
    """Ridge regression onto class indicators, solved in closed form through the clips' products.

    A clip has tens of thousands of features and a data set a few thousand clips, so that is far quicker than
    descent. The solution is differentiable, so its loss on other clips can train the weights and the penalty.
    """

    def __init__(self, blocks: int, classes: int, learn_shares: bool = True) -> None:
        super().__init__()
        self.classes = classes
        self.log_shares = nn.Parameter(torch.zeros(blocks), requires_grad=learn_shares)
        self.log_penalty = nn.Parameter(torch.tensor(-2.0))

    @property
    def shares(self) -> Tensor:
        """The blocks' weights, which sum to 1."""
        return self.log_shares.softmax(0)

    def forward(self, products: Tensor, known: Tensor, labels: Tensor, asked: Tensor) -> Tensor:
        """Fit to some clips and score others.

        Args:
            products: Of every clip with every other, block by block: shape (blocks, clips, clips).
            known: The positions of the clips to fit to.
            labels: Their class numbers.
            asked: The positions of the clips to score.

        Returns:
            Shape (asked, classes).
        """
        kernel = torch.tensordot(self.shares.float(), products.float(), dims=1)[:, known]
        dual, prior = self._solve(kernel[known], labels)
        return kernel[asked] @ dual + prior

    @torch.no_grad()
    def linear(self, blocks: Sequence[Tensor], labels: Tensor) -> tuple[list[Tensor], Tensor]:
        """Fit to centred blocks of shape (clips, width), and give each one's weights and the intercepts."""
        kernel = torch.zeros(len(labels), len(labels))
        for share, block in zip(self.shares, blocks, strict=True):
            kernel.addmm_(block, block.T, alpha=float(share))
        dual, prior = self._solve(kernel, labels)
        return [share * block.T @ dual for share, block in zip(self.shares, blocks, strict=True)], prior

    def _solve(self, kernel: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        targets = nn.functional.one_hot(labels, self.classes).to(kernel.dtype)
        prior, penalty = targets.mean(dim=0), self.log_penalty.exp() + _LEAST_PENALTY
        return torch.linalg.solve(kernel.diagonal_scatter(kernel.diagonal() + penalty), targets - prior), prior
