"""What the training loop asks of a model."""

from dataclasses import dataclass
from importlib import import_module

import torch
from torch import Tensor, nn

from stepout.arrays import Ints
from stepout.config import ModelSettings
from stepout.data.network import Network
from stepout.models.primitives import Backend, Matrix


@dataclass(frozen=True)
class Batch:
    users: Ints
    pairs: Matrix
    """users × items. Each positive is stored first, and then its negatives."""
    weights: Tensor
    """positives × (1 + negatives), from the objective."""


class Model(nn.Module):
    """Built as `Model(network, settings, seed, backend)`."""

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """The vectors of these users, and of all items."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch."""
        raise NotImplementedError

    def scores(self, batch: Batch) -> Tensor:
        """Of the same shape as the batch's weights: column 0 holds the positives."""
        return batch.pairs.dots(*self(batch.users)).view_as(batch.weights)


def build(network: Network, settings: ModelSettings, seed: int, backend: Backend) -> Model:
    """The `MODEL` of the module that the settings name."""
    kind = import_module(f"{__package__}.{settings.name}").MODEL
    model: Model = kind(network, settings, seed, backend)
    return model.to(backend.device)


def squared_error(logits: Tensor, weights: Tensor) -> Tensor:
    """Equation 7: ½·w·(y − σ(logit))², where y is 1 in column 0 and 0 elsewhere."""
    labels = logits.new_zeros(logits.shape[1])
    labels[0] = 1
    return (weights * (torch.sigmoid(logits) - labels).square()).sum() / 2
