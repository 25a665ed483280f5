"""params.yaml is composed from conf/. Run as a script, this composes it afresh.

`dvc repro` ignores conf/, and `dvc exp run` overwrites params.yaml, so an edit to either could go
unnoticed. params.yaml therefore records a digest of conf/ and one of its own values.
"""

import sys
from pathlib import Path
from typing import Any

import yaml

from stepout import digests
from stepout.atomic import replacing
from stepout.errors import SettingsError, plain_failures
from stepout.settings.points import Point, all_points, points_to_rerank, trained_points
from stepout.settings.schema import Settings, checked

PARAMS, CONF = Path("params.yaml"), Path("conf")


def training_stage(point: Point, settings: Settings) -> str:
    return "train" if point.model == settings.model.name else "train_second"


def derived(values: dict[str, Any]) -> dict[str, Any]:
    settings = checked(values)
    points, trained = all_points(settings), trained_points(settings)
    stages = {
        "train": [p for p in trained if training_stage(p, settings) == "train"],
        "train_second": [p for p in trained if training_stage(p, settings) == "train_second"],
        "rerank": points_to_rerank(settings),
        "expand": trained,
        "expand_reranked": [point for point in points if point.rerank],
        "expand_untrained": [point for point in points if point.objective is None],
    }
    return {
        **{stage: [point.name for point in members] for stage, members in stages.items()},
        # rerank.model may be a bare name, behind which DVC would not see a change.
        "second_model": "model-" + digests.of_values(settings.rerank.model.model_dump()),
        "conf_digest": "conf-" + digests.of_tree(CONF, "*.yaml"),
        "values_digest": "values-" + digests.of_values(values),
    }


def require_unedited() -> dict[str, Any]:
    values = yaml.safe_load(PARAMS.read_bytes())
    recorded: dict[str, Any] = values.pop("derived", {})
    if recorded.get("values_digest") != "values-" + digests.of_values(values):
        raise SettingsError(
            "params.yaml was edited by hand, and the edit would be lost: "
            "make it in conf/ (or with -S), then run `make params`."
        )
    return recorded


def require_current() -> None:
    if require_unedited()["conf_digest"] != "conf-" + digests.of_tree(CONF, "*.yaml"):
        raise SettingsError(
            "conf/ has changed, and `dvc repro` would ignore that: "
            "run `make params` first, or use `dvc exp run`."
        )


if __name__ == "__main__":
    from omegaconf import OmegaConf

    from stepout.settings.compose import composed

    with plain_failures():
        fresh = composed(sys.argv[1:], conf=CONF)
        with replacing(PARAMS) as scratch:
            OmegaConf.save(fresh | {"derived": derived(fresh)}, scratch)
