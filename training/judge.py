"""Training of the emotion judge's linear head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MAX_ITERATIONS = 150  # of L-BFGS
_L2_PENALTY = 3e-5  # regularises the weights, and not the bias


def fit_judge(judge: nn.Module, features: dict[str, Tensor], labels: Tensor) -> None:
    """Fit `judge` in place to `features` and `labels` [N], by full-batch logistic regression."""
    optimiser = torch.optim.LBFGS(
        judge.parameters(), max_iter=_MAX_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def compute_loss_and_gradients() -> Tensor:
        optimiser.zero_grad()
        penalty = _L2_PENALTY * judge.get_parameter("weight").square().sum()
        loss = functional.cross_entropy(judge(features), labels) + penalty
        loss.backward()
        return loss

    optimiser.step(compute_loss_and_gradients)
