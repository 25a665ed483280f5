import errno
import shutil
from pathlib import Path

import pytest

import stepout
from samples import QUICK, write_town
from stepout.errors import DivergedError, RunFolderError
from stepout.staging import staged
from stepout.steps import runner


class Killed(BaseException):
    pass


@pytest.fixture
def go(tmp_path, monkeypatch):
    """Runs into ./run, and returns the steps that were not skipped."""
    files, execute = write_town(tmp_path), runner.execute

    def go(*overrides, die_at=None, death=Killed):
        def watched(step, settings, folder, point):
            label = f"{step}@{point.name}" if point else step
            if label == die_at:
                raise death
            done.append(label)
            execute(step, settings, folder, point)

        done = []
        monkeypatch.setattr(runner, "execute", watched)
        stepout.run(**files, out="run", overrides=[*QUICK, *overrides])
        return done

    return go


def trained(steps):
    return [step for step in steps if step.startswith("train@diffnet")]


def test_only_what_changed_runs_again(go, tmp_path):
    assert len(trained(go())) == 3
    assert go() == []
    assert trained(go("alpha=2.5")) == ["train@diffnet_alpha2.5"]
    assert not Path("run/models/diffnet_alpha1.npz").exists()
    with (tmp_path / "reviews.csv").open("a") as file:
        file.write("u1,a new item\n")
    assert len(trained(go("alpha=2.5"))) == 3


def test_a_damaged_result_is_made_again(go):
    go()
    Path("run/models/diffnet_plain.npz").write_bytes(b"half")
    assert go() == ["train@diffnet_plain"]


def test_a_killed_run_is_no_run_and_resumes(go):
    with pytest.raises(Killed):
        go(die_at="train@diffnet_alpha3")
    with pytest.raises(RunFolderError):
        stepout.load("run")
    assert trained(go()) == ["train@diffnet_alpha3"]
    assert stepout.load("run").front.height > 4


def test_a_failed_run_leaves_the_last_one_whole(go):
    go()
    Path("run/notes.txt").write_text("mine", encoding="utf-8")
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*") if path.is_file()}
    with pytest.raises(OSError, match="No space"):
        go("seed=1", die_at="serve", death=OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(DivergedError):
        go("model.rate=1e9")
    assert all(path.read_bytes() == content for path, content in before.items())
    go("seed=1")
    assert stepout.load("run").settings["seed"] == 1
    assert Path("run/notes.txt").read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize("moves", [0, 3, 9])
def test_a_run_killed_while_moving_in_opens_as_the_new_one(go, monkeypatch, moves):
    go("experiment=quick")
    replace, left = Path.replace, iter(range(moves))

    def dying(path, target):
        if ".stepout-ready" in path.parts and next(left, None) is None:
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        go("experiment=quick", "evaluation.n=4")
    run = stepout.load("run")
    assert run.settings["evaluation"]["n"] == 4
    assert go("experiment=quick", "evaluation.n=4") == []


def test_a_folder_of_other_things_is_refused_and_untouched(go):
    Path("run/models").mkdir(parents=True)
    with pytest.raises(RunFolderError, match="something other than a run"):
        go()
    assert list(Path("run").rglob("*")) == [Path("run/models")]
    shutil.rmtree("run")
    Path("run").write_text("a file", encoding="utf-8")
    with pytest.raises(RunFolderError):
        go()


def test_a_second_run_into_the_same_folder_is_refused(go):
    with staged(Path("run")), pytest.raises(RunFolderError, match="Another run"):
        go()
