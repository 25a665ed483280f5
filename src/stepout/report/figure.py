"""The Pareto figure: HR and NDCG against λ₁."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from stepout.report.front import curves, means, undominated

_STYLES = (("#0072B2", "o"), ("#D55E00", "s"))
_GREY = "#666666"
_PLACES = [(r * np.cos(a), r * np.sin(a)) for r in (13, 22, 32, 44) for a in np.pi / 4 * np.r_[1:9]]


_AXES = {
    "lambda1": "λ₁ of the expanded graph",
    "reach": "reach: the share of users who hold the news",
    "cross_community": "share of recommendations that cross communities",
    "coverage": "coverage of the catalogue",
    "max_exposure": "share of users shown the most-shown item",
}


def draw_front(
    front: pl.DataFrame, summary: dict[str, Any], n: int, title: str, path: Path
) -> None:
    """`front` has a row per point and seed, with its `group`.

    Where another system's lists come without a test part, other metrics stand in for accuracy.
    """
    names = _AXES | {"hr": f"HR@{n}", "ndcg": f"NDCG@{n}", "valid_ndcg": f"NDCG@{n} on validation"}
    known = [
        y for y in ("hr", "ndcg", "valid_ndcg", "coverage", "max_exposure") if front[y].count()
    ]
    across = dict.fromkeys(["lambda1", summary["pursued"]])
    figure = Figure(figsize=(11, 0.6 + 4.4 * len(across)), dpi=180, layout="constrained")
    grid = figure.subplots(len(across), 2, squeeze=False).ravel()
    panels = dict(zip(product(across, known[:2]), grid, strict=True))
    for (x, y), axes in panels.items():
        _draw_panel(axes, front, x, y)
        axes.set(xlabel=names[x], ylabel=names[y])
        if x == "lambda1":
            base = summary["lambda1_base"]
            axes.axvline(base, color=_GREY, ls="--", lw=1, label=f"base graph, λ₁ = {base:.1f}")
    seeds = front["seed"].drop_nulls().n_unique()
    figure.suptitle(title + (f" (means and ranges of {seeds} seeds)" if seeds > 1 else ""))
    handles, labels = grid[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for (x, y), axes in panels.items():
        _label_points(axes, means(front), x, y)
    figure.savefig(path, format="png", metadata={"Software": None})


def _draw_panel(axes: Axes, front: pl.DataFrame, x: str, y: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.margins(0.1)
    for (colour, marker), (name, curve) in zip(_STYLES, curves(front).items(), strict=False):
        axes.errorbar(
            means(curve)[x],
            means(curve)[y],
            xerr=_ranges(curve, x),
            yerr=_ranges(curve, y),
            fmt=marker,
            color=colour,
            markersize=5,
            elinewidth=0.6,
            label=name,
        )
    groups = means(front).filter(pl.col("objective").is_not_null()).sort(x)
    if "ndcg" in y or y == "hr":
        best = groups.filter(undominated(groups.select(x, y).to_numpy()))
        axes.plot(best[x], best[y], color="black", lw=1, zorder=1, label="Pareto front")
    if len(chosen := groups.filter("chosen")):
        axes.scatter(
            chosen[x], chosen[y], 140, "none", edgecolors="black", zorder=3, label="chosen"
        )
    # These lie far from the front, and would squeeze it, so they are given in words.
    untrained = front.filter(pl.col("objective").is_null()).select("model", x, y).rows()
    lines = [f"{name} lists lie at ({across:.4g}, {up:.3g})" for name, across, up in untrained]
    axes.set_title("\n".join(lines), loc="right", fontsize=8, color=_GREY)


def _ranges(curve: pl.DataFrame, metric: str) -> Any:
    value = pl.col(metric)
    sides = curve.group_by("group", maintain_order=True).agg(
        below=value.mean() - value.min(), above=value.max() - value.mean()
    )
    return sides.select("below", "above").to_numpy().T.clip(0)


def _label(row: dict[str, Any]) -> str:
    if row["rerank"]:
        return str(row["group"]).rpartition("_")[2]
    return "plain" if row["alpha"] is None else f"α = {row['alpha']:g}".replace("-", "−")


def _label_points(axes: Axes, groups: pl.DataFrame, x: str, y: str) -> None:
    """Each label takes the nearest place at which it covers no marker, line or other label."""
    rows = list(groups.filter(pl.col("objective").is_not_null()).iter_rows(named=True))
    spots = [(row[x], row[y]) for row in rows]
    taken = [Bbox([spot, spot]).padded(14) for spot in axes.transData.transform(spots)]
    solid = [line for line in axes.lines if line.get_linestyle() != "None"]
    lines = [line.get_transform().transform_path(line.get_path()) for line in solid]
    for row, spot in zip(rows, spots, strict=True):
        text = _label(row)
        label = axes.annotate(
            text, spot, (0, 0), textcoords="offset points", ha="center", va="center", fontsize=8
        )
        for across, up in _PLACES:
            label.xyann = ((0.7 + len(text) / 6) * across, 0.9 * up)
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
