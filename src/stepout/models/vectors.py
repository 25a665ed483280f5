"""What every model ends as: two matrices whose dot product is the score."""

from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    users: Floats
    """The shape is users × width, and the type float32."""
    items: Floats
    """The shape is items × width, and the type float32."""

    def item_directions(self) -> Floats:
        """Return a trained model's item vectors at length 1, without its popularity term."""
        taste = self.items[:, :-1]
        return np.asarray(taste / np.linalg.norm(taste, axis=1, keepdims=True).clip(1e-12))

    def with_column(self, users: Floats, items: Floats) -> "Vectors":
        """Append a column to each side, which adds users[a] · items[i] to the score of (a, i)."""
        return Vectors(
            np.column_stack([self.users, users.astype(np.float32)]),
            np.column_stack([self.items, items.astype(np.float32)]),
        )
