import errno
import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import filelock
import numpy as np
import polars as pl
import pytest
from scipy.sparse import load_npz

import stepout
from samples import QUICK, pairs, town_frames
from stepout.api import running
from stepout.errors import InputError, RunFolderError, SettingsError, UnknownIdError
from stepout.runs import staging

PLAIN = [*QUICK, "rerank=none", "blend=false"]


@pytest.fixture(scope="module")
def run(town, tmp_path_factory):
    return stepout.run(**town, out=tmp_path_factory.mktemp("results") / "run", overrides=PLAIN)


@pytest.mark.parametrize("point", [None, "diffnet_alpha3", "popular", "random"])
def test_lists_leave_out_what_the_user_has_and_agree_with_score(run, point):
    lists = run.recommend(n=12, point=point)
    assert lists.columns == ["user", "item", "rank", "score"]
    assert lists["rank"].to_list() == list(range(1, 13)) * 120
    assert not pairs(lists) & pairs(town_frames()[0])
    scores = run.score(lists["user"], lists["item"], point)
    np.testing.assert_allclose(scores, lists["score"], atol=1e-4)


def test_stored_and_computed_lists_agree_and_keep_the_order_asked(run):
    users = ["u7", "u10", "u7", "u2"]
    stored, computed = run.recommend(users, n=3), run.recommend(users, n=20)
    assert stored["user"].unique(maintain_order=True).to_list() == ["u7", "u10", "u2"]
    assert stored.drop("score").equals(computed.filter(pl.col("rank") <= 3).drop("score"))


def test_a_user_without_history_gets_what_their_friends_like(run):
    groups = [int(item[1:]) % 4 for item in run.recommend("u0")["item"]]
    assert groups == [0] * 10


def test_a_moved_run_reproduces_its_own_metrics(run, tmp_path):
    moved = stepout.load(shutil.copytree(run.path, tmp_path / "moved [2]"))
    users, items = (
        pl.read_parquet(run.path / f"clean/{kind}.parquet")["id"] for kind in ("users", "items")
    )
    train, valid, test = (
        load_npz(moved.path / f"split/{part}.npz").toarray() > 0
        for part in ("train", "valid", "test")
    )
    hits = []
    for user in np.flatnonzero(test.any(axis=1)):
        scores = moved.score(users[int(user)], items, "diffnet_plain")
        best = np.argsort(np.where(train[user] | valid[user], np.inf, -scores))[:10]
        hits.append(test[user, best].sum() / min(10, test[user].sum()))
    assert np.mean(hits) == pytest.approx(moved.front["hr"][0])
    assert moved.recommend().equals(run.recommend())


def test_bad_requests_get_clear_errors(run):
    with pytest.raises(UnknownIdError, match="Unknown user: 'nobody'"):
        run.recommend(["u1", "nobody"])
    with pytest.raises(UnknownIdError, match="Unknown item: 'u1'"):
        run.score("u1", "u1")
    with pytest.raises(InputError, match="2 users for 3 items"):
        run.score(["u1", "u2"], ["i1", "i2", "i3"])
    with pytest.raises(SettingsError, match="diffnet_plain"):
        run.recommend(point="../served/model")
    for call in (run.recommend, run.show, lambda point: run.score("u1", "i1", point)):
        with pytest.raises(SettingsError, match="point"):
            call(point=["popular"])
    with pytest.raises(SettingsError, match="at least 1"):
        run.recommend(n=0)


def test_a_newer_or_foreign_folder_is_refused(run, tmp_path):
    with pytest.raises(RunFolderError, match="not a finished run"):
        stepout.load(tmp_path)
    manifest = json.loads((run.path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    for attempt in (lambda: stepout.load(tmp_path), lambda: stepout.run(out=tmp_path)):
        with pytest.raises(RunFolderError, match=r"version 99.*upgrade"):
            attempt()


def test_a_run_holds_no_pickle(run):
    files = [path for path in run.path.rglob("[!.]*") if path.is_file()]
    assert {path.suffix for path in files} <= {".npz", ".parquet", ".json", ".csv", ".png", ".html"}
    for path in run.path.rglob("*.npz"):
        assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())


def test_serving_imports_no_torch(run):
    code = (
        "import sys, stepout; run = stepout.load(sys.argv[1]); run.recommend('u1', n=30); "
        "run.recommend_for('i1', explain=True); run.similar('i1'); run.score('u1', 'i1'); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, run.path]).returncode == 0


CALLS = {
    "stored": lambda run: run.recommend(["u1", "u50"], n=3).rows(),
    "computed": lambda run: run.recommend(["u1", "u50"], n=12).rows(),
    "of a point": lambda run: run.recommend("u1", point="diffnet_plain").rows(),
    "newcomer": lambda run: run.recommend_for(["i1", "i5"], "u1", n=3).rows(),
    "score": lambda run: run.score(["u1", "u50"], "i1").tolist(),
    "front": lambda run: run.front.rows(),
    "summary": lambda run: run.summary,
}


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A run with fewer users and items, which are numbered otherwise."""
    rows = town_frames(seed=1)[0].filter(
        ~pl.col("user_id").str.ends_with("3"), ~pl.col("item_id").str.ends_with("0")
    )
    out = tmp_path_factory.mktemp("other") / "run"
    return stepout.run(rows, out=out, overrides=PLAIN)


def move_in(source, out):
    with staging.staged(out) as work:
        shutil.copytree(source.path, work, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_answers_from_one_run_wherever_a_move_cuts_in(run, other, call):
    def cutting_in(frame, event, _):
        is_ours = event == "call" and "stepout" in Path(frame.f_code.co_filename).parts[-3:-1]
        if is_ours and next(calls_left, None) is None:
            sys.setprofile(None)
            move_in(other, out)
            moved.append(True)

    out, answers = shutil.copytree(run.path, Path("run")), (call(run), call(other))
    assert answers[0] != answers[1]
    for calls in count(step=13):
        move_in(run, out)
        opened, calls_left, moved = stepout.load(out), iter(range(calls)), []
        sys.setprofile(cutting_in)
        try:
            assert call(opened) in answers
        finally:
            sys.setprofile(None)
        if not moved:
            break
        assert call(opened) == answers[1]
    assert calls


@pytest.mark.parametrize("read_only", [False, True])
def test_threads_share_a_run_while_reruns_move_in(run, other, monkeypatch, read_only):
    def acquire(lock, *args, really=filelock.FileLock.acquire, **options):
        if read_only and threading.current_thread() is not threading.main_thread():
            raise OSError(errno.EROFS, "Read-only file system")
        return really(lock, *args, **options)

    def ask(name):
        seen = [CALLS[name](shared)]
        while not done.wait(0.001):
            seen.append(CALLS[name](shared))
        return seen

    monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
    shared, done = stepout.load(shutil.copytree(run.path, "run")), threading.Event()
    with ThreadPoolExecutor() as pool:
        asked = {name: pool.submit(ask, name) for name in ("stored", "score", "summary")}
        try:
            for source in (other, run) * 8:
                move_in(source, shared.path)
        finally:
            done.set()
    for name, seen in asked.items():
        answers = (CALLS[name](run), CALLS[name](other))
        assert all(answer in answers for answer in seen.result())


def test_a_killed_move_that_cannot_be_finished_is_explained(run, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError(errno.EACCES, "Permission denied")

    (shutil.copytree(run.path, Path("run")) / ".stepout-ready").mkdir()
    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    monkeypatch.setattr(staging, "_LONGEST_MOVE", 0)
    with pytest.raises(RunFolderError, match="only partly moved"):
        stepout.load("run")


def test_a_folder_that_is_rewritten_in_place_never_mixes_runs(run, other):
    """DVC rewrites file by file, and run.json last."""
    out = shutil.copytree(run.path, Path("run"))
    warm = stepout.load(out)
    scores = CALLS["score"](warm)
    shutil.copytree(other.path / "clean", out / "clean", dirs_exist_ok=True)
    assert CALLS["score"](warm) == scores
    with pytest.raises(RunFolderError, match="DVC is still writing"):
        CALLS["score"](stepout.load(out))
    shutil.copytree(other.path, out, dirs_exist_ok=True)
    assert CALLS["score"](warm) == CALLS["score"](other)


def test_like_compares_with_the_run_whose_settings_it_took(run, other, town, monkeypatch):
    def after_a_rerun(*args, really=running.run_steps, **options):
        move_in(other, last)
        really(*args, **options)

    last = shutil.copytree(run.path, Path("last"))
    monkeypatch.setattr(running, "run_steps", after_a_rerun)
    changes = stepout.run(**town, like=last, out="next").summary["changes"]
    assert changes["lists"]["users_in_both"] == run.summary["users"]


@pytest.mark.parametrize("has_digests", [True, False])
@pytest.mark.parametrize(
    "name",
    "served/model.npz served/barred.npz models/diffnet_plain.npz clean/users.parquet "
    "clean/excluded.parquet recommendations.parquet front.csv summary.json run.json".split(),
)
def test_a_cut_off_file_is_named(run, name, has_digests):
    out = shutil.copytree(run.path, Path("run"))
    if not has_digests:
        manifest = json.loads((out / "run.json").read_bytes())
        del manifest["files"]
        (out / "run.json").write_text(json.dumps(manifest), "utf-8")
    whole = (out / name).read_bytes()
    for size in (0, 3, len(whole) // 2, len(whole) - 3):
        (out / name).write_bytes(whole[:size])
        with pytest.raises(RunFolderError, match=f"{re.escape(Path(name).name)} is cut.*rerun"):
            for call in CALLS.values():
                call(stepout.load(out))


def test_a_notebook_is_not_shown_another_runs_figure(run):
    out = shutil.copytree(run.path, Path("run"))
    (out / "pareto.png").write_bytes(b"another")
    with pytest.raises(RunFolderError, match=r"pareto\.png is cut off or changed"):
        stepout.load(out)._repr_html_()


def test_a_rerun_mends_cut_off_files(run, town):
    out = shutil.copytree(run.path, Path("run"))
    for name in ("served/model.npz", "recommendations.parquet", "front.csv", "run.json"):
        (out / name).write_bytes((out / name).read_bytes()[:100])
    mended = stepout.run(**town, out=out, overrides=PLAIN)
    assert all(call(mended) == call(run) for call in CALLS.values())


def test_a_name_that_starts_with_a_tilde_and_is_no_home_stays(run, monkeypatch, tmp_path):
    shutil.copytree(run.path, "~$run")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert stepout.load("~$run").path == stepout.load("~/~$run").path == tmp_path / "~$run"
