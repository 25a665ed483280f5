"""The Pareto chart in a browser, for it rests on no public interface of MLflow."""

import shutil
import tarfile
from pathlib import Path
from urllib.parse import urljoin

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from samples import ROOT
from stepout.tracking import ui
from stores import log, logged, served

WIDTH, HEIGHT = 1280, 800
PATIENCE = 90_000
DOTS = ".scatterlayer .point"


@pytest.fixture(scope="module")
def home(demo_run, tmp_path_factory):
    """A store that was moved after the demo was logged to it."""
    first = tmp_path_factory.mktemp("first")
    log(demo_run, first)
    return Path(shutil.move(first, tmp_path_factory.mktemp("moved")))


@pytest.fixture(scope="module")
def address(home):
    with served(home) as (_, address):
        yield address


@pytest.fixture(scope="module")
def page(page_at, address):
    """MLflow's page takes seconds to load, so the tests share it, and the last one scrolls it."""
    with page_at(address, WIDTH, HEIGHT) as page:
        yield page


@pytest.fixture
def trained(demo_run):
    return demo_run.front.filter(pl.col("objective").is_not_null())


def chart_of(page, trained, metric="lambda1"):
    """Wait until the page has that chart, with a dot for each trained point."""
    title = page.locator(".xtitle", has_text=metric)
    chart = page.locator(".js-plotly-plot").filter(has=title)
    expect(chart.locator(DOTS)).to_have_count(trained.height, timeout=PATIENCE)
    expect(chart.locator(".ytitle")).to_have_text("ndcg")
    return chart


def test_one_large_chart_is_in_sight_and_its_dots_do_not_overlap(page, trained):
    chart = chart_of(page, trained)
    page.screenshot(path="mlflow.png")
    expect(chart).to_be_in_viewport(ratio=1)
    box = chart.bounding_box()
    assert box["width"] > WIDTH / 2
    assert box["height"] > HEIGHT * 3 / 8
    dots = [dot.bounding_box() for dot in chart.locator(DOTS).all()]
    places = np.array([(dot["x"], dot["y"]) for dot in dots])
    assert pdist(places).min() >= dots[0]["width"]
    assert (np.ptp(places, axis=0) > (box["width"] * 0.6, box["height"] * 0.6)).all()


def test_each_curve_has_a_colour_and_the_chosen_point_another(page, trained):
    chart = chart_of(page, trained)
    names = chart.evaluate("chart => chart.data[0].customdata.map(run => run[1])")
    fills = chart.locator(DOTS).evaluate_all("dots => dots.map(dot => dot.style.fill)")
    dots = trained.join(pl.DataFrame({"point": names, "fill": fills}), "point")
    kinds = dots.select(
        kind=pl.when("chosen").then(pl.lit("chosen")).otherwise("model"), fill="fill"
    )
    assert kinds["kind"].n_unique() == kinds["fill"].n_unique() == kinds.n_unique() == 4


def test_reload_and_back_keep_the_chart(page, trained):
    box = chart_of(page, trained).bounding_box()
    page.reload()
    assert chart_of(page, trained).bounding_box() == box
    page.get_by_role("link", name=trained["point"][0]).click()
    expect(page.get_by_role("tab", name="Artifacts")).to_be_visible(timeout=PATIENCE)
    page.go_back()
    assert chart_of(page, trained).bounding_box() == box


def test_the_charts_for_reach_and_crossing_follow(page, trained):
    chart_of(page, trained)
    for metric in ("reach", "cross_community"):
        # MLflow draws a card only once it is about to come into sight, so this checks their order.
        page.get_by_role("heading", name=f"{metric} vs. ndcg").evaluate("h => h.scrollIntoView()")
        expect(chart_of(page, trained, metric)).to_be_in_viewport(ratio=1)


def test_a_moved_store_still_has_its_files(page, home, demo_run):
    figure = f"/get-artifact?path=pareto.png&run_uuid={logged(home)[1][0].info.run_id}"
    answer = page.request.get(urljoin(page.url, figure))
    assert answer.body() == (demo_run.path / "pareto.png").read_bytes()


def test_on_a_teams_server_one_click_brings_the_chart_back(
    page_at, address, trained, monkeypatch, capsys
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", urljoin(address, "/"))
    ui.serve(Path(), None)
    with page_at(capsys.readouterr().out.split()[-1]) as page:
        chart_of(page, trained)
        page.reload()
        with page.expect_popup(timeout=PATIENCE) as opened:
            page.get_by_role("link", name="Show the Pareto chart").click(timeout=PATIENCE)
        chart_of(opened.value, trained)


def test_a_store_of_the_released_code_opens_on_the_chart(page_at):
    with tarfile.open(ROOT / "tests/fixtures/f6d1e65.tar.xz") as archive:
        archive.extractall(filter="data")
    trained = pl.read_csv("run/front.csv").drop_nulls("objective")
    with served(".") as (_, address), page_at(address, WIDTH, HEIGHT) as page:
        expect(chart_of(page, trained)).to_be_in_viewport(ratio=1)
