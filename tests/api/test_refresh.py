"""`like` keeps the lists steady, leaks nothing into what is evaluated, and warns of a fall."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stepout
from samples import town_frames
from stepout.cli.main import main
from stepout.errors import StrictError
from stepout.runs.changes import find_falls
from stepout.runs.folder import Folder
from stepout.runs.store import load_vectors

SHORT = [
    *("experiment=quick", "train.max_epochs=8", "model.dim=16", "model.batches=2"),
    *("rerank.points=2", "choose.point=blend_balanced_1", "choose.keep_ndcg=0"),
    "rerank.max_cost=0.1",  # so the first point costs about what a default run allows
    *("tracking.enabled=false", "device=cpu"),
]
INTERACTIONS, LINKS = town_frames()
# Its id sorts first, so every other user gets another number.
NEWCOMER = pl.DataFrame({"user_id": "a", "item_id": ["i0", "i4"]})
GROWN = pl.concat([INTERACTIONS, NEWCOMER])


@pytest.fixture(scope="module")
def last(tmp_path_factory):
    return stepout.run(INTERACTIONS, LINKS, out=tmp_path_factory.mktemp("last"), overrides=SHORT)


@pytest.fixture(scope="module")
def refreshed(last, tmp_path_factory):
    return stepout.run(GROWN, LINKS, like=last, out=tmp_path_factory.mktemp("refreshed"))


def read(run, name):
    return json.loads((run.path / name).read_bytes())


def test_it_keeps_what_the_last_run_picked_and_its_cap(last, refreshed):
    picked = read(last, "training/joint_plain.json")["picked"]
    assert picked.keys() == {"popularity", "temperature"}
    assert picked.items() <= refreshed.settings["model"].items()
    assert read(last, "baselines/weighting.json").items() <= refreshed.settings.items()
    assert refreshed.settings["rerank"]["cap"] == last.summary["cap"]
    again = stepout.run(GROWN, LINKS, like=refreshed)
    assert again.settings["rerank"]["cap"] == last.summary["cap"]
    assert again.summary["changes"]["reference"] == refreshed.summary["changes"]["reference"]
    assert again.settings["model"] == refreshed.settings["model"]
    assert again.summary["changes"]["lists"]["share_kept"] == 1


def test_a_newcomer_is_served_and_moves_few_of_the_other_lists(last, refreshed):
    afresh = stepout.run(GROWN, LINKS, like=last, seed=1)
    assert read(afresh, "inputs/inherited.json") == {}
    repeated = stepout.run(GROWN, LINKS, like=last, sweep=[0, 3], alpha=2)
    assert repeated.recommend().equals(refreshed.recommend())
    steady, other = (run.summary["changes"]["lists"]["share_kept"] for run in (refreshed, afresh))
    assert steady > 0.9 > other
    best = refreshed.recommend("a", n=3)["item"]
    assert all(int(item[1:]) % 4 == 0 for item in best), "its items are of the planted group 0"


def test_only_what_is_served_depends_on_the_last_runs_model(last, refreshed):
    other = Folder(Path(shutil.copytree(last.path, "other")))
    vectors = load_vectors(other.served_model)
    np.savez(other.served_model, users=vectors.users[::-1], items=vectors.items)
    other.serving.write_text(json.dumps(read(last, "served/serving.json") | {"strength": 0.01}))
    manifest = read(last, "run.json")
    other.manifest.write_text(json.dumps(manifest | {"files": {}}))

    # The folder holds the results of the first refresh, which the ledger must not take for these.
    out = shutil.copytree(refreshed.path, "out")
    this = stepout.run(GROWN, LINKS, like=other.root, out=out)
    assert not this.recommend().equals(refreshed.recommend())
    served, expected = (load_vectors(Folder(run.path).served_model) for run in (this, refreshed))
    assert not np.allclose(served.users, expected.users)
    ledgers = read(this, "steps.json"), read(refreshed, "steps.json")
    redone = {label for label in ledgers[0] if ledgers[0][label]["key"] != ledgers[1][label]["key"]}
    # A frame has another temporary path each time, so it is read again.
    assert redone - {"download", "clean"} <= {"pareto", "report", "refit", "reblend", "serve"}
    assert this.front.equals(refreshed.front)


def test_a_first_run_into_a_refreshed_folder_inherits_nothing(last, refreshed):
    out = shutil.copytree(refreshed.path, "out")
    first = stepout.run(INTERACTIONS, LINKS, out=out, overrides=SHORT)
    assert first.recommend().equals(last.recommend())


def test_under_strict_a_fall_in_accuracy_leaves_the_last_run_in_service(last, capsys):
    items = INTERACTIONS["item_id"].shuffle(seed=0)
    INTERACTIONS.with_columns(item_id=items).write_csv("shuffled.csv")
    LINKS.write_csv("links.csv")
    served = stepout.load(shutil.copytree(last.path, "run"))
    tables = ["--interactions", "shuffled.csv", "--links", "links.csv"]
    command = ["run", *tables, "--like", "run", "--out", "run"]
    with pytest.raises(SystemExit) as exit:
        main([*command, "--strict"])
    assert exit.value.code == 3
    assert "ndcg fell from" in capsys.readouterr().err
    assert served.recommend().equals(last.recommend())
    assert served.summary == last.summary

    main(command)
    printed = capsys.readouterr()
    assert printed.out.count("Warning: ndcg fell from") == 1
    assert "Trained" not in printed.err
    assert not served.recommend().equals(last.recommend())


def test_strict_holds_back_a_first_run_only_if_it_has_a_warning():
    plain = ["experiment=accurate", "train.max_epochs=20", "model.temperature=0.2", *SHORT[-2:]]
    noise = INTERACTIONS.with_columns(pl.col("item_id").shuffle(seed=0))
    with pytest.raises(StrictError, match="no better than"):
        stepout.run(noise, LINKS, out="run", strict=True, overrides=plain)
    assert not Path("run/run.json").exists()
    sparser = INTERACTIONS.sample(fraction=0.4, seed=0)
    run = stepout.run(sparser, LINKS, out="run", strict=True, overrides=plain, split={"valid": 0.4})
    assert run.summary["warnings"] == []


def test_it_warns_when_a_goal_falls_in_the_served_lists(last, refreshed):
    assert not [warning for warning in refreshed.summary["warnings"] if "served" in warning]
    half = pl.DataFrame({"item_id": [f"i{k}" for k in range(40)]})
    this = stepout.run(INTERACTIONS, LINKS, like=last, exclude=half)
    shown = [run.recommend()["item"].n_unique() / 80 for run in (last, this)]
    assert this.summary["changes"]["served_goals"]["coverage"] == pytest.approx(shown)
    assert any("served lists' coverage fell" in warning for warning in this.summary["warnings"])


def test_a_slow_decline_is_warned_of_once_it_adds_up(last, refreshed):
    first = last.front.filter("chosen")["ndcg"].item()
    assert refreshed.summary["changes"]["reference"]["ndcg"] == first
    reference, warned = {}, []
    for night in range(6):
        watched = {"reach": {"reach": [0.96**night, 0.96 ** (night + 1)]}}
        warnings, reference = find_falls(watched, reference)
        warned.append(len(warnings))
    assert warned == [0, 0, 1, 0, 0, 1]
    assert "some refreshes ago" in warnings[0]
