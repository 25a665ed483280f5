"""A run's result in plain words, which the report and the terminal both give."""

from typing import Any, NamedTuple

import polars as pl

from stepout.metrics.registry import METRICS, metric_named
from stepout.report.front import accuracy_name, means, with_groups
from stepout.report.text import formatted, listed, percent

Row = dict[str, Any]
"""One point's metrics, as means over its seeds."""

# The goal that needs the least explaining comes first.
_GAINS = {
    "cross_community": "{after} of recommendations come from outside the user's community "
    "instead of {before}",
    "reach": "news could reach {change} {more_or_fewer} users",
    "lambda1": "news could spread {change} {more_or_less} easily",
    "coverage": "{change} {more_or_fewer} distinct items are shown",
}
_OTHER_GAIN = "{label} goes from {before} to {after}"
_NOTICEABLE = 0.005
BASELINE_NAMES = {"popular": "popularity", "recent": "popularity of late", "knn": "item-kNN"}


class Finding(NamedTuple):
    """A finding says what to do, and in one sentence what comes of it."""

    action: str
    outcome: str


def finding(front: pl.DataFrame, summary: dict[str, Any]) -> Finding:
    """Say what to ship, and what it gains and costs against the plain lists."""
    if summary["chosen"] is None:
        return Finding(
            "There is nothing to ship yet.", f"No lists are chosen, because {summary['reason']}."
        )
    before, after = _compared(front, summary)
    if is_plain(after):
        outcome = "It holds the plain lists, which aim at accuracy alone, so nothing is traded."
    elif before is after or not is_plain(before):
        outcome = f"It holds the lists of {after['group']}. This run has no plain lists to compare."
    else:
        gains = [_gain(goal, before[goal], after[goal]) for goal in goal_names(summary)]
        cost = _cost(before, after, summary.get("estimated_cost"))
        outcome = f"Against the plain lists, which aim at accuracy alone, {listed(gains)}, {cost}."
    return Finding("Ship recommendations.csv.", outcome)


def against_baselines(front: pl.DataFrame, summary: dict[str, Any]) -> list[str]:
    """Say how far the chosen lists are ahead of the best baseline, and who had no history."""
    sentences, baseline = [], summary.get("best_baseline")
    if baseline and summary["chosen"]:
        metric = accuracy_name(front)
        ours = _compared(front, summary)[1][metric]
        if theirs := front.filter(point=baseline)[metric].item():
            lead = ours / theirs - 1
            relation = f"{abs(lead):.0%} {'more' if lead > 0 else 'less'} accurate than"
            sentences.append(
                f"On the {'test' if metric == 'ndcg' else 'validation'} part, these lists are "
                f"{relation if abs(lead) > _NOTICEABLE else 'about as accurate as'} "
                f"{BASELINE_NAMES[baseline]}, the best simple recommender on validation."
            )
    if share := summary.get("test_users_without_history"):
        sentences.append(
            f"{percent(share)} of the test users have no history in the training part, and so "
            "get lists that go by popularity and their friends alone."
        )
    return sentences


def _compared(front: pl.DataFrame, summary: dict[str, Any]) -> tuple[Row, Row]:
    """Return the rows of the plain and the chosen point. They are one if nothing is compared."""
    rows = {row["group"]: row for row in means(with_groups(front)).iter_rows(named=True)}
    return rows[summary["against"]["point"]], rows[summary["chosen"]]


def is_plain(row: Row) -> bool:
    return row["objective"] == "plain" and row["rerank"] is None


def goal_names(summary: dict[str, Any]) -> list[str]:
    """Return the metrics that the run's goals raise. The summary of format 1 names only one."""
    names = list(summary.get("goals") or [summary["pursued"]])
    return [name for name in _GAINS if name in names] + [n for n in names if n not in _GAINS]


def certainty(summary: dict[str, Any]) -> list[str]:
    """Say how sure the chosen point's cost is, and its gain in the outside items found."""
    against, estimate, sentences = summary["against"], summary.get("estimated_cost"), []
    for name, subject in (
        ("ndcg", "On the held-out test part, accuracy"),
        (
            "cross_hr",
            "The outside hit rate assumes no uptake: it counts what users really took. It",
        ),
    ):
        change, low, high = (against.get(f"{name}_change{end}") for end in ("", "_low", "_high"))
        if low is not None and high is not None:
            verdict = "could be" if low <= 0 <= high else "is unlikely to be"
            sentences.append(
                f"{subject} changes by {change:+.1%}, with a 95% interval of {low:+.1%} to "
                f"{high:+.1%}. That {verdict} chance."
            )
        else:
            sentences.append(
                f"{metric_named(name).label}: there is no test part, or too small a one, to "
                "measure its change on."
            )
    if estimate:
        sentences.append(
            "The choice rests on an estimate from the validation part: a cost of "
            f"{estimate['share']:.1%} in accuracy, give or take {100 * estimate['error']:.1f} "
            "points (one standard error). The measured validation NDCG may fall further."
        )
    return sentences


def _gain(goal: str, before: float, after: float) -> str:
    change = after / before - 1 if before else 0
    phrase = _GAINS.get(goal, _OTHER_GAIN)
    if abs(after - before) <= _NOTICEABLE * abs(before):
        phrase = "{label} stays at about {before}"
    elif not before:
        phrase = _OTHER_GAIN
    label = metric_named(goal).label
    return phrase.format(
        label=label.lower() if goal in METRICS else label,
        before=formatted(before, goal),
        after=formatted(after, goal),
        change=f"{abs(change):.0%}",
        more_or_fewer="more" if change > 0 else "fewer",
        more_or_less="more" if change > 0 else "less",
    )


def _cost(before: Row, after: Row, estimate: dict[str, float] | None) -> str:
    """Give the cost on the test part, or else as estimated, or else as measured on validation."""
    if before["ndcg"]:
        change, source = after["ndcg"] / before["ndcg"] - 1, ""
    elif estimate:
        change, source = -estimate["share"], " (an estimate)"
    elif before["valid_ndcg"]:
        change, source = after["valid_ndcg"] / before["valid_ndcg"] - 1, " (on validation)"
    else:
        return "at a cost in accuracy that was not measured"
    return (
        f"{'at a cost' if change <= 0 else 'with a gain'} of {abs(change):.1%} in accuracy{source}"
    )
