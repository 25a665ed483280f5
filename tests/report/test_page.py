import html
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stepout
from samples import BRIEF, ONE_MODEL, ROOT, town_frames
from stepout.report import glossary
from stepout.report.closing import closing
from stepout.report.finding import finding
from stepout.report.front import undominated
from stepout.report.intervals import intervals
from stepout.report.page import page as render

PHONE, DESKTOP = 360, 1280
A4_WITHIN_MARGINS = 700
DOTS_ON_THE_BAND = """[...document.querySelectorAll("#front .point")].map(dot => {
    const box = dot.getBBox(), x = box.x + box.width / 2, y = box.y + box.height / 2;
    const corners = [...document.querySelector("#front .front").points];
    return corners.some(corner => Math.hypot(corner.x - x, corner.y - y) < 0.01);
})"""


@pytest.fixture
def address(demo_run):
    return (demo_run.path / "report.html").as_uri()


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector, "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    )


def middle(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def described(page):
    return page.inner_text("#readout b").split()[0] if page.is_visible("#readout") else None


def drawn(run):
    return run.front.drop_nulls("objective")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_report_works_offline_and_fits_the_window(page_at, demo_run, address, width):
    with page_at("about:blank", width) as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(address)
        assert demo_run.summary["chosen"] in page.inner_text("#shipped")
        assert "every recommendation is taken up" in page.inner_text("header")
        assert "synthetic" in page.title()
        assert page.locator("#front .point").count() == drawn(demo_run).height
        page.check("#baselines")
        page.select_option("#x", "coverage")
        assert page.locator("#front .point").count() == demo_run.front.height
        assert page.text_content("#front .x-title") == "Coverage"
        page.locator("#front .point").first.focus()
        assert described(page) == "diffnet_plain"
        assert page.locator(".along svg").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (len(requests), errors) == (1, [])


@pytest.mark.parametrize("way", ["back", "reload"])
def test_the_menus_and_the_chart_come_back_together(page_at, demo_run, address, way):
    with page_at(address) as page:
        page.select_option("#x", "coverage")
        page.select_option("#y", "reach")
        page.check("#baselines")
        if way == "back":
            page.goto((demo_run.path / "summary.json").as_uri())
            page.go_back()
        else:
            page.reload()
        assert [page.input_value("#x"), page.input_value("#y")] == ["coverage", "reach"]
        assert page.locator("#front :is(.x-title, .y-title)").all_text_contents() == [
            "Coverage",
            "Reach",
        ]
        assert page.is_checked("#baselines")
        assert page.locator("#front .point").count() == demo_run.front.height


def test_an_address_that_names_no_metric_gives_the_usual_chart(page_at, address):
    with page_at(f"{address}#y=constructor") as page:
        assert page.text_content("#front .y-title") == "Accuracy (NDCG)"


def test_the_pointer_finds_each_dot_and_no_figures_stay_behind(page_at, demo_run, address):
    with page_at(address) as page:
        page.locator("#front").scroll_into_view_if_needed()
        dots = boxes(page, "#front .point")
        for name, dot in zip(drawn(demo_run)["point"], dots, strict=True):
            page.mouse.move(*middle(dot))
            assert described(page) == name
        ends = [(middle(bar)[0], bar["top"] + 1) for bar in boxes(page, "#front .error")]
        far = [
            end for end in ends if all(np.hypot(*np.subtract(end, middle(d))) > 30 for d in dots)
        ]
        page.mouse.move(*far[0])
        assert described(page) is None


@pytest.mark.parametrize("chart", ["#front", ".along:last-child"])
@pytest.mark.parametrize("edge", ["start", "end"])
def test_a_taps_figures_appear_on_the_screen(page_at, demo_run, address, chart, edge):
    with page_at(address, PHONE, 600, touch=True) as page:
        page.eval_on_selector(chart, "(node, block) => node.scrollIntoView({block})", edge)
        dots = boxes(page, f"{chart} .point")
        for name, dot in zip(drawn(demo_run)["point"], dots, strict=True):
            page.touchscreen.tap(*middle(dot))
            (box,) = boxes(page, "#readout")
            assert described(page) == name
            assert 0 <= box["left"] < box["right"] <= PHONE
            assert 0 <= box["top"] < box["bottom"] <= 600


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_dots_are_labelled_and_the_front_and_the_starts_marked(
    page_at, demo_run, address, width
):
    rows = drawn(demo_run)
    with page_at(f"{address}#x=lambda1&y=ndcg", width) as page:
        labels = page.locator("#front .label").all_text_contents()
        words = sorted(label.removesuffix(", chosen") for label in labels)
        assert words == ["1", "2", "plain", "plain", "plain", "α=1", "α=3"]
        assert sum(label.endswith(", chosen") for label in labels) == 1
        for a, b in combinations(boxes(page, "#front .label"), 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1
        starts = page.eval_on_selector_all("#front rect.point", "all => all.map(n => n.ariaLabel)")
        assert starts == ["diffnet_plain", "joint_plain", "blend_plain"]
        for y, values in (("ndcg", rows["ndcg"]), ("max_exposure", -rows["max_exposure"])):
            page.select_option("#y", y)
            on_the_band = page.evaluate(DOTS_ON_THE_BAND)
            assert on_the_band == undominated(np.c_[rows["lambda1"], values]).tolist()


@pytest.mark.parametrize(
    ("media", "width"),
    [("print", A4_WITHIN_MARGINS), ("screen", PHONE), ("screen", 800), ("screen", 1041)],
)
def test_no_table_loses_a_column(page_at, demo_run, address, media, width):
    with page_at(address, width) as page:
        page.emulate_media(media=media)
        figures = boxes(page, "#points td")
        assert len(figures) == demo_run.front.height * page.locator("#x option").count()
        cells = figures + boxes(page, ":is(.flow, #communities) td")
        assert all(0 <= cell["left"] < cell["right"] <= width for cell in cells)
        overflowing = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).length"
        assert page.eval_on_selector_all("td", overflowing) == 0


def test_in_print_the_diagonal_is_dark_and_the_chart_fits_the_paper(page_at, address):
    with page_at(address, PHONE) as page:
        page.evaluate("""addEventListener("beforeprint", () => {
            window.printedWidth = document.querySelector("#front svg").viewBox.baseVal.width;
        })""")
        page.pdf()
        assert page.evaluate("printedWidth") == A4_WITHIN_MARGINS
        page.emulate_media(media="print")
        colours = page.eval_on_selector_all(
            ".flow .own", "cells => cells.map(cell => getComputedStyle(cell).color)"
        )
        # Printers often leave out backgrounds, and light figures would vanish with them.
        assert max(int(part) for colour in colours for part in re.findall(r"\d+", colour)) < 80


def with_choice(run, chosen, **facts):
    """Return the run's front, summary and page as they would be had it chosen this point."""
    front = run.front.with_columns(chosen=pl.col("point").eq_missing(chosen))
    summary = run.summary | {"chosen": chosen, "against": chosen and {"point": "blend_plain"}}
    summary |= facts
    flows = dict.fromkeys(front["point"], np.eye(3))
    return front, summary, render(front, summary, {}, np.eye(3), flows, "Some lists change.")


def words_in(source, tag, attribute=""):
    inside = re.search(rf"<{tag}[^>]*{attribute}[^>]*>(.*?)</{tag}>", source, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inside)).split())


def test_the_top_gives_every_goal_and_the_terminal_the_same_finding(demo_run):
    plain, chosen = demo_run.front.filter(model="blend")[[0, -1]].to_dicts()
    front, summary, source = with_choice(demo_run, chosen["point"])
    top, sentence = words_in(source, "header"), " ".join(finding(front, summary))
    assert sentence in top
    assert closing(front, summary).splitlines()[-1].startswith(sentence)
    assert "cross_community" in closing(front, summary).splitlines()[2]
    for goal in ("cross_community", "reach", "coverage", "cross_hr"):
        change = chosen[goal] / plain[goal] - 1
        assert f"{plain[goal]:.1%} → {chosen[goal]:.1%} {change:+.1%}" in top
    assert "Some lists change." in top
    assert re.search(r"choose\.point=(\w+)", top)[1] in set(front["point"]) - {chosen["point"]}


@pytest.mark.parametrize("chosen", ["blend_plain", None])
def test_without_a_trade_no_other_points_gains_are_shown(demo_run, chosen):
    source = with_choice(demo_run, chosen)[2]
    top = words_in(source, "header")
    assert not any(sign in top for sign in ("→", "+", "Some lists change."))
    assert ("Ship recommendations.csv" in top) == (chosen is not None)
    assert "Chosen lists" not in source


def test_each_communitys_crossing_stands_beside_its_history(demo_run):
    shares = {"history": [0.11, 0.12], "plain": [0.21, 0.22], "chosen": [0.31, 0.32]}
    facts = {"communities": {"users": [70, 50], **shares}, "history_crossing": 0.115}
    source = with_choice(demo_run, drawn(demo_run)["point"][-1], **facts)[2]
    assert (
        "Own history Plain lists Chosen lists A 70 11.0% 21.0% 31.0% B 50 12.0% 22.0% 32.0%"
    ) in words_in(source, "table", 'id="communities"')
    assert "own history it is 11.5%" in words_in(source, "header")


def test_the_page_counts_the_lists_that_change(town):
    pairs = town_frames()[0]
    scored = pairs.select("user_id").unique().join(pairs.select("item_id").unique(), how="cross")
    scored = scored.sort(pl.all()).with_columns(score=np.random.default_rng(0).random(len(scored)))
    settings = ["rerank.points=2", "choose.point=given_balanced_1", "tracking.enabled=false"]
    run = stepout.rerank(**town, candidates=scored, out="run", overrides=settings)
    before, after = (
        set(pl.read_parquet(f"run/lists/{point}.parquet")["user", "item"].rows())
        for point in ("given_plain", "given_balanced_1")
    )
    users = {user for user, _ in after - before}
    top = words_in(Path("run/report.html").read_text("utf-8"), "header")
    assert f"The list changes for {len(users)} of {len(dict(after))} users" in top
    assert run.summary["chosen"] in top


def test_every_model_and_every_reason_to_drop_a_row_is_explained(demo_run):
    section = (ROOT / "docs/tables.md").read_text("utf-8").split("## What is dropped")[1]
    reasons = re.findall(
        r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section.split("\n## ")[0], re.M))
    )
    assert "dislikes" in reasons
    assert set(reasons) <= set(glossary.DROP_REASONS)
    models = [path.stem for path in (ROOT / "conf/model").glob("*.yaml")]
    assert len({*glossary.model_meanings([*models, "Unknown"]).values()}) == len(models) + 1
    text = words_in((demo_run.path / "report.html").read_text("utf-8"), "body")
    assert all(glossary.DROP_REASONS[reason] in text for reason in demo_run.summary["dropped"])
    assert "the higher α is" in text
    meanings = glossary.model_meanings(demo_run.front["model"].to_list())
    assert all(meaning in text for meaning in meanings.values())
    assert "blend is the best items of “joint”" in text


def test_the_report_holds_no_ids_or_paths_and_users_text_stays_text(tmp_path):
    rows = town_frames()[0].with_columns(pl.all() + "-private")
    rows.rename({"user_id": "<b>who</b>"}).write_csv(tmp_path / "<img src=x>.csv")
    settings = [*BRIEF, *ONE_MODEL, "dataset.columns.user=<b>who</b>"]
    stepout.run(tmp_path / "<img src=x>.csv", out="run", overrides=settings)
    source = (tmp_path / "run/report.html").read_text()
    assert "&lt;b&gt;who" in source
    assert not any(text in source for text in ("<b>who", "<img", "-private", str(tmp_path)))


def test_intervals_match_the_normal_ones_and_pairing_narrows_them():
    rng = np.random.default_rng(0)
    plain = rng.exponential(size=4000)
    other = 0.9 * plain + rng.normal(0, 0.05, 4000)
    per_user = {"plain": plain, "other": other}
    found = intervals("m", per_user, dict.fromkeys(per_user, "plain"), np.ones(4000))
    half = 1.96 * plain.std() / np.sqrt(4000)
    assert found["plain"]["m_low"] == pytest.approx(plain.mean() - half, abs=half / 5)
    assert found["plain"]["m_high"] == pytest.approx(plain.mean() + half, abs=half / 5)
    assert found["plain"]["m_change"] is None
    assert -0.105 < found["other"]["m_change_low"] < -0.1 < found["other"]["m_change_high"] < -0.095
