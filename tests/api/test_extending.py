"""Researchers' own code, from outside the checkout."""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import stepout
from samples import BRIEF, ONE_MODEL, QUICK, ROOT, write_town
from stepout.errors import SettingsError
from stepout.settings.compose import composed
from stepout.source_code import source_files

SCRIPT, OBJECTIVE = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL
)[:2]
ALONE = [*QUICK, "blend=false", "rerank=none", "alpha=null"]


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A user's file in the current folder, which takes its scale from another."""
    name = f"mine_{tmp_path.name}"
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path(f"{name}_scale.py").write_text("SCALE = 0.01\n", "utf-8")
    code = SCRIPT.replace("settings.scale", "SCALE * 100 * settings.scale")
    Path(f"{name}.py").write_text(f"from {name}_scale import SCALE\n{code}\n{OBJECTIVE}", "utf-8")
    return name


def test_the_script_in_the_docs_draws_a_front():
    shorter = 'out="MF", tracking={"enabled": False}, train={"max_epochs": 2}, blend=False)'
    Path("mf.py").write_text(SCRIPT.replace('out="MF")', shorter), "utf-8")
    write_town(Path())
    done = subprocess.run([sys.executable, "mf.py"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "Factorisation_alpha3" in stepout.load("MF").front["point"]
    assert Path("MF/pareto.png").exists()


def test_an_edit_to_a_named_model_retrains_it_and_nothing_else_does(module, town, capsys):
    def run():
        settings = [*ALONE, f"model={module}.Factorisation", f"objective={module}.favour_hubs"]
        front = stepout.run(**town, out="run", overrides=[*settings, "model.scale=0.02"]).front
        return front, capsys.readouterr().err.count("Trained ")

    first, trained = run()
    assert first["point"][:2].to_list() == [
        "Factorisation_plain",
        "Factorisation_favour_hubs_alpha3",
    ]
    assert first["lambda1"][0] != first["lambda1"][1]
    assert (trained, run()[1]) == (2, 0)
    Path(f"{module}_scale.py").write_text("SCALE = 0.50\n", "utf-8")
    second, trained = run()
    assert trained == 2
    assert not second.equals(first)


def test_classes_that_one_function_made_are_told_apart(town):
    from stepout.models.diffnet import DiffNet

    def scaled(factor):
        class Scaled(DiffNet):
            def loss(self, batch):
                return factor * super().loss(batch)

        return Scaled

    fronts = [
        stepout.run(
            **town,
            out="run",
            model=scaled(factor),
            overrides=[*ALONE, "sweep=[]", "train.max_epochs=4"],
        ).front
        for factor in (1, 0)
    ]
    ours = stepout.run(**town, overrides=[*ALONE, "sweep=[]", "train.max_epochs=4"]).front
    assert fronts[0]["ndcg"].equals(ours["ndcg"])
    assert not fronts[1]["ndcg"].equals(ours["ndcg"])


def test_a_named_model_is_reranked_and_trains_on_dask(module, town):
    settings = [*BRIEF, f"rerank.model={module}.Factorisation", "sweep=[]", "alpha=null"]
    local = stepout.run(**town, out="run", overrides=settings).front
    assert local["model"].to_list()[:5] == ["diffnet", "Factorisation", "blend", "blend", "blend"]
    assert local["rerank"].count() == 2
    shutil.rmtree("run/models")
    assert stepout.run(**town, out="run", overrides=[*settings, "runner=dask"]).front.equals(local)


def test_a_run_folder_never_has_its_code_imported(module, town):
    named = f"model={module}.Factorisation"
    lists = stepout.run(
        **town, out="run", overrides=[*BRIEF, "experiment=quick", "sweep=[]", named]
    ).recommend()
    assert stepout.run(**town, like="run", overrides=[named]).recommend().equals(lists)
    Path(f"{module}.py").write_text("raise SystemExit('imported')", "utf-8")
    del sys.modules[module]
    assert stepout.load("run").recommend().equals(lists)
    with pytest.raises(SettingsError, match="never trusted"):
        stepout.run(**town, like="run")
    assert (
        "diffnet_plain"
        in stepout.run(**town, out="run", overrides=[*BRIEF, *ONE_MODEL]).front["point"]
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model=nowhere.Model", "Could not import nowhere.Model"),
        ("model={}.Missing", "Could not import"),
        ("model={}.favour_hubs", "subclass of stepout.models.base.Model"),
        ("model={}.Factorisation model.scales=1", "model.scales"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(module, setting, message):
    with pytest.raises(SettingsError, match=message):
        stepout.run(out="run", overrides=setting.format(module).split())
    assert not Path("run").exists()


@pytest.mark.parametrize("setting", ["model", "rerank.model"])
@pytest.mark.parametrize("value", ["abc", "true", "[1]"])
def test_a_value_of_the_wrong_kind_is_refused_before_any_work(module, setting, value):
    group = "model" if setting == "model" else f"model@{setting}"
    with pytest.raises(SettingsError, match=rf"setting {setting}\.scale=.*a number"):
        stepout.run(
            out="run", overrides=[f"{group}={module}.Factorisation", f"{setting}.scale={value}"]
        )
    assert not list(Path("run").rglob("raw"))


def test_an_object_in_place_of_a_function_is_refused():
    with pytest.raises(SettingsError, match="not a partial object"):
        stepout.run(objective=partial(max, 1))


def test_an_override_beats_what_is_inherited_where_the_model_is_reranked_itself(module):
    overrides = [f"model={module}.Factorisation", "experiment=quick", "model.dim=4"]
    values = composed(overrides, inherited={"model.dim": 8, "rerank.model.dim": 8})
    assert values["model"]["dim"] == 4


@pytest.mark.parametrize(
    "code",
    ["if not TYPE_CHECKING:\n import b", "if typing.TYPE_CHECKING:\n import c\nelse:\n import b"],
)
def test_an_import_that_runs_counts_beside_one_for_type_checking(code, tmp_path):
    for name, text in {"a": code, "b": "", "c": ""}.items():
        (tmp_path / f"{name}.py").write_text(text, "utf-8")
    assert [file.stem for file in source_files("a", [tmp_path])] == ["a", "b"]
