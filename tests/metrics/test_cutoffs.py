"""The metrics that papers report, against ranx."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

import stepout
from samples import QUICK, town_frames
from stepout.ranking.top_n import top_n
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs
from stepout.runs.store import load_vectors

RANX = """
import json, sys, ranx
relevant, scores, names = json.load(sys.stdin)
found = ranx.evaluate(ranx.Qrels(relevant), ranx.Run(scores), names, make_comparable=True)
print(json.dumps(found))
"""


def by_user(table):
    found = {}
    for user, item, value in table.iter_rows():
        found.setdefault(user, {})[item] = value
    return found


def test_recall_and_ndcg_at_each_cutoff_agree_with_ranx_in_a_run_and_in_an_audit(tmp_path):
    rows, links = town_frames()
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    train, test = rows[300:], rows[:300]
    settings = [*QUICK, "experiment=quick", "model=diffnet", "sweep=[]", "blend=false"]
    settings += ["evaluation.cutoffs=[3,20]"]
    run = stepout.run(train, links, test=test, overrides=settings)
    plain, reranked = run.front.head(2).iter_rows(named=True)
    assert (reranked["recall_3"] > 0, reranked["recall_20"]) == (True, None)

    catalogue = Catalogue(folder := Folder(run.path))
    vectors, excluded_pairs = (
        load_vectors(folder.model(plain["point"])),
        load_excluded_pairs(folder)[1],
    )
    lists = catalogue.table(top_n(vectors, excluded_pairs, 20))
    audited = stepout.audit(
        train, links, lists=lists, test=test, n=10, overrides=["evaluation.cutoffs=[3,20]"]
    )
    names = {
        f"{m}@{k}": f"{m}_{k}".removesuffix("_10") for m in ("recall", "ndcg") for k in (3, 10, 20)
    }
    # Compiling ranx would take a minute.
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)}
    ranked = lists.select("user", "item", 1 / pl.col("rank"))
    question = [by_user(test.with_columns(pl.lit(1))), by_user(ranked), list(names)]
    answer = subprocess.check_output(
        [sys.executable, "-c", RANX], input=json.dumps(question).encode(), env=environment
    )
    for theirs, expected in json.loads(answer).items():
        assert audited[names[theirs]][0] == pytest.approx(expected)
        assert plain[names[theirs]] == pytest.approx(expected)
