"""The Pareto figure: HR and NDCG against λ₁."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from stepout.report.front import means, undominated

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
_GREY = "#666666"
_PLACES = [(r * np.cos(a), r * np.sin(a)) for r in (13, 22, 32, 44) for a in np.pi / 4 * np.r_[1:9]]


def draw_front(front: pl.DataFrame, lambda1_base: float, n: int, title: str, path: Path) -> None:
    """`front` has a row per point and seed, with its `group`."""
    figure = Figure(figsize=(10, 4.6), dpi=200, layout="constrained")
    panels = dict(zip(("hr", "ndcg"), figure.subplots(1, 2), strict=True))
    for metric, axes in panels.items():
        _draw_panel(axes, front, metric, lambda1_base)
        axes.set(xlabel="λ₁ of the expanded graph", ylabel=f"{metric.upper()}@{n}")
    seeds = front["seed"].drop_nulls().n_unique()
    figure.suptitle(title + (f" (means and ranges of {seeds} seeds)" if seeds > 1 else ""))
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for metric, axes in panels.items():
        _label_points(axes, means(front), metric)
    figure.savefig(path, format="png", metadata={"Software": None})


def _draw_panel(axes: Axes, front: pl.DataFrame, metric: str, lambda1_base: float) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.margins(0.1)
    trained = front.filter(pl.col("objective").is_not_null())
    for colour, curve in zip(_COLOURS, trained.partition_by("model"), strict=False):
        middle = means(curve)
        axes.errorbar(
            middle["lambda1"],
            middle[metric],
            xerr=_ranges(curve, "lambda1"),
            yerr=_ranges(curve, metric),
            fmt="o",
            color=colour,
            markersize=5,
            elinewidth=0.7,
            label=_curve_name(curve),
        )
    groups = means(trained).sort("lambda1")
    best = groups.filter(undominated(groups.select("lambda1", metric).to_numpy()))
    axes.plot(best["lambda1"], best[metric], color="black", lw=1, zorder=1, label="Pareto front")
    chosen = groups.filter("chosen")
    ring: dict[str, Any] = {"s": 130, "facecolors": "none", "edgecolors": "black", "zorder": 3}
    axes.scatter(chosen["lambda1"], chosen[metric], label="chosen", **ring)
    axes.axvline(
        lambda1_base, color=_GREY, ls="--", lw=1, label=f"base graph, λ₁ = {lambda1_base:.1f}"
    )
    _quote_baselines(axes, front.filter(pl.col("objective").is_null()), metric)


def _ranges(curve: pl.DataFrame, metric: str) -> Any:
    value = pl.col(metric)
    sides = curve.group_by("group", maintain_order=True).agg(
        below=value.mean() - value.min(), above=value.max() - value.mean()
    )
    return sides.select("below", "above").to_numpy().T.clip(0)


def _curve_name(curve: pl.DataFrame) -> str:
    return str(curve["model"][0]) + (", per α" if curve["alpha"].count() else "")


def _quote_baselines(axes: Axes, baselines: pl.DataFrame, metric: str) -> None:
    """They lie far from the front, and would squeeze it, so they are given in words."""
    lines = [
        f"{row['model']} lists: λ₁ = {row['lambda1']:.1f}, {metric.upper()} = {row[metric]:.4f}"
        for row in baselines.iter_rows(named=True)
    ]
    axes.set_title("\n".join(lines), loc="right", fontsize=8, color=_GREY)


def _label_points(axes: Axes, groups: pl.DataFrame, metric: str) -> None:
    """Each label takes the nearest place at which it covers no marker, line or other label."""
    rows = list(groups.filter(pl.col("objective").is_not_null()).iter_rows(named=True))
    spots = [(row["lambda1"], row[metric]) for row in rows]
    taken = [Bbox([spot, spot]).padded(14) for spot in axes.transData.transform(spots)]
    solid = [line for line in axes.lines if line.get_linestyle() != "None"]
    lines = [line.get_transform().transform_path(line.get_path()) for line in solid]
    for row, spot in zip(rows, spots, strict=True):
        text = "plain" if row["alpha"] is None else f"α = {row['alpha']:g}".replace("-", "−")
        label = axes.annotate(
            text, spot, (0, 0), textcoords="offset points", ha="center", va="center", fontsize=8
        )
        for x, y in _PLACES:
            label.xyann = (1.7 * x, 0.9 * y)
            box = label.get_window_extent().padded(3)
            if not (
                box.count_overlaps(taken)
                or any(line.intersects_bbox(box, filled=False) for line in lines)
                or axes.bbox.count_contains(box.corners()) < 4
            ):
                break
        taken.append(box)
        label.remove()
        leader = {"arrowstyle": "-", "color": _GREY, "lw": 0.4, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            text,
            spot,
            label.xyann,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            arrowprops=leader,
        )
