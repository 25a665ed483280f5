"""The tables and figures of `make paper`, and docs/replication.md, from its results."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
import yaml
from jinja2 import Environment, StrictUndefined

from paper.work import Paper, save_csv
from stepout.atomic import read_json, replacing
from stepout.report import front
from stepout.report.figure import draw_front
from stepout.study import figures

_MODELS = ("diffnet", "svdpp", "pinsage")
_OURS = ("hr_sampled", "ndcg_sampled", "hr", "ndcg", "lambda1", "reach", "coverage", "max_exposure")
_FIGURES = {"figure2": "degrees", "figure3": "epidemics", "figure4": "growth"}


def run(paper: Paper) -> None:
    """Write the tables, the figures and docs/replication.md from the finished stages."""
    runs = {
        name: _read(paper.folder(name).root / "measures.csv")
        for name in paper.params["experiments"]
    }
    studies = {
        kind: {
            name: _read(paper.work / "graphs" / name / f"{kind}.csv")
            for name in paper.params["graphs"]
        }
        for kind in ("sizes", *_FIGURES.values())
    }
    printed = {
        name: pl.DataFrame(table["rows"], table["columns"], orient="row")
        for name, table in yaml.safe_load(
            (paper.checkout / "paper/printed.yaml").read_bytes()
        ).items()
    }
    baselines = [runs["svdpp16"], runs["pinsage16"]]
    as_printed = _means_over_seeds([runs["as_printed"], *baselines])
    tables = {
        "table1": _with_printed(_table1(runs), printed["table1"]),
        "table2": _with_printed(_stacked(studies["sizes"]), printed["table2"]),
        "table3_paper_protocol": _with_printed(
            as_printed.select(
                "model", "alpha", "seeds", pl.col("^paper_.*$").name.replace("paper_", "")
            ),
            printed["table3"],
        ),
        "table3_our_protocol": _means_over_seeds([runs["diffnet16"], *baselines]).select(
            "model", "alpha", "seeds", *_OURS
        ),
        "variants": _variants(runs),
        "gelling": _stacked(studies["growth"]),
        "sis": _stacked(studies["epidemics"]),
        "sis_on_the_front": _read(paper.work / "spread.csv"),
    }
    for name, table in tables.items():
        save_csv(paper.reports / f"{name}.csv", table)
    for name, kind in _FIGURES.items():
        figures.draw(getattr(figures, kind), studies[kind], paper.reports / f"{name}.png")
    sweep = paper.folder("diffnet16")
    with replacing(paper.reports / "figure5.png") as scratch:
        rows = front.with_groups(front.read(sweep.front.read_bytes())).with_columns(chosen=False)
        draw_front(rows, read_json(sweep.summary), 10, "Yelp at D = 16, by our protocol", scratch)
    panels = {"The paper's protocol and objective": tables["table3_paper_protocol"]}
    figures.draw(figures.printed_front, panels, paper.reports / "figure5_paper_protocol.png")
    panels = {"The Yelp front": tables["sis_on_the_front"]}
    figures.draw(figures.reach_against_lambda1, panels, paper.reports / "sis_on_the_front.png")

    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "table": _markdown,
        "verdict": lambda holds: "holds" if holds else "does not hold",
    }
    page = environment.from_string(
        (paper.checkout / "paper/replication.md.jinja").read_text("utf-8")
    )
    context = {"params": paper.params, "vectors": "features.users" in paper.given, "pl": pl}
    context |= {"facts": runs["diffnet32"].row(0, named=True), "degrees": studies["degrees"]}
    with replacing(paper.checkout / "docs/replication.md") as scratch:
        scratch.write_text(page.render(tables | context), "utf-8")


def _read(path: Any) -> pl.DataFrame:
    """Read a table, in which a column that is empty throughout is one of numbers."""
    table = pl.read_csv(
        path.read_bytes(), schema_overrides={"alpha": pl.Float64}, infer_schema_length=None
    )
    return table.cast({column.name: pl.Float64 for column in table if column.count() == 0})


def _stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Join tables end to end, with each one's name in a first column, `data`."""
    return pl.concat(
        table.select(pl.lit(name).alias("data"), pl.all()) for name, table in tables.items()
    )


def _means_over_seeds(runs: Iterable[pl.DataFrame]) -> pl.DataFrame:
    seeds = pl.concat(runs, how="vertical_relaxed").group_by("model", "alpha", maintain_order=True)
    return seeds.agg(pl.exclude("seed").mean(), seeds=pl.len())


def _with_printed(ours: pl.DataFrame, printed: pl.DataFrame) -> pl.DataFrame:
    """Add the paper's printed values to the rows of ours that they belong to."""
    keys = [name for name in printed.columns if not name.startswith("printed_")]
    return ours.join(printed, keys, how="left", nulls_equal=True, maintain_order="left")


def _accuracy(run: pl.DataFrame, suffix: str = "") -> dict[str, Any]:
    """Return the plain model's means and standard deviations over the seeds."""
    plain = run.filter(pl.col("alpha").is_null())
    found: dict[str, Any] = {"seeds": len(plain)}
    for metric in ("hr", "ndcg"):
        values = plain[f"{metric}_sampled{suffix}"]
        found |= {metric: values.mean(), f"{metric}_sd": values.std()}
    return found | {name: plain[name].mean() for name in ("epochs", "popularity")}


def _table1(runs: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    return pl.DataFrame(
        {"model": model, "dim": dim, "n": n} | _accuracy(runs[f"{model}{dim}"], suffix)
        for model in _MODELS
        for dim in (16, 32)
        for n, suffix in ((5, "_5"), (10, ""))
    )


def _variants(runs: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Compare the variants of DiffNet by the accuracy of their plain models."""
    return pl.DataFrame(
        {
            "experiment": name,
            "valid_ndcg_sampled": runs[name]
            .filter(pl.col("alpha").is_null())["valid_ndcg_sampled"]
            .mean(),
        }
        | _accuracy(runs[name])
        for name in ("diffnet32", "cross_entropy", "equations", "as_printed", "epochs500")
    )


def _markdown(table: pl.DataFrame, **columns: str) -> str:
    """Format a Markdown table. Each keyword gives a column its heading and format: "HR|.4f"."""
    headings, forms = zip(*(spec.partition("|")[::2] for spec in columns.values()), strict=True)
    rows = [
        [
            "–" if value is None else format(value, form)
            for value, form in zip(row, forms, strict=True)
        ]
        for row in table.select(list(columns)).iter_rows()
    ]
    rule = ["---:" if form else "---" for form in forms]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [list(headings), rule, *rows])
