"""dvc.yaml and params.yaml against the code that they describe."""

from pathlib import Path

import grimp
import pytest
import yaml

from samples import ROOT, settings_with
from stepout.engine.plan import plan
from stepout.runs.folder import Folder

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
STEPS = plan(settings_with(), Folder(Path("runs/demo")))
# These shape no result.
PLUMBING = (
    "arrays atomic config digests errors folder progress data.limits steps.execution steps.machine"
)
IMPORTED_UNUSED = {
    "steps.store": ["points", "models.vectors", "graph.base", "ranking.lists"],
    "metrics.accuracy": ["ranking.lists"],
}
DERIVED = yaml.safe_load((ROOT / "params.yaml").read_text())["derived"]


def stage_of(step):
    if step.point is None:
        return STAGES[step.name]
    names = (name for name in STAGES if name.startswith(step.name))
    return next(STAGES[name]["do"] for name in names if step.point.name in DERIVED[name])


def paths(entries, step):
    texts = (entry if isinstance(entry, str) else next(iter(entry)) for entry in entries)
    point = step.point.name if step.point else ""
    return {Path(t.replace("${dataset.name}", "demo").replace("${item}", point)) for t in texts}


def covered(path, deps):
    return bool({path, *path.parents} & deps)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.label)
def test_each_stage_declares_its_steps_files_and_settings(step):
    stage = stage_of(step)
    assert [path for path in step.reads if not covered(path, paths(stage["deps"], step))] == []
    assert {path for path in paths(stage["outs"], step) if path.parts[0] == "runs"} == {
        *step.writes
    }
    assert set(step.settings) <= set(stage.get("params", []))


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("stepout", exclude_type_checking_imports=True, cache_dir=None)
    for module in PLUMBING.split():
        graph.remove_module(f"stepout.{module}")
    for importer, modules in IMPORTED_UNUSED.items():
        for module in modules:
            graph.remove_import(importer=f"stepout.{importer}", imported=f"stepout.{module}")
    return graph


@pytest.mark.parametrize("step", {step.name: step for step in STEPS}.values(), ids=lambda s: s.name)
def test_each_stage_lists_the_code_that_it_runs(step, imports):
    script, deps = f"stepout.steps.{step.name}", paths(stage_of(step)["deps"], step)
    files = [
        Path("src", *name.split(".")) for name in {script} | imports.find_upstream_modules(script)
    ]
    files = [path if (ROOT / path).is_dir() else path.with_suffix(".py") for path in files]
    assert sorted(str(path) for path in files if not covered(path, deps)) == []
    assert all((ROOT / path).exists() for path in deps if path.parts[0] != "runs")


def test_training_depends_on_no_test_data_and_no_plotting():
    deps = " ".join(STAGES["train"]["do"]["deps"])
    assert "src/stepout/models" in deps
    assert "test.npz" not in deps
    assert "report" not in deps
