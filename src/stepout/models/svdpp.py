"""SVD++ (Koren 2008): factors and biases, plus a vector for each item that a user has."""

from typing import ClassVar, get_args

import torch
from torch import Tensor, nn

from stepout.arrays import Ints
from stepout.data.network import Network, entry_rows, row_sizes, with_values
from stepout.models.base import Batch, Model
from stepout.models.embedding import parameter
from stepout.models.primitives import Backend, Matrix
from stepout.settings.schema import Loss, SvdppSettings


class Svdpp(Model):
    search_space: ClassVar = {"mean": (-4.0, -2.0, 0.0), "loss": get_args(Loss)}

    def __init__(
        self, network: Network, settings: SvdppSettings, seed: int, backend: Backend
    ) -> None:
        super().__init__()
        self.settings, train = settings, network.interactions
        self.p = parameter(seed, "users", network.n_users, settings.dim, 0.01)
        self.q = parameter(seed, "items", network.n_items, settings.dim, 0.01)
        self.y = parameter(seed, "implicit", network.n_items, settings.dim, 0.01)
        self.user_bias = nn.Parameter(torch.zeros(network.n_users, 1))
        self.item_bias = nn.Parameter(torch.zeros(network.n_items, 1))
        shares = row_sizes(train)[entry_rows(train)] ** -0.5
        self.history = Matrix(with_values(train, shares), backend)

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """Return vectors whose product is μ + b_u + b_i + q_i · (p_u + Σ y_j / √|N(u)|).

        The biases take two more columns.
        """
        rows = self.history.backend.rows
        taste = self.history[users].matmul_add(rows(self.p, users), self.y)
        user_bias = self.settings.mean + rows(self.user_bias, users)
        return (
            torch.cat([taste, user_bias, torch.ones_like(user_bias)], dim=1),
            torch.cat([self.q, torch.ones_like(self.item_bias), self.item_bias], dim=1),
        )

    def loss(self, batch: Batch) -> Tensor:
        u, v = self(batch.users)
        return batch.pairs.loss(self.settings.loss, u, v, batch.weights)
