"""Every metric of one set of lists, under its name in front.csv."""

from stepout.arrays import Sparse
from stepout.metrics import exposure
from stepout.metrics.accuracy import Accuracy
from stepout.metrics.dissemination import BaseGraph, cross_community, spread


def scorecard(
    base: BaseGraph,
    shown: Sparse,
    test: Accuracy | None,
    sampled: Accuracy | None,
    valid: Accuracy | None,
) -> dict[str, float | None]:
    """None where a metric does not apply."""
    return {
        "hr": test and float(test.hr.mean()),
        "ndcg": test and float(test.ndcg.mean()),
        "hr_sampled": sampled and float(sampled.hr.mean()),
        "ndcg_sampled": sampled and float(sampled.ndcg.mean()),
        "valid_ndcg": valid and float(valid.ndcg.mean()),
        **spread(base, shown),
        "coverage": exposure.coverage(shown),
        "max_exposure": exposure.max_exposure(shown),
        "gini": exposure.gini(shown),
        "cross_community": cross_community(base, shown),
    }
