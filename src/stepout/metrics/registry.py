"""Every metric, as one record. front.csv, the terminal, the figure, the page and MLflow read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stepout.arrays import Floats
from stepout.metrics import exposure

if TYPE_CHECKING:
    from stepout.metrics.accuracy import Accuracy
    from stepout.metrics.evaluation import Evaluation

Ratio = tuple[Floats, Floats]
"""Two values for each user. The metric is the sum of the first over the sum of the second."""


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str
    """A phrase that completes the sentence "It is …"."""
    measure: Callable[["Evaluation"], float | Ratio | None]
    format: str = ".4f"
    is_share: bool = False
    has_interval: bool = False
    """Whether front.csv gives its bootstrap intervals, for which `measure` must give a Ratio."""
    lower_is_better: bool = False
    in_terminal: bool = False
    in_report: bool = True


def _mean(accuracy: "Accuracy | None", name: str) -> Ratio | None:
    return None if accuracy is None else (getattr(accuracy, name), np.ones(len(accuracy.hr)))


METRICS = {
    "hr": Metric(
        "Hit rate (HR)",
        "how much of what users later chose is in their lists, of as much as a list can hold",
        lambda lists: _mean(lists.test, "hr"),
        is_share=True,
        has_interval=True,
        in_terminal=True,
    ),
    "ndcg": Metric(
        "Accuracy (NDCG)",
        "how high in their lists users find what they later chose",
        lambda lists: _mean(lists.test, "ndcg"),
        has_interval=True,
        in_terminal=True,
    ),
    "recall": Metric(
        "Recall",
        "the share of what users later chose that is in their lists",
        lambda lists: _mean(lists.test, "recall"),
        is_share=True,
    ),
    "hr_sampled": Metric(
        "Sampled HR",
        "the hit rate among a sample of the items, as the paper measures it",
        lambda lists: _mean(lists.sampled, "hr"),
        is_share=True,
        in_report=False,
    ),
    "ndcg_sampled": Metric(
        "Sampled NDCG",
        "the accuracy among a sample of the items, as the paper measures it",
        lambda lists: _mean(lists.sampled, "ndcg"),
        in_report=False,
    ),
    "valid_ndcg": Metric(
        "Validation NDCG",
        "the accuracy on the part that the choice was made on",
        lambda lists: _mean(lists.valid, "ndcg"),
        in_terminal=True,
    ),
    "lambda1": Metric(
        "Spread (λ₁)",
        "how easily news travels on the network; higher is easier",
        lambda lists: lists.dissemination.lambda1,
        format=".1f",
        in_terminal=True,
    ),
    "reach": Metric(
        "Reach",
        "the share of users who end up holding a piece of news",
        lambda lists: lists.dissemination.reach,
        is_share=True,
        in_terminal=True,
    ),
    "coverage": Metric(
        "Coverage",
        "the share of the catalogue that anyone is shown",
        lambda lists: exposure.coverage(lists.shown),
        format=".3f",
        is_share=True,
        in_terminal=True,
    ),
    "max_exposure": Metric(
        "Top exposure",
        "the share of users shown the most-shown item",
        lambda lists: exposure.max_exposure(lists.shown),
        format=".3f",
        is_share=True,
        lower_is_better=True,
        in_terminal=True,
    ),
    "gini": Metric(
        "Inequality (Gini)",
        "how unequally often the items are shown",
        lambda lists: exposure.gini(lists.shown),
        lower_is_better=True,
    ),
    "cross_community": Metric(
        "Crossing",
        "the share of recommendations from another community",
        lambda lists: lists.base.crossing_share(lists.shown),
        format=".3f",
        is_share=True,
        in_terminal=True,
    ),
    "cross_hr": Metric(
        "Outside hit rate",
        "the share that the lists found of the outside items that users went on to take",
        lambda lists: lists.crossing_hits,
        is_share=True,
        has_interval=True,
    ),
}
_AT_CUTOFFS = ("hr", "ndcg", "recall")


def metric_named(name: str) -> Metric:
    """Return a metric's record, or a plain one for another column, such as a user's goal."""
    return METRICS.get(name) or Metric(name, f"the run's {name}", lambda _: None, format=".4g")


def scorecard(lists: "Evaluation") -> dict[str, float | None]:
    """Return every metric of the lists, under its name in front.csv."""
    found = {name: metric.measure(lists) for name, metric in METRICS.items()}
    for cutoff, accuracy in lists.at_cutoffs.items():
        found |= {f"{name}_{cutoff}": _mean(accuracy, name) for name in _AT_CUTOFFS}
    return {
        name: float(value[0].sum() / value[1].sum()) if isinstance(value, tuple) else value
        for name, value in found.items()
    }


def per_user(lists: "Evaluation") -> dict[str, Floats]:
    """Return what the intervals are drawn from: each such metric's Ratio, as NAME and NAME_of."""
    arrays = {}
    for name, metric in METRICS.items():
        if metric.has_interval and isinstance(ratio := metric.measure(lists), tuple):
            arrays[name], arrays[f"{name}_of"] = ratio
    return arrays
