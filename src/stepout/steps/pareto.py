"""Gather the points into the front, choose one, and draw the figure."""

import numpy as np
import polars as pl

from stepout.atomic import read_json, replacing, write_json
from stepout.config import Settings
from stepout.folder import Folder
from stepout.points import all_points
from stepout.report import front
from stepout.report.choice import choose
from stepout.report.closing import title
from stepout.report.figure import draw_front
from stepout.report.warnings import warnings
from stepout.steps.store import load_arrays


def run(settings: Settings, folder: Folder) -> None:
    points = all_points(settings)
    rows = front.table({point: read_json(folder.metrics(point.name)) for point in points})
    valid = {
        group: np.mean([load_arrays(folder.per_user(name))["valid_ndcg"] for name in names], axis=0)
        for group, names in rows.group_by("group").agg("point").iter_rows()
    }
    trained = front.means(rows).filter(pl.col("objective").is_not_null())
    choice = choose(trained, valid, settings.choose)
    rows = rows.with_columns(chosen=pl.col("point") == choice.point)

    facts = read_json(folder.clean_facts)
    summary = {
        "dataset": settings.dataset.name,
        "synthetic": settings.dataset.is_synthetic,
        **{
            key: facts[key]
            for key in ("users", "items", "interactions", "links", "dropped", "read")
        },
        "split": read_json(folder.split_facts),
        "lambda1_base": round(float(load_arrays(folder.eigenvector)["lambda1"]), 8),
        "chosen": choice.point,
        "reason": choice.reason,
        "warnings": facts["warnings"] + warnings(trained, valid),
    }
    training = read_json(folder.training(choice.point))
    write_json(
        folder.choice,
        {"point": choice.point, **{key: training[key] for key in ("epochs", "popularity")}},
    )
    write_json(folder.summary, summary)
    with replacing(folder.front) as scratch:
        rows.drop("group").write_csv(scratch)
    with replacing(folder.figure) as scratch:
        draw_front(rows, summary["lambda1_base"], settings.evaluation.n, title(summary), scratch)
