import numpy as np
import polars as pl
import pytest

import stepout
from browser import page_at
from samples import QUICK, town_frames
from stepout.report.intervals import intervals


@pytest.mark.parametrize("width", [1280, 380])
def test_the_report_works_offline_and_fits_the_window(demo_run, width):
    with page_at("about:blank", width) as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((demo_run.path / "report.html").as_uri())
        assert demo_run.summary["chosen"] in page.inner_text("#finding")
        assert "every recommendation is taken up" in page.inner_text("header")
        assert "synthetic" in page.title()
        assert page.locator("#front .point").count() == demo_run.front.height - 2
        page.check("#scale")
        page.select_option("#x", "coverage")
        assert page.locator("#front .point").count() == demo_run.front.height
        assert page.text_content("#front .x-title") == "Coverage"
        page.locator("#front .point").first.focus()
        assert page.inner_text("#readout").startswith("diffnet_plain:")
        assert page.locator(".along svg").count() == page.locator(".flow").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (len(requests), errors) == (1, [])


def test_the_report_holds_no_ids_or_paths_and_users_text_stays_text(tmp_path):
    rows = town_frames()[0].with_columns(pl.all() + "-private")
    rows.rename({"user_id": "<b>who</b>"}).write_csv(tmp_path / "<img src=x>.csv")
    settings = [*QUICK, "experiment=quick", "dataset.columns.user=<b>who</b>"]
    stepout.run(tmp_path / "<img src=x>.csv", out="run", overrides=settings)
    html = (tmp_path / "run/report.html").read_text()
    assert "&lt;b&gt;who" in html
    assert not any(text in html for text in ("<b>who", "<img", "-private", str(tmp_path)))


def test_intervals_match_the_normal_ones_and_pairing_narrows_them():
    rng = np.random.default_rng(0)
    plain = rng.exponential(size=4000)
    other = 0.9 * plain + rng.normal(0, 0.05, 4000)
    found = intervals("m", {"plain": plain, "other": other}, {"plain": "plain", "other": "plain"})
    half = 1.96 * plain.std() / np.sqrt(4000)
    assert found["plain"]["m_low"] == pytest.approx(plain.mean() - half, abs=half / 5)
    assert found["plain"]["m_high"] == pytest.approx(plain.mean() + half, abs=half / 5)
    assert found["plain"]["m_change"] is None
    assert -0.105 < found["other"]["m_change_low"] < -0.1 < found["other"]["m_change_high"] < -0.095
