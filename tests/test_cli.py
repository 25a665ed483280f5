import io
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import QUICK, town_frames
from stepout.cli.main import main
from stepout.compose import composed


def test_help_has_examples_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stepout", "--help"],
        capture_output=True,
        text=True,
    )
    assert "stepout run --interactions" in done.stdout
    assert "numpy" not in done.stderr


def test_run_says_what_it_read_and_chose_and_recommend_prints_csv(capsys):
    town_frames()[0].with_columns(pl.col("user_id").replace("u1", "-x_1")).write_csv("a.csv")
    main(["run", *QUICK[:2], "--interactions", "a.csv", "--out", "run", *QUICK[2:]])
    out, err = capsys.readouterr()
    assert "user = 'user_id', item = 'item_id'" in err
    assert "Chosen: " in out
    assert "recommendations.csv" in out
    main(["recommend", "run", "--user", "-x_1", "--user", "u2", "-n", "2"])
    lists = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert lists.select("user", "rank").rows() == [("-x_1", 1), ("-x_1", 2), ("u2", 1), ("u2", 2)]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--out", "run", "alpah=1"],
        ["run", "--out", "run", "--interactions", "none.csv"],
        ["run", "--out", "run", "--links", "none.csv"],
        ["run", "--out", "run", "--interactions", "none.csv", "dataset=yelp"],
        ["recommend", "."],
        ["ui"],
    ],
)
def test_bad_input_exits_with_status_2_and_one_line(words, capsys):
    with pytest.raises(SystemExit) as stop:
        main(words)
    out, err = capsys.readouterr()
    assert (stop.value.code, out, err.count("\n")) == (2, "", 1)


@given(st.text("aé (),=:\\${}'", min_size=1, max_size=8))
def test_a_path_needs_no_quoting(name):
    assert composed([f"dataset.path=/my {name}"])["dataset"]["path"] == f"/my {name}"
