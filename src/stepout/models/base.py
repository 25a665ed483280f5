"""What the training loop asks of a model."""

from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from stepout.arrays import Ints
from stepout.models.primitives import Matrix


@dataclass(frozen=True)
class Batch:
    users: Ints
    positions: Ints
    """Of the positives, among the stored entries of the training interactions."""
    pairs: Matrix
    """users × items. Each positive is stored first, and then its negatives."""
    weights: Tensor
    """positives × (1 + negatives), from the objective."""


class Model(nn.Module):
    """Built as `Model(network, settings, seed, backend)`."""

    batches_of_pairs = False
    """Whether a batch is some pairs of every user, and not all the pairs of some users."""
    negatives_by_popularity = False
    """Whether an item is drawn as often as it is a positive, and not uniformly."""
    search_grids: ClassVar[dict[str, tuple[float, ...]]] = {}
    """For each setting of its own that may be `auto`, the values to pick from, in order."""

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """The vectors of these users, and of all items."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch."""
        raise NotImplementedError

    def scores(self, batch: Batch) -> Tensor:
        """Of the same shape as the batch's weights: column 0 holds the positives."""
        return batch.pairs.dots(*self(batch.users)).view_as(batch.weights)


def model_class(name: str) -> type[Model]:
    """The `MODEL` of the module of that name."""
    kind: type[Model] = import_module(f"{__package__}.{name}").MODEL
    return kind


def _labels(logits: Tensor) -> Tensor:
    """1 in column 0, and 0 elsewhere."""
    return torch.eye(1, logits.shape[1], device=logits.device).expand_as(logits)


def squared_error(logits: Tensor, weights: Tensor) -> Tensor:
    """Equation 7: ½·w·(y − σ(logit))²."""
    return (weights * (torch.sigmoid(logits) - _labels(logits)).square()).sum() / 2


def cross_entropy(logits: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, _labels(logits), weights, reduction="sum")


LOSSES = {"squared_error": squared_error, "cross_entropy": cross_entropy}
