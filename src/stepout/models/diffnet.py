"""DiffNet (Wu et al. 2019): a user is their friends' influence plus the items they have."""

from torch import Tensor, nn

from stepout.arrays import Ints
from stepout.config import DiffNetSettings
from stepout.data.network import Network, row_means
from stepout.models.base import Batch, Model, squared_error
from stepout.models.embedding import Embedding
from stepout.models.primitives import Backend, Matrix


class DiffNet(Model):
    def __init__(
        self, network: Network, settings: DiffNetSettings, seed: int, backend: Backend
    ) -> None:
        super().__init__()
        self.settings = settings
        self.users = Embedding("users", network.n_users, network.user_features, settings, seed)
        self.items = Embedding("items", network.n_items, network.item_features, settings, seed)
        self.friends = Matrix(row_means(network.links), backend)
        self.history = Matrix(row_means(network.interactions), backend)

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        """u = S·h + … + Sᴷ·h + the mean of the user's item vectors; S averages over friends."""
        h, v = self.users(), self.items()
        influence = h
        for _ in range(self.settings.layers - 1):
            influence = h + self.friends @ influence
        u = self.friends[users] @ influence + self.history[users] @ v
        return nn.functional.dropout(u, self.settings.dropout, self.training), v

    def loss(self, batch: Batch) -> Tensor:
        return squared_error(self.scores(batch), batch.weights)


MODEL = DiffNet
