import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.sparse import load_npz

import stepout
from samples import QUICK, pairs, town_frames
from stepout.errors import InputError, RunFolderError, SettingsError, UnknownIdError


@pytest.fixture(scope="module")
def run(town, tmp_path_factory):
    return stepout.run(
        **town, out=tmp_path_factory.mktemp("results") / "run", overrides=[*QUICK, "rerank=none"]
    )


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
        "run.score('u1', 'i1'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, run.path]).returncode == 0
