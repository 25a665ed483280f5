"""params.yaml is composed from conf/. Run as a script, this writes it and the DVC files.

`dvc repro` ignores conf/, and `dvc exp run` overwrites params.yaml, so an edit to either could go
unnoticed. params.yaml therefore records a digest of conf/ and one of its own values.
"""

import sys
from pathlib import Path
from typing import Any

import yaml

from stepout import digests
from stepout.atomic import replacing
from stepout.engine.plan import CHAIN, plan, step_named
from stepout.errors import SettingsError, plain_failures
from stepout.runs.folder import Folder
from stepout.settings.extensions import with_defaults
from stepout.settings.schema import checked

PARAMS, CONF = Path("params.yaml"), Path("conf")


def derived(values: dict[str, Any]) -> dict[str, Any]:
    """Return what DVC needs besides the settings: each step's points, and the two digests."""
    points: dict[str, dict[str, dict[str, str]]] = {
        name: {} for name in CHAIN if step_named(name).per_point
    }
    folder = Folder(Path())
    for task in plan(checked(with_defaults(values)), folder):
        if task.point and (each := task.step.per_point):
            if each.in_one_stage:
                points[task.step.name][task.point.name] = {}
                continue
            paths = [path.as_posix() for path in each.reads(folder, task.point)]
            points[task.step.name][task.point.name] = {
                **_numbered("reads", paths, each.most_reads),
                **_numbered("setting", each.settings(task.point), each.most_settings),
            }
    return {
        **points,
        "conf_digest": "conf-" + digests.of_tree(CONF, "*.yaml"),
        "values_digest": "values-" + digests.of_values(values),
    }


def _numbered(prefix: str, names: list[str], count: int) -> dict[str, str]:
    """Every point of a stage must have as many inputs, and DVC passes over a repeated one."""
    padded = names + names[:1] * (count - len(names))
    return {f"{prefix}{k}": name for k, name in enumerate(padded, 1)}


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

    from dvc_files import dvc_files
    from stepout.settings.compose import composed

    with plain_failures():
        fresh = composed(sys.argv[1:], conf=CONF)
        with replacing(PARAMS) as scratch:
            OmegaConf.save(fresh | {"derived": derived(fresh)}, scratch)
        for path, text in dvc_files().items():
            with replacing(path) as scratch:
                scratch.write_text(text, "utf-8")
