"""How much each interaction counts: for more if it is recent, and if it is one of the strongest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.data.network import entry_rows, row_sizes, with_values

if TYPE_CHECKING:
    import polars as pl

# However old an interaction is, it still tells something about a user who has no newer one.
_LEAST_RECENCY = 0.02


class Weighting(NamedTuple):
    half_life: float | None = None
    """An interaction counts half once this share of all the interactions has come after it."""
    confidence: float = 0.0
    """An interaction's strength is raised to this power."""


@dataclass(frozen=True)
class Evidence:
    """These are some interactions. Each array has a value for each stored entry of `pairs`."""

    pairs: Sparse
    strengths: Floats
    """They run from 0.5 for a user's least used or liked item to 1.5, or are all 1."""
    ages: Floats
    """This share of the interactions came later. Without times, all ages are 0."""

    @classmethod
    def of(cls, pairs: Sparse, events: "pl.LazyFrame") -> "Evidence":
        """Sum up each pair's events, which have the columns user, item, time and amount."""
        import polars as pl

        # Threads add in any order. In double precision, no order rounds a total to another rank.
        amount = pl.col("amount").cast(pl.Float64).sum().cast(pl.Float32)
        totals = events.group_by("user", "item").agg(pl.max("time"), amount)
        entries = pl.LazyFrame({"user": entry_rows(pairs), "item": pairs.indices.astype(np.int32)})
        place = (pl.col("amount").fill_null(0).rank() - 0.5) / pl.len()
        found = (
            entries.join(totals, ["user", "item"], how="left", maintain_order="left")
            .select(
                strengths=0.5 + place.over("user"),
                ages=1 - pl.col("time").fill_null(-np.inf).rank("max") / pl.len(),
            )
            .cast(pl.Float32)
            .collect()
        )
        return cls(pairs, found["strengths"].to_numpy(), found["ages"].to_numpy())

    @property
    def is_dated(self) -> bool:
        return bool(self.ages.any())

    def recency(self, half_life: float | None) -> Floats:
        """Return each interaction's weight by its age alone, at a mean of 1."""
        weights: Floats = _LEAST_RECENCY + 0.5 ** (self.ages / (half_life or np.inf))
        weights /= weights.mean()
        return weights

    def recency_for_each_user(self, half_life: float | None) -> Floats:
        """Return the same weights at a mean of 1 for each user, so that no user counts for less."""
        weights, users = self.recency(half_life), entry_rows(self.pairs)
        return np.asarray(
            weights * row_sizes(self.pairs)[users] / np.bincount(users, weights)[users]
        )

    def weighted(self, weighting: Weighting) -> Sparse:
        """Return the pairs, each with its weight."""
        recency = self.recency(weighting.half_life)
        return with_values(self.pairs, recency * self.strengths**weighting.confidence)

    def recent_counts(self, half_life: float | None) -> Floats:
        """Count each item's users, each of whom counts half for every half-life since."""
        weights = 0.5 ** (self.ages / (half_life or np.inf))
        return np.bincount(self.pairs.indices, weights, self.pairs.shape[1]).astype(np.float32)
