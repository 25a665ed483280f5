"""The figures of the graph study and the replication, with a panel for each data set."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from stepout.atomic import replacing

_COLOURS = ("black", "#D55E00", "#009E73", "#CC79A7", "#0072B2")


def draw(
    panel: Callable[[Axes, pl.DataFrame], None], tables: dict[str, pl.DataFrame], path: Path
) -> None:
    """Write a PNG file in which `panel` draws each of the tables, under its key as the title."""
    figure = Figure(figsize=(max(7, 5.5 * len(tables)), 4.6), dpi=160, layout="constrained")
    grid = figure.subplots(1, len(tables), squeeze=False).ravel()
    for axes, (title, table) in zip(grid, tables.items(), strict=True):
        axes.set_title(title, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
        panel(axes, table)
    handles, labels = grid[0].get_legend_handles_labels()
    if labels:
        columns = min(len(labels), 4 * len(tables))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", metadata={"Software": None})


def degrees(axes: Axes, table: pl.DataFrame) -> None:
    """Draw figure 2, the distribution of the degrees."""
    axes.loglog(table["degree"], table["nodes"], ".", color=_COLOURS[-1])
    axes.set(xlabel="degree", ylabel="nodes of that degree")


def epidemics(axes: Axes, table: pl.DataFrame) -> None:
    """Draw figure 3, the course of SIS on each graph."""
    for colour, rows in zip(_COLOURS, table.partition_by("graph"), strict=False):
        axes.plot(rows["time"], rows["mean"], color=colour, label=rows["graph"][0])
        low, high = (rows["mean"] - rows["deviation"]).clip(0), rows["mean"] + rows["deviation"]
        axes.fill_between(rows["time"], low, high, color=colour, alpha=0.2, lw=0)
    axes.set(xlabel="time", ylabel="share of nodes with the news (mean ± s.d.)")


def growth(axes: Axes, table: pl.DataFrame) -> None:
    """Draw figure 4, λ₁ against the number of edges that Gelling has added."""
    styles: dict[str, Any] = dict(
        zip(table["method"].unique(maintain_order=True), ("-", "--"), strict=False)
    )
    for colour, rows in zip(_COLOURS, table.partition_by("graph"), strict=False):
        for k, line in enumerate(rows.partition_by("method")):
            style, label = styles[line["method"][0]], None if k else line["graph"][0]
            axes.loglog(line["added"], line["lambda1"], style, color=colour, label=label)
    for method, style in styles.items():
        axes.add_line(Line2D([], [], color="grey", linestyle=style, label=method))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="edges added by Gelling", ylabel="λ₁")


def printed_front(axes: Axes, table: pl.DataFrame) -> None:
    """Draw figure 5, HR against λ₁, with the paper's printed values beside ours."""
    swept = table.filter(pl.col("model") == "diffnet")
    for prefix, label, colour in (
        ("printed_", "as printed", _COLOURS[1]),
        ("", "ours", _COLOURS[-1]),
    ):
        x, y = swept[f"{prefix}lambda1"], swept[f"{prefix}hr"]
        axes.plot(x, y, "o", color=colour, label=label + ("" if prefix else ", every α"))
    for alpha, *position in (
        swept.select("alpha", "printed_lambda1", "printed_hr").drop_nulls("printed_hr").rows()
    ):
        text = "plain" if alpha is None else f"α = {alpha:g}"
        axes.annotate(
            text,
            (position[0], position[1]),
            (-5, -11),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    axes.axvline(
        table["lambda1_before"][0], color="grey", ls="--", lw=1, label="λ₁ before any edge is added"
    )
    axes.margins(0.08)
    axes.set(xlabel="λ₁", ylabel="sampled HR@10 of 1,000 users")


def reach_against_lambda1(axes: Axes, table: pl.DataFrame) -> None:
    """Draw the mean-field and the simulated reach of each point of a front against its λ₁."""
    axes.plot(
        table["lambda1"], table["reach"], "o", color=_COLOURS[-1], label="reach, in mean field"
    )
    x, y, error = table["lambda1"], table["simulated"], table["simulated_deviation"]
    axes.errorbar(
        x, y, error, fmt="s", color=_COLOURS[1], markersize=5, label="simulated (mean ± s.d.)"
    )
    for name, *position in (
        table.filter(pl.col("point").is_in(["popular", "random"]))
        .select("point", "lambda1", "reach")
        .rows()
    ):
        axes.annotate(
            name,
            (position[0], position[1]),
            (-7, 0),
            textcoords="offset points",
            ha="right",
            fontsize=8,
        )
    axes.margins(0.14, 0.08)
    axes.set(xlabel="λ₁ of the expanded graph", ylabel="share of users with the news")
