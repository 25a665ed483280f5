"""What every model ends as: two matrices whose dot product is the score."""

from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    users: Floats
    """users × width, float32."""
    items: Floats
    """items × width, float32."""

    def with_column(self, users: Floats, items: Floats) -> "Vectors":
        """The model whose score of (a, i) is higher by users[a] · items[i]."""
        return Vectors(
            np.column_stack([self.users, users.astype(np.float32)]),
            np.column_stack([self.items, items.astype(np.float32)]),
        )
