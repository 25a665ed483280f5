import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stepout
from samples import ROOT, town_frames
from stepout.cli.main import main
from stepout.report.turnover import new_items, turnover_sentence
from stepout.serving.terminal import printable, side_by_side

ROWS, LINKS = town_frames()
SETTINGS = ["rerank.points=2", "evaluation.n=5", "tracking.enabled=false"]


def reranked(out="run", **tables):
    """Re-rank the scores of a system that knows the four planted groups."""
    users, items = np.divmod(np.arange(120 * 80), 80)
    score = (users % 4 == items % 4) + np.random.default_rng(0).normal(0, 0.4, len(users))
    scored = pl.DataFrame({"user": users, "item": items, "score": score})
    scored = scored.with_columns(user=pl.format("u{}", "user"), item=pl.format("i{}", "item"))
    return stepout.rerank(ROWS, LINKS, candidates=scored, out=out, overrides=SETTINGS, **tables)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return reranked(tmp_path_factory.mktemp("shown") / "run")


def columns(text, user):
    """Return the title and the entries of each column in a user's block."""
    lines = text.split(f"User {user}, ")[1].split("\n\n")[0].splitlines()[1:]
    cut = ([line[start : start + 32].rstrip() for line in lines] for start in (0, 34, 68))
    return [(title, [entry for entry in entries if entry]) for title, *entries in cut if title]


def flat(text):
    return " ".join(text.split())


def test_the_evaluated_lists_stand_beside_the_history_with_what_is_new_and_outside(run):
    point = run.front.drop_nulls("rerank")["point"][-1]
    users = [f"u{user}" for user in range(1, 120)]
    text = run.show(users, point)
    stored = [
        pl.read_parquet(run.path / f"lists/{name}.parquet") for name in ("given_plain", point)
    ]
    marks = set()
    for user in users:
        (_, history), (_, before), (title, after) = columns(text, user)
        old, new = (table.filter(user=user)["item"].to_list() for table in stored)
        assert [[entry[5:] for entry in entries] for entries in (before, after)] == [old, new]
        assert [entry[0] == "+" for entry in after] == [item not in old for item in new]
        assert {entry[5:] for entry in history[:5]} <= set(ROWS.filter(user_id=user)["item_id"])
        outside = [int(item[1:]) % 4 != int(user[1:]) % 4 for item in new]
        assert [entry[1] == "*" for entry in after] == outside
        assert title == f"After: {sum(outside)} of 5 outside"
        marks |= {entry[:2] for entry in after}
    assert {"  ", "+*"} <= marks


def test_the_letters_are_those_of_the_flow_tables(demo_run):
    point = demo_run.front.drop_nulls("rerank")["point"][-1]
    users = pl.read_parquet(demo_run.path / f"lists/{point}.parquet")["user"].unique()
    text = demo_run.show(users, point)
    flow = np.load(demo_run.path / f"metrics/{point}.npz")["flow"]
    letters, counted = [*"ABCDEFGH"[: len(flow) - 1], "-"], np.zeros_like(flow)
    for user in users:
        home = re.search(rf"User {user}, in (?:community (\w))?", text)[1] or "-"
        for entry in columns(text, user)[2][1]:
            counted[letters.index(home), letters.index(entry[2])] += 1
    np.testing.assert_array_equal(counted, flow)


def test_where_nothing_is_chosen_the_plain_lists_and_the_communities_are_shown(run):
    text = run.show()
    assert "No point is chosen" in flat(text)
    assert (text.count("\nUser "), text.count("List: "), text.count("After: ")) == (3, 3, 0)
    described = re.findall(r"^[A-H]  30 users: (.*)$", text, re.MULTILINE)
    groups = [{int(item[1:]) % 4 for item in items.split("; ")} for items in described]
    assert sorted(groups, key=min) == [{0}, {1}, {2}, {3}]


def test_a_released_folder_whose_plain_lists_are_chosen_is_shown_without_torch():
    with tarfile.open(ROOT / "tests/fixtures/f6d1e65.tar.xz") as archive:
        archive.extractall(filter="data")
    command = [sys.executable, "-X", "importtime", "-m", "stepout", "show", "run", "--user", "u7"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "torch" not in done.stderr
    assert "the lists of joint_plain, the chosen point" in flat(done.stdout)
    _, (_, entries) = columns(done.stdout, "u7")
    listed = pl.read_parquet("run/lists/joint_plain.parquet").filter(user="u7")
    names = dict(pl.read_parquet("run/clean/items.parquet").rows())
    assert [entry[5:] for entry in entries] == [names[item] for item in listed["item"]]
    assert "After: " in stepout.load("run").show(point="joint_lambda1_2")


def test_a_name_cannot_command_the_terminal(capsys):
    names = [f"\x1b[2J\u202e\n{item}" for item in range(80)]
    reranked(items=pl.DataFrame({"item": [f"i{item}" for item in range(80)], "name": names}))
    capsys.readouterr()
    main(["show", "run"])
    out = capsys.readouterr().out
    assert r"\x1b[2J\u202e" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize("words", [["--user", "-nobody"], ["--point", "none"]])
def test_an_unknown_user_or_point_is_refused(demo_run, words, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["show", str(demo_run.path), *words])
    out, err = capsys.readouterr()
    assert (stop.value.code, out, err.count("\n")) == (2, "", 1)
    assert words[1] in err


def test_a_changed_list_file_is_named(run):
    run = stepout.load(shutil.copytree(run.path, "run"))
    Path("run/lists/given_plain.parquet").write_bytes(Path("run/lists/random.parquet").read_bytes())
    with pytest.raises(stepout.StepoutError, match=r"given_plain\.parquet"):
        run.show()


@given(st.text())
def test_any_text_becomes_one_printable_line(text):
    assert printable(text).isprintable()
    assert printable(text) == text or not text.isprintable()


def test_columns_stay_aligned_beside_wide_and_long_names():
    lines = side_by_side([["東京", "e\u0301", "a long name, part 2"], ["x", "y", "z"]], 12)
    assert lines == ["東京          x", "e\u0301             y", "a long...t 2  z"]


def test_only_new_items_count_as_a_change():
    before = np.array([[0, 1], [0, 1], [-1, -1], [0, 1]])
    after = np.array([[1, 0], [0, 2], [-1, -1], [3, 4]])
    assert turnover_sentence(new_items(before, after)[1]) == (
        "The list changes for 2 of 3 users (67%). "
        "Those users get 1.5 new items on average, and 99% of them at most 2."
    )
    assert turnover_sentence(new_items(before, before)[1]) == "All 3 users keep the same items."
