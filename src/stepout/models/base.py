"""What the training loop asks of a model."""

from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from stepout.arrays import Ints
from stepout.models.primitives import Matrix


@dataclass(frozen=True)
class Batch:
    """The training pairs of one gradient step: some positives, and negatives for each."""

    users: Ints
    """These are the users whom the rows of `pairs` stand for."""
    positions: Ints
    """Each positive has this index among the stored entries of the training interactions."""
    pairs: Matrix
    """This is `users` × items. A row stores each positive, followed by its negatives."""
    weights: Tensor
    """The objective gives each pair its weight. The shape is positives × (1 + negatives)."""


class Model(nn.Module):
    """The base class of models, which are built as `Model(network, settings, seed, backend)`.

    A model scores a user and an item by the dot product of their vectors. A subclass defines
    `forward` and `loss`, and `stepout.testing.check_model` tests it.
    """

    defaults: ClassVar[dict[str, Any]] = {
        **{"dim": 32, "components": 32, "rate": 0.03, "decay": 2.5, "popularity": "auto"},
        **{"negatives": 8, "batches": 8, "averaging": 0.8},
        **{"min_epochs": 0, "patience": 30, "check_every": 5},
    }
    """The settings of a user's model. A subclass adds its own, and changes any of these."""
    batches_of_pairs = False
    """If true, a batch has some pairs of every user. If false, it has all pairs of some users."""
    negatives_by_popularity = False
    """If true, an item is drawn as often as it is a positive. If false, all are drawn alike."""
    search_space: ClassVar[dict[str, tuple[Any, ...]]] = {
        "dim": (16, 32, 64, 128, 256),
        "rate": (0.005, 0.01, 0.015, 0.03, 0.05, 0.1),
        "decay": (0.1, 0.25, 0.6, 1.0, 1.6, 2.5, 4.0, 6.5, 10.0),
        "negatives": (4, 8, 16, 32, 64),
    }
    """These are the values that validation picks among, with numbers in rising order.

    `stepout tune` searches all of these settings, and a run those that are `auto`. A subclass adds
    its own, changes any of these, or gives one no values to leave it alone.
    """

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """Return the vectors of these users and of all items: users × width, and items × width."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        """Return the loss as a scalar: the sum over the batch's pairs, each at its weight."""
        raise NotImplementedError

    def scores(self, batch: Batch) -> Tensor:
        """Score the batch's pairs: positives × (1 + negatives), with the positives in column 0."""
        return batch.pairs.dots(*self(batch.users)).view_as(batch.weights)
