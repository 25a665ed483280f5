"""Writing dvc.yaml and paper/dvc.yaml from the steps' own declarations."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from code_digests import ROOTS, digest_file, modules_of
from paper.stages import STAGES, Stage
from publishing import FRONT_PLOT, METRICS, TRAINING_PLOT, copies
from stepout.engine.plan import CHAIN, step_named
from stepout.runs.folder import Folder
from stepout.source_code import source_files
from stepout.steps import Step

_HEADER = "# `make params` writes this file from {}. Do not edit it.\n"
_FOLDER = Folder(Path("runs/${dataset.name}"))


def dvc_files() -> dict[Path, str]:
    """Return each file's text. The current folder must be the checkout."""
    stages = {
        "check": _stage("check", always_changed=True, outs=_FOLDER.input_digests),
        "code": _of_code([*CHAIN, "finish"]),
        **{name: _of_step(step_named(name)) for name in CHAIN},
        "finish": _stage(
            "finish",
            deps=[digest_file("finish"), _FOLDER.all_timings],
            params=["derived.values_digest"],  # it changes with any setting
            outs=[_FOLDER.manifest, _FOLDER.timings],
        ),
        # A cached stage would log nothing, so this one always runs, and skips what is logged.
        "track": _stage("track", always_changed=True, deps=[_FOLDER.manifest]),
    }
    of_paper = {name: _of_paper(name, stage) for name, stage in STAGES.items()}
    return {
        Path("dvc.yaml"): _HEADER.format("src/stepout/steps/") + _dumped(stages),
        Path("paper/dvc.yaml"): _HEADER.format("paper/stages.py") + _dumped(of_paper),
    }


def _of_code(stages: list[str]) -> dict[str, Any]:
    """The stage depends on each subpackage that any stage runs, as a whole."""
    files = _code(*(module for stage in stages for module in modules_of(stage)))
    deps = sorted({Path(*file.parts[:3]) for file in files})
    return _stage("code", deps=deps, outs=list(map(digest_file, stages)))


def _of_step(step: Step) -> dict[str, Any]:
    deps = [digest_file(step.name), *dict.fromkeys(step.reads(_FOLDER))]
    params, outs = list(step.settings), step.writes(_FOLDER)
    if step.per_point and (whole := step.per_point.in_one_stage):
        folders = [*whole.writes(_FOLDER), _FOLDER.ledger_of(step.name).parent]
        return _stage(
            step.name,
            deps=[*deps, *whole.reads(_FOLDER)],
            params=[*params, f"derived.{step.name}"],
            outs=[*outs, *map(_kept, folders)],
        )
    if each := step.per_point:
        # params.yaml has each point's own inputs and settings, under `derived`.
        deps += [_FOLDER.root / f"${{item.reads{k + 1}}}" for k in range(each.most_reads)]
        params += [f"${{item.setting{k + 1}}}" for k in range(each.most_settings)]
        outs += [*each.writes(_FOLDER, "${key}"), _FOLDER.timing(step.name, "${key}")]
        stage = _stage(f"{step.name} ${{key}}", deps=deps, params=params, outs=outs)
        return {"foreach": f"${{derived.{step.name}}}", "do": stage}
    files = [_kept(path) if path == _FOLDER.raw else path for path in outs]
    stage = _stage(step.name, deps=deps, params=params, outs=[*files, _FOLDER.timing(step.name)])
    if step.name == "pareto":
        stage["metrics"] = [_uncached(METRICS)]
        stage["outs"].remove(figure := _uncached(copies(step.name, _FOLDER)[_FOLDER.figure]))
        stage["plots"] = [
            figure,
            _uncached(FRONT_PLOT, template="scatter", x="lambda1", y="ndcg"),
            _uncached(TRAINING_PLOT, x="epoch", y="valid_ndcg_sampled"),
        ]
    return stage


def _stage(words: str, **fields: Any) -> dict[str, Any]:
    fields["outs"] = [*fields.get("outs", []), *map(_uncached, copies(words, _FOLDER).values())]
    # Some shells would stay between DVC and the stage, which finds the worker by its parent's id.
    return {"cmd": f"exec sh pipeline/run.sh stage {words}", **_filled(fields)}


def _of_paper(name: str, stage: Stage) -> dict[str, Any]:
    steps = [step_named(step).module for step in stage.steps]
    fields = {
        "wdir": "..",
        "cmd": f"sh pipeline/run.sh paper {name}{' ${key}' if stage.foreach else ''}",
        "always_changed": stage.always,
        "deps": [*([] if stage.always else _code(f"paper.{name}", *steps)), *stage.reads],
        "params": [{"paper/params.yaml": list(stage.settings)}] if stage.settings else [],
        # Cached results would make `dvc pull` fail wherever these stages were never run.
        "outs": [_uncached(Path(path)) for path in stage.writes],
    }
    each = {"foreach": f"${{{stage.foreach}}}", "do": _filled(fields)}
    return each if stage.foreach else _filled(fields)


def _code(*modules: str) -> list[Path]:
    """List the files that these modules run. A folder stands for them where they fill it."""
    files = {file for module in modules for file in source_files(module, ROOTS)}
    whole = {file.parent for file in files if files.issuperset(_files_in(file.parent))}
    return sorted({file.parent if file.parent in whole else file for file in files})


def _files_in(folder: Path) -> Iterable[Path]:
    return (path for path in folder.iterdir() if not path.name.startswith((".", "__pycache__")))


def _kept(folder: Path) -> dict[str, Any]:
    """Keep DVC from emptying an output folder, with any files of the user's, before its stage."""
    return {folder.as_posix(): {"persist": True}}


def _uncached(path: Path, **options: str) -> dict[str, Any]:
    return {path.as_posix(): {"cache": False, **options}}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _dumped(stages: dict[str, Any]) -> str:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    Dumper.add_multi_representer(Path, lambda dumper, path: dumper.represent_str(path.as_posix()))
    return yaml.dump({"stages": stages}, Dumper=Dumper, sort_keys=False)
