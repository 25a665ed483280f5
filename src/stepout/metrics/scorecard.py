"""Every metric of one set of lists, under its name in front.csv."""

from stepout.arrays import Sparse
from stepout.graph.base import BaseGraph
from stepout.metrics import exposure
from stepout.metrics.accuracy import Accuracy
from stepout.metrics.dissemination import spread


def scorecard(
    base: BaseGraph,
    shown: Sparse,
    test: Accuracy | None,
    sampled: Accuracy | None,
    valid: Accuracy | None,
) -> dict[str, float | None]:
    """None where a metric does not apply."""
    return {
        "hr": _mean(test, "hr"),
        "ndcg": _mean(test, "ndcg"),
        "hr_sampled": _mean(sampled, "hr"),
        "ndcg_sampled": _mean(sampled, "ndcg"),
        "valid_ndcg": _mean(valid, "ndcg"),
        **spread(base, shown),
        "coverage": exposure.coverage(shown),
        "max_exposure": exposure.max_exposure(shown),
        "gini": exposure.gini(shown),
        "cross_community": base.crossing_share(shown),
    }


def _mean(accuracy: Accuracy | None, name: str) -> float | None:
    return None if accuracy is None else float(getattr(accuracy, name).mean())
