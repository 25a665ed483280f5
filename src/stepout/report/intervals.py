"""Bootstrap intervals of accuracy, over users, and paired against the plain model."""

from collections.abc import Mapping

import numpy as np

from stepout.arrays import Floats
from stepout.metrics.uncertainty import bootstrap_means, interval
from stepout.seeds import stream


def intervals(
    metric: str, per_user: Mapping[str, Floats], plain: Mapping[str, str], totals: Floats
) -> dict[str, dict[str, float | None]]:
    """Return each name's interval, and its relative change from `plain[name]` with an interval.

    The metric is the sum of the users' values over the sum of their `totals`.
    """
    *means, total = bootstrap_means(np.array([*per_user.values(), totals]), stream(0, "bootstrap"))
    with np.errstate(invalid="ignore"):
        resampled = {name: mean / total for name, mean in zip(per_user, means, strict=True)}
    found = {}
    for name, own in resampled.items():
        change, bounds = None, interval(np.zeros(0))
        if name != plain[name] and (reference := per_user[plain[name]].mean()):
            change = float(per_user[name].mean() / reference - 1)
            with np.errstate(divide="ignore", invalid="ignore"):
                bounds = interval(own / resampled[plain[name]] - 1)
        columns = (
            f"{metric}_{end}" for end in ("low", "high", "change", "change_low", "change_high")
        )
        found[name] = dict(zip(columns, (*interval(own), change, *bounds), strict=True))
    return found
