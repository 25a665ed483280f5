"""The manual's examples run as they are written, and print what it shows."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import stepout
from manual import FIRST_RUN, WITH_EXAMPLES, follow, outline, prepare
from samples import ROOT, settings_with
from stepout.settings import compose
from stepout.settings.points import all_points

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WRITTEN = {
    "README.md": ["RUN/recommendations.csv", "RUN/report.html"],
    "docs/refresh.md": ["NEXT/recommendations.csv"],
    "docs/tuning.md": ["STUDY/trials.csv", "STUDY/best.json", "STUDY/study.json"],
    "docs/any-recommender.md": ["ALS/recommendations.csv"],
    "docs/graphs.md": ["STUDY/suggested_edges.csv", "STUDY/growth.png", "STUDY/epidemics.png"],
}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    prepare(folder)
    return folder


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_print_what_the_page_shows(page, start):
    shutil.copytree(start, ".", dirs_exist_ok=True)
    shorter = ["train.max_epochs=10"] if page == "docs/extending.md" else []
    examples = [example for example in follow(page, *shorter) if example.shown is not None]
    marked = (ROOT / page).read_text("utf-8").count("```text varies")
    assert sum(example.varies for example in examples) == marked > 0
    for example in examples:
        if example.code == "dvc repro\n":  # reports/demo may hold a developer's experiment
            assert outline(example.printed)[:2] == outline(example.shown)[:2]
            rows = example.shown.split("\n\n")[1].splitlines()[1:]
            assert {row.split()[0] for row in rows} == {p.name for p in all_points(settings_with())}
        elif example.varies:
            assert outline(example.printed) == outline(example.shown), example.code
        else:
            assert example.printed == example.shown, example.code
    assert [name for name in WRITTEN.get(page, []) if not Path(name).exists()] == []
    if page == "docs/refresh.md":
        assert stepout.load("NEXT").summary["changes"]["lists"]["share_kept"] > 0.8
    if page == "docs/graphs.md":
        assert Path("STUDY/suggested_edges.csv").read_text("utf-8").count("\n") == 101


def test_the_pages_start_from_the_run_that_they_describe():
    assert f"```sh\n{FIRST_RUN}\n```" in (ROOT / "docs/your-data.md").read_text("utf-8")


def test_the_sample_never_replaces_a_readers_own_file():
    Path("friends.csv").write_text("mine", "utf-8")
    with pytest.raises(SystemExit, match=r"friends\.csv is here already"):
        runpy.run_path(str(ROOT / "docs/sample.py"))
    assert [path.read_text("utf-8") for path in Path().iterdir()] == ["mine"]


def test_a_loose_comparison_still_sees_rows_columns_and_messages():
    shown = "user  item  score\nu1    i5    0.25  chosen\n\nShip these lists.\n"
    assert outline(shown) == outline("user item score\nu1 i17 -1.5\n\nShip these 3 lists.\n")
    for old, new in (("score", "rank"), ("0.25", ""), ("\n\n", "\nu2 i1 1\n\n"), ("Ship", "Keep")):
        assert outline(shown.replace(old, new)) != outline(shown)


def test_every_setting_is_in_the_docs():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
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


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]|₁", "", title.lower()).replace(" ", "-") for title in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"](docs/{page.name}) |" not in readme] == []


def test_the_changelog_opens_with_this_version():
    assert f"# Changelog\n\n## {stepout.__version__}\n" in PAGES[1].read_text("utf-8")
