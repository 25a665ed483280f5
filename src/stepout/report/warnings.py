"""What a user must know before they trust a front."""

from collections.abc import Collection, Mapping

import polars as pl

from stepout.arrays import Floats
from stepout.metrics.uncertainty import clearly_above
from stepout.report.finding import BASELINE_NAMES
from stepout.report.front import curves
from stepout.settings.points import BASELINES

_LEAST_ROOM = 0.03


def best_baseline(valid: Mapping[str, Floats]) -> str | None:
    """Name the simple baseline with the highest validation NDCG, which `valid` has per user."""
    return max((b for b in BASELINES if b in valid), key=lambda b: valid[b].mean(), default=None)


def warnings(
    groups: pl.DataFrame, valid: Mapping[str, Floats], goals: Collection[str]
) -> list[str]:
    """Warn of a model that is no better than popularity, and of a curve that does not move.

    `groups` has the means of each trained or re-ranked group, and `valid` its NDCG per user.
    """
    found = []
    if baseline := best_baseline(valid):
        best = valid[max(groups["group"], key=lambda name: valid[name].mean())]
        unbeaten = [
            b for b in BASELINES if b in valid and not clearly_above(best, valid[b], errors=2)
        ]
        if baseline in unbeaten:
            names = " or ".join(BASELINE_NAMES[name] for name in unbeaten)
            found.append(
                f"The model is no better than {names} on validation, as far as the data can tell "
                f"(NDCG {best.mean():.4f} against {valid[baseline].mean():.4f} for {baseline})."
            )
    for curve in curves(groups).values():
        if len(curve) < 3:
            continue
        knob, metrics = ("Re-ranking", goals) if curve["rerank"].count() else ("α", ["lambda1"])
        ends = {name: (curve[name][0], curve[name][1:].to_numpy().max()) for name in metrics}
        if all(highest - start <= _LEAST_ROOM * abs(start) for start, highest in ends.values()):
            found += [
                f"{knob} has no room to move {name.replace('lambda1', 'λ₁')} on this data: the "
                f"plain lists give {start:.4g}, and no other point gives more than {highest:.4g}."
                for name, (start, highest) in ends.items()
            ]
    return found


def over_budget(cost: Mapping[str, float] | None, keep_ndcg: float) -> list[str]:
    """Warn if a tight cap, or naming the point as `--like` does, costs more than a choice may."""
    if cost is None or cost["share"] <= 1 - keep_ndcg:
        return []
    return [
        f"The chosen point is estimated to cost {cost['share']:.1%} of the plain lists' accuracy, "
        f"which is more than the {1 - keep_ndcg:.1%} that choose.keep_ndcg allows."
    ]
