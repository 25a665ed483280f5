"""The work of `stepout graph`."""

from pathlib import Path
from typing import Any

import polars as pl

from stepout.atomic import replacing
from stepout.errors import SettingsError
from stepout.graph.gelling import gelling, with_edges
from stepout.graph.twins import twins
from stepout.progress import each
from stepout.report.spreadsheet import write_csv
from stepout.report.text import aligned
from stepout.settings.compose import composed
from stepout.settings.schema import checked
from stepout.study import graphs
from stepout.study.graphs import REAL, RECOMPUTATIONS

_MOST_ADDED = 1_000_000
_SIS_TIME, _SIS_REPEATS = 10, 3


def study_file(
    path: Path,
    add: int | None,
    recompute: bool,
    tau: float | None,
    out: Path | None,
    overrides: list[str],
) -> dict[str, Any]:
    """Measure the largest component of an edge list beside synthetic graphs of its size.

    Gelling adds `add` edges, if that is given, and SIS is simulated if there is a `tau`. The edges
    and figures go to `out`, if there is one.
    """
    if add is not None and not 1 <= add <= _MOST_ADDED:
        raise SettingsError(f"--add must be between 1 and {_MOST_ADDED:,}.")
    if tau is not None and not 0 < tau <= 100:
        raise SettingsError("--tau must be above 0, and at most 100.")
    settings = checked(composed(overrides))
    component = graphs.read_component(path, settings.dataset)
    graph = component.graph
    family = {REAL: graph} | twins(graph.shape[0], graph.nnz // 2, settings.seed)
    rows = {row.pop("graph"): row for row in graphs.sizes(family).to_dicts()}
    tables = {"degrees": graphs.degrees(graph)}

    if add is not None:
        method, curves = "z recomputed" if recompute else "as published", []
        for name, member in each(family.items(), "Gelling", "graph"):
            edges = gelling(member, add, RECOMPUTATIONS if recompute else 1)
            rows[name] |= {
                "added": len(edges),
                "lambda1_after": graphs.lambda1(with_edges(member, edges)),
            }
            if out is not None:
                curves.append(graphs.growth(name, method, member, edges))
            if out is not None and name == REAL:
                ends = zip(("source", "target"), map(component.ids.decode, edges.T), strict=True)
                with replacing(out / "suggested_edges.csv") as scratch:
                    write_csv(pl.DataFrame(dict(ends)), scratch)
        if curves:
            tables["growth"] = pl.concat(curves)
    if tau is not None:
        tables["epidemics"] = graphs.epidemics(
            family, tau, _SIS_TIME, _SIS_REPEATS, settings.threads
        )
        settled = tables["epidemics"].filter(pl.col("time") >= 0.8 * _SIS_TIME)
        for name, share in settled.group_by("graph").agg(pl.col("mean").mean()).iter_rows():
            rows[name]["sis_share"] = share
    if out is not None:
        from stepout.study import figures

        for name, table in tables.items():
            figures.draw(getattr(figures, name), {path.name: table}, out / f"{name}.png")
    return rows.pop(REAL) | {"share_of_nodes": component.share_of_nodes, "twins": rows}


def as_text(found: dict[str, Any]) -> str:
    """Lay out the result of `study_file` as a table for the terminal."""
    rows = {REAL: found} | found["twins"]
    names = list(next(iter(found["twins"].values())))
    cells = [
        [
            name,
            *(f"{row[key]:,}" if isinstance(row[key], int) else f"{row[key]:.4f}" for key in names),
            "",
        ]
        for name, row in rows.items()
    ]
    heading = f"The largest component has {found['share_of_nodes']:.1%} of the nodes."
    return "\n".join([heading, "", *aligned([["graph", *names, ""], *cells])])
