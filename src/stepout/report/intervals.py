"""Bootstrap intervals of accuracy, over users, and paired against the plain model."""

from collections.abc import Mapping

import numpy as np

from stepout.arrays import Floats
from stepout.metrics.uncertainty import bootstrap_means, interval
from stepout.seeds import stream


def intervals(
    metric: str, per_user: Mapping[str, Floats], plain: Mapping[str, str]
) -> dict[str, dict[str, float | None]]:
    """For each name: the metric's interval, and its relative change from `plain[name]` with one."""
    values = np.array(list(per_user.values()))
    resampled = dict(zip(per_user, bootstrap_means(values, stream(0, "bootstrap")), strict=True))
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
