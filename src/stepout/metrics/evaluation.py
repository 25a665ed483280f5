"""One set of lists, with all that the metrics are computed from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.data.network import entry_rows
from stepout.graph.base import BaseGraph
from stepout.graph.uptake import Dissemination, Uptake
from stepout.metrics.accuracy import Accuracy, users_with_items


@dataclass(frozen=True)
class Evaluation:
    """What does not apply to these lists is None, as is then each metric that needs it."""

    base: BaseGraph
    shown: Sparse
    """The lists, as a users × items matrix."""
    test_pairs: "Sparse | None" = None
    test: Accuracy | None = None
    sampled: Accuracy | None = None
    valid: Accuracy | None = None
    at_cutoffs: dict[int, Accuracy | None] = field(default_factory=dict)
    given_dissemination: Dissemination | None = None
    """A caller who has measured it already passes it here, for it takes the most time."""

    @cached_property
    def dissemination(self) -> Dissemination:
        """Return λ₁ and the reach of the base graph with every list taken up."""
        return self.given_dissemination or Uptake(self.base, self.shown).dissemination()

    @cached_property
    def crossing_hits(self) -> tuple[Floats, Floats] | None:
        """Count each test user's outside test items: those that are listed, and all."""
        if self.test_pairs is None or not (crosses := self.base.crossing(self.test_pairs)).any():
            return None
        owners, users = entry_rows(self.test_pairs), users_with_items(self.test_pairs)
        listed = self.shown[owners, self.test_pairs.indices] > 0
        hits, totals = (np.bincount(owners, x).astype(float) for x in (crosses * listed, crosses))
        return hits[users], totals[users]
