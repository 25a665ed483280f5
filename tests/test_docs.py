"""The examples in the docs run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from samples import ROOT, settings_with, write_town
from stepout.cli.main import main
from stepout.settings import compose

# The examples give no settings, and at full length each would train nine models.
SHORTER = ["train.max_epochs=2", "sweep=[3]", "rerank.points=3", "tracking.enabled=false"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    write_town(tmp_path)
    monkeypatch.setattr(
        "stepout.api.settings.composed",
        lambda overrides, **more: compose.composed([*overrides, *SHORTER], **more),
    )

    def follow(examples):
        for language, code in examples:
            if language == "python":
                exec(code, {})
            else:
                for line in code.splitlines():
                    main(shlex.split(line)[1:])

    return follow


def test_from_two_csv_files_to_recommendations(follow, capsys):
    follow(blocks("docs/your-data.md"))
    out = capsys.readouterr().out
    assert "user,item,rank,score\nu1," in out
    assert "users in both runs" in out
    assert Path("NEXT/recommendations.csv").exists()


def test_the_readmes_python_example(follow, capsys):
    follow([block for block in blocks("README.md") if block[0] == "python"])
    assert "rank" in capsys.readouterr().out


def test_auditing_and_reranking_implicit(follow, capsys):
    follow(blocks("docs/any-recommender.md"))
    assert "user,item,rank,score\nu1," in capsys.readouterr().out
    assert Path("ALS/recommendations.csv").exists()


def test_the_graph_study(follow):
    follow(blocks("docs/graphs.md"))
    assert Path("STUDY/suggested_edges.csv").read_text(encoding="utf-8").count("\n") == 101


def test_every_setting_is_in_the_docs():
    page = (ROOT / "docs/settings.md").read_text()
    keys = {
        key
        for model in ("diffnet", "svdpp", "pinsage", "joint")
        for key in compose.flattened(settings_with(f"model={model}").values())
    }
    keys = {key.replace("rerank.model.", "model.") for key in keys}
    internal = {"name", "reader", "files", "downloads", "candidates"}

    def is_documented(key):
        """It stands in full, or by its last word in a row that speaks of its section."""
        section, _, word = key.rpartition(".")
        rows = re.findall(rf"^\|.*`{re.escape(section)}\.\*`.*$", page, re.MULTILINE)
        if section == "model":
            rows = re.findall(r"^\| (?:DiffNet|SVD\+\+|PinSage|Joint) .*$", page, re.MULTILINE)
        return f"`{key}`" in page or any(f"`{word}`" in row for row in rows)

    unlisted = {key for key in keys if not is_documented(key)}
    assert unlisted - {f"{s}.{word}" for s in ("dataset", "model") for word in internal} == {
        f"{group}.name" for group in ("objective", "rerank", "runner")
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
