"""Losses of logits. Logits and weights are positives × (1 + negatives), positives in column 0."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def _labels(logits: Tensor) -> Tensor:
    """Return 1 in column 0, and 0 elsewhere."""
    return torch.eye(1, logits.shape[1], device=logits.device).expand_as(logits)


def squared_error(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the sum of ½·w·(y − σ(logit))², which is equation 7."""
    return (weights * (torch.sigmoid(logits) - _labels(logits)).square()).sum() / 2


def cross_entropy(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted sum of binary cross-entropies."""
    return binary_cross_entropy_with_logits(logits, _labels(logits), weights, reduction="sum")


def softmax(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the sum of −log softmax at each row's positive, times that positive's weight."""
    return weights[:, 0] @ -torch.log_softmax(logits, dim=1)[:, 0]


LOSSES = {loss.__name__: loss for loss in (squared_error, cross_entropy, softmax)}
