"""The Pareto figure: HR and NDCG against λ₁."""

from itertools import cycle, product
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from stepout.metrics.registry import metric_named
from stepout.report.front import CURVE_COLOURS, curves, means, undominated
from stepout.report.glossary import dot_label
from stepout.report.labels import label_points

_STYLES = tuple(zip(CURVE_COLOURS, "os^D", strict=True))
_GREY = "#666666"
# These heights are in inches.
_TOP, _PANEL, _BETWEEN, _BOTTOM = 0.75, 3.5, 0.9, 0.9


def draw_front(
    front: pl.DataFrame, summary: dict[str, Any], n: int, title: str, path: Path
) -> None:
    """Draw `front`, which has a row per point and seed, with its `group`.

    Where another system's lists come without a test part, other metrics stand in for accuracy.
    """
    known = [
        y for y in ("hr", "ndcg", "valid_ndcg", "coverage", "max_exposure") if front[y].count()
    ]
    crossing = {"cross_community"} & summary.get("goals", {}).keys()
    across = dict.fromkeys(["lambda1", summary["pursued"], *crossing])
    figure, grid = _grid(len(across))
    panels = dict(zip(product(across, known[:2]), grid, strict=True))
    for (x, y), axes in panels.items():
        _draw_panel(axes, front, x, y)
        axes.set(xlabel=metric_named(x).label, ylabel=metric_named(y).label)
        if x == "lambda1":
            base = summary["lambda1_base"]
            axes.axvline(base, color=_GREY, ls="--", lw=1, label=f"base graph, λ₁ = {base:.1f}")
    seeds = front["seed"].drop_nulls().n_unique()
    figure.suptitle(
        f"{title}, with lists of {n}"
        + (f" (means and ranges of {seeds} seeds)" if seeds > 1 else ""),
        y=1 - 0.1 / figure.get_figheight(),
    )
    handles, labels = grid[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), frameon=False)
    rows = means(front).filter(pl.col("objective").is_not_null()).to_dicts()
    for (x, y), axes in panels.items():
        axes.autoscale_view()
        label_points(axes, [(dot_label(row), (row[x], row[y])) for row in rows])
    figure.savefig(path, format="png", metadata={"Software": None})


def _grid(rows: int) -> tuple[Figure, list[Axes]]:
    """Lay out rows of two panels. A layout engine would take longer than all the drawing."""
    height = _TOP + rows * _PANEL + (rows - 1) * _BETWEEN + _BOTTOM
    figure = Figure(figsize=(11, height), dpi=150)
    FigureCanvasAgg(figure)  # it measures the labels
    spacing = {"left": 0.08, "right": 0.985, "wspace": 0.2, "hspace": _BETWEEN / _PANEL}
    spacing |= {"top": 1 - _TOP / height, "bottom": _BOTTOM / height}
    return figure, list(figure.subplots(rows, 2, squeeze=False, gridspec_kw=spacing).flat)


def _draw_panel(axes: Axes, front: pl.DataFrame, x: str, y: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.margins(0.1)
    for (colour, marker), (name, curve) in zip(cycle(_STYLES), curves(front).items(), strict=False):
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
    # The baselines would squeeze the front into a corner, so they are given in words.
    untrained = front.filter(pl.col("objective").is_null()).select("model", x, y).rows()
    places = [f"{name} ({across:.4g}, {up:.3g})" for name, across, up in untrained]
    lines = ["Not drawn: " + ", ".join(places[:2]), ", ".join(places[2:])]
    axes.set_title(",\n".join(filter(None, lines)), loc="right", y=1, fontsize=8, color=_GREY)


def _ranges(curve: pl.DataFrame, metric: str) -> Any:
    value = pl.col(metric)
    sides = curve.group_by("group", maintain_order=True).agg(
        below=value.mean() - value.min(), above=value.max() - value.mean()
    )
    return sides.select("below", "above").to_numpy().T.clip(0)
