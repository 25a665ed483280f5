import gzip
import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stepout
from samples import BRIEF, ONE_MODEL, ROOT, town_frames
from stepout import progress
from stepout.api.frames import as_paths
from stepout.cli.main import main
from stepout.data import limits
from stepout.errors import InputError
from stepout.settings.compose import composed

ONE = [*BRIEF, *ONE_MODEL]
STEPOUT = [sys.executable, "-m", "stepout"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd and a POSIX shell")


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
    main(["run", *BRIEF[:2], "--interactions", "a.csv", "--out", "run", *BRIEF[2:]])
    out, err = capsys.readouterr()
    assert "user = 'user_id', item = 'item_id'" in err
    assert "Chosen: " in out
    assert "Ship recommendations.csv. " in out
    assert "cross_community" in out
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


@contextmanager
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as file:
        yield file


@contextmanager
def pipe_of(content):
    """The content must fit into a pipe's buffer."""
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    with os.fdopen(reader, "rb"):
        yield f"/dev/fd/{reader}"


def test_a_run_finishes_and_a_failure_fails_though_nobody_listens(town):
    # The steps that say most run again, and the slow ones need not.
    stepout.run(town["interactions"], out="run", overrides=ONE)
    for name in ("clean/facts.json", "split/facts.json", "recommendations.parquet"):
        Path("run", name).unlink()
    with unread_pipe() as pipe:
        for table, status in (("none.csv", 2), (town["interactions"], 0)):
            command = [*STEPOUT, "run", "--interactions", table, "--out", "run", *ONE]
            assert subprocess.run(command, stdout=pipe, stderr=pipe).returncode == status
        assert len(stepout.load("run").recommend("u1")) == 10
        for words in (["recommend", "run"], ["--help"]):
            done = subprocess.run([*STEPOUT, *words], stdout=pipe, stderr=subprocess.PIPE)
            assert (done.returncode, done.stderr) == (0, b"")


def test_a_progress_bar_outlives_its_reader(monkeypatch):
    with unread_pipe() as pipe:
        monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(pipe, "utf-8"))
        with progress.progress("training", 2, "epoch") as bar:
            assert bar.display()


@posix
@pytest.mark.parametrize("command", ["run --out run", 'recommend "$RUN" > lists.csv'])
def test_a_limit_on_file_size_is_named(demo_run, command):
    # Without -B, Python could leave cut-off bytecode files behind.
    done = subprocess.run(
        ["sh", "-c", f'ulimit -f 4; "$0" -B -m stepout {command}', sys.executable],
        env=os.environ | {"RUN": str(demo_run.path), "PYTHONUNBUFFERED": "1"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"ulimit -f" in done.stderr


def in_cp1252(*command):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def test_under_cp1252_text_is_spelled_out_and_csv_stays_utf8():
    town_frames()[0].with_columns(pl.col("item_id") + "東").write_csv("a.csv")
    stepout.run("a.csv", out="r", overrides=ONE)
    assert b"lambda1 of an edge list" in in_cp1252(*STEPOUT, "--help")
    assert b"Chosen: " in in_cp1252(*STEPOUT, "run", "--interactions", "a.csv", "--out", "r", *ONE)
    assert "東" in in_cp1252(*STEPOUT, "recommend", "r").decode()


def test_the_last_stage_prints_its_table_under_cp1252(demo_run):
    Path("runs").mkdir()
    Path("runs/demo").symlink_to(demo_run.path)
    Path("params.yaml").write_text(json.dumps(demo_run.settings | {"derived": {}}), "utf-8")
    assert b"Chosen: " in in_cp1252(sys.executable, ROOT / "pipeline/stage.py", "track")


def test_a_remark_prints_in_any_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), "cp1252", newline=""))
    progress.say("λ₁ of é東")
    assert sys.stderr.buffer.getvalue() == b"lambda1 of \xe9\\u6771\n"


def saved(frame, form):
    file = io.BytesIO()
    getattr(frame, f"write_{form.removesuffix('.gz')}")(file)
    return gzip.compress(file.getvalue()) if form.endswith(".gz") else file.getvalue()


@posix
@pytest.mark.parametrize("form", ["csv", "csv.gz", "ndjson", "ndjson.gz", "parquet", "excel"])
def test_a_pipe_is_read_as_its_file_is(town, form):
    lists = town_frames(seed=1)[0]
    with pipe_of(saved(lists, form)) as pipe:
        assert stepout.audit(**town, lists=pipe).equals(stepout.audit(**town, lists=lists))


@posix
def test_a_run_reads_a_pipe(town):
    with pipe_of(town["interactions"].read_bytes()) as pipe:
        main(["run", "--interactions", pipe, "--out", "run", *ONE])
    assert stepout.load("run").summary["interactions"] == len(town_frames()[0])


@posix
def test_a_pipe_that_cannot_be_used_is_refused(monkeypatch):
    with pipe_of(b"a\n") as pipe, pytest.raises(InputError, match="is a pipe"):
        stepout.run(out="run", dataset={"exclude": pipe})
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    for content, message in ((b"", "Nothing came"), (b"a,b\n" * 3, "past the limit")):
        with (
            pipe_of(content) as pipe,
            pytest.raises(InputError, match=message),
            as_paths({"links": pipe}),
        ):
            pass


def test_an_input_whose_name_starts_with_a_tilde_is_taken_as_it_is():
    with as_paths({"interactions": "~$reviews.xlsx"}) as paths:
        assert paths == {"interactions": Path("~$reviews.xlsx")}
