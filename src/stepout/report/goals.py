"""What summary.json says of the chosen point's cost, and of each large community."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.graph.base import BaseGraph
from stepout.ranking.crossing import crossing_by_community, large_communities


def estimated_cost(groups: pl.DataFrame, chosen: str | None) -> dict[str, float] | None:
    """Return the share of NDCG that a re-ranked choice gives up, if validation can tell."""
    found = groups.filter(pl.col("group").eq_missing(chosen), pl.col("cost_error").is_finite())
    if found.is_empty():
        return None
    return {"share": round(found["cost"][0], 6), "error": round(found["cost_error"][0], 6)}


def crossing_facts(
    base: BaseGraph, crossing: Mapping[str, Floats], plain: str | None, chosen: str | None
) -> dict[str, Any]:
    """Set the crossing of two points, per large community, beside that of the users' history."""

    def listed(shares: Floats) -> list[float]:
        return [float(share) for share in np.round(shares, 6)]

    return {
        "history_crossing": round(base.crossing_share(base.train), 6),
        "communities": {
            "users": [len(users) for users in large_communities(base)],
            "history": listed(crossing_by_community(base, base.train)),
            "plain": listed(crossing[plain]) if plain else None,
            "chosen": listed(crossing[chosen]) if chosen else None,
        },
    }
