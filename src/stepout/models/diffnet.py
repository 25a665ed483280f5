"""DiffNet (Wu et al. 2019): a user is their friends' influence plus the items they have."""

from typing import ClassVar, get_args

import torch
from torch import Tensor, nn

from stepout.arrays import Floats, Ints
from stepout.data.network import Network, row_means
from stepout.models.base import Batch, Model
from stepout.models.embedding import Embedding, Layer, parameter, principal_components
from stepout.models.primitives import Backend, Matrix
from stepout.settings.schema import DiffNetSettings, Loss

# At the start, how much of a user's own vector passes through a learned layer.
_OWN_SHARE = 0.3


class ConcatenatingFusion(nn.Module):
    """Equations 1 and 2 give each user or item the vector g(W · (features, free vector))."""

    features: Tensor

    def __init__(
        self,
        name: str,
        rows: int,
        features: Floats | None,
        settings: DiffNetSettings,
        seed: int,
        backend: Backend,
    ) -> None:
        super().__init__()
        known = torch.zeros(rows, 1)
        if features is not None:
            known = torch.from_numpy(principal_components(features, settings.components))
        self.features = nn.Buffer(known)
        self.free = parameter(seed, name, rows, settings.dim, 0.01)
        self.layer = Layer(
            backend, torch.zeros(known.shape[1], settings.dim), torch.eye(settings.dim)
        )

    def forward(self) -> Tensor:
        return torch.tanh(self.layer(self.features, self.free))


class DiffNet(Model):
    search_space: ClassVar = {
        "layers": (1, 2, 3),
        "dropout": (0.0, 0.1, 0.3),
        "loss": get_args(Loss),
    }

    def __init__(
        self, network: Network, settings: DiffNetSettings, seed: int, backend: Backend
    ) -> None:
        super().__init__()
        self.settings = settings
        fusion = {"add": Embedding, "concatenate": ConcatenatingFusion}[settings.fusion]
        self.users = fusion(
            "users", network.n_users, network.user_features, settings, seed, backend
        )
        self.items = fusion(
            "items", network.n_items, network.item_features, settings, seed, backend
        )
        self.friends = Matrix(row_means(network.links), backend, keep_transpose=True)
        self.history = Matrix(row_means(network.interactions), backend)
        identity, count = torch.eye(settings.dim), settings.layers * settings.layer_weights
        self.layers = nn.ModuleList(
            Layer(backend, identity, _OWN_SHARE * identity) for _ in range(count)
        )

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """Add the mean of each user's items' vectors to the diffused user, as in equation 5."""
        h, v = self.users(), self.items()
        diffused = self._learned(h, users) if self.layers else self._weight_free(h, users)
        u = self.history[users].matmul_add(diffused, v)
        return nn.functional.dropout(u, self.settings.dropout, self.training), v

    def loss(self, batch: Batch) -> Tensor:
        u, v = self(batch.users)
        return batch.pairs.loss(self.settings.loss, u, v, batch.weights)

    def _pool(self, friends: Matrix, h: Tensor) -> Tensor:
        """Take the mean or the maximum of h over each user's friends, as in equation 3."""
        return friends @ h if self.settings.pool == "mean" else friends.max_pool(h)

    def _weight_free(self, h: Tensor, users: Ints) -> Tensor:
        """Return S·h + … + Sᴷ·h, where S pools over friends, as the authors' code does."""
        influence = h
        for _ in range(self.settings.layers - 1):
            influence = (
                self.friends.matmul_add(h, influence)
                if self.settings.pool == "mean"
                else h + self.friends.max_pool(influence)
            )
        return self._pool(self.friends[users], influence)

    def _learned(self, h: Tensor, users: Ints) -> Tensor:
        """Apply equation 4, h ← g(W · (pooled friends, h)), once for each layer."""
        *inner, last = self.layers
        for layer in inner:
            h = torch.tanh(layer(self._pool(self.friends, h), h))
        return torch.tanh(
            last(self._pool(self.friends[users], h), self.friends.backend.rows(h, users))
        )
