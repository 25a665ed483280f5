import errno
import itertools
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

import stepout
from samples import BRIEF, ONE_MODEL, SMALL, write_town
from stepout.engine import runner
from stepout.errors import DivergedError, RunFolderError
from stepout.runs import staging


class Killed(BaseException):
    pass


@pytest.fixture
def go(town, monkeypatch):
    """Runs into ./run, and returns the steps that were not skipped."""
    execute = runner.execute

    def go(*overrides, files=town, die_at=None, death=Killed):
        def watched(task, settings):
            if task.label == die_at:
                raise death
            done.append(task.label)
            execute(task, settings)

        done = []
        monkeypatch.setattr(runner, "execute", watched)
        stepout.run(**files, out="run", overrides=[*BRIEF, *overrides])
        return done

    return go


@pytest.fixture
def finished(town_run):
    """Put into ./run what `go` would with these settings."""
    return lambda *overrides: town_run(*BRIEF, *overrides)


def trained(steps):
    return [step for step in steps if step.startswith("train@diffnet")]


def test_only_what_changed_runs_again(go, tmp_path):
    go = partial(go, files=write_town(tmp_path))
    assert len(trained(go())) == 3
    assert go() == []
    assert trained(go("alpha=2.5")) == ["train@diffnet_alpha2.5"]
    assert not Path("run/models/diffnet_alpha1.npz").exists()
    with (tmp_path / "reviews.csv").open("a") as file:
        file.write("u1,a new item\n")
    assert len(trained(go("alpha=2.5"))) == 3


def test_a_damaged_result_is_made_again(go, finished):
    finished()
    Path("run/models/diffnet_plain.npz").write_bytes(b"half")
    assert go() == ["train@diffnet_plain"]


def test_a_killed_run_is_no_run_and_resumes(go):
    with pytest.raises(Killed):
        go(die_at="train@diffnet_alpha3")
    with pytest.raises(RunFolderError):
        stepout.load("run")
    assert trained(go()) == ["train@diffnet_alpha3"]
    assert stepout.load("run").front.height > 4


def test_a_failed_run_leaves_the_last_one_whole(go, finished):
    finished()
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
def test_a_run_killed_while_moving_in_opens_as_the_new_one(go, finished, monkeypatch, moves):
    finished(*ONE_MODEL)
    replace, left = Path.replace, iter(range(moves))

    def dying(path, target):
        if ".stepout-ready" in path.parts and next(left, None) is None:
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        go(*ONE_MODEL, "evaluation.n=4")
    run = stepout.load("run")
    assert run.settings["evaluation"]["n"] == 4
    assert go(*ONE_MODEL, "evaluation.n=4") == []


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
    with staging.staged(Path("run")), pytest.raises(RunFolderError, match="Another run"):
        go()


def add_own_files(run):
    """Put a user's files and links all over a run folder, and return a check that they stay."""
    folders = [run, run / "inputs/2024/may", *filter(Path.is_dir, run.iterdir())]
    elsewhere = Path("elsewhere").absolute()
    elsewhere.mkdir(exist_ok=True)
    files = [folder / name for folder in (*folders, elsewhere) for name in ("mine.npz", "a.gone")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"mine")
    links = {run / "models/link": elsewhere, run / "raw/broken": elsewhere / "none"}
    for link, target in links.items():
        link.symlink_to(target)
    return lambda: (
        all(file.read_bytes() == b"mine" for file in files)
        and all(link.readlink() == target for link, target in links.items())
    )


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def record_raw_as_a_whole(run):
    """Format version 1 allows this too."""
    entries = json.loads((run / "steps.json").read_bytes())
    entries["download"] = {"key": "0", "files": {"raw": "0", "timings/download.json": "0"}}
    (run / "steps.json").write_text(json.dumps(entries), "utf-8")


@pytest.mark.parametrize(
    "change",
    [
        lambda run: None,
        record_raw_as_a_whole,
        lambda run: (run / "steps.json").unlink(),
        lambda run: cut_off(run / "steps.json"),
        lambda run: (run / "steps.json").write_bytes(b"[1]"),
        lambda run: cut_off(run / "run.json"),
    ],
    ids=["whole", "raw as one", "as under DVC", "cut ledger", "odd ledger", "cut manifest"],
)
def test_a_rerun_removes_what_stepout_wrote_and_nothing_else(go, demo_run, change):
    run = shutil.copytree(demo_run.path, Path("run"))
    are_whole = add_own_files(run)
    change(run)
    go(*ONE_MODEL)
    assert are_whole()
    own = {"mine.npz", "a.gone"}
    for folder, left in (
        ("raw", {"source.json", "broken"}),
        ("models", {"diffnet_plain.npz", "link"}),
        ("rescored", set()),
        ("reranked", set()),
    ):
        assert {path.name for path in (run / folder).iterdir()} == own | left
    (run / "raw/more.txt").touch()
    assert go(*ONE_MODEL) == []


def test_a_run_whose_records_are_all_cut_off_is_mended(go):
    done = go(*ONE_MODEL)
    for name in ("run.json", "steps.json"):
        cut_off(Path("run", name))
    assert go(*ONE_MODEL) == done
    assert len(stepout.load("run").recommend("u1")) == 10


def test_inputs_inside_the_run_folder_stay(demo_run):
    run = shutil.copytree(demo_run.path, Path("run"))
    dump = {path: path.read_bytes() for path in run.glob("raw/yelp*")}
    stepout.run(run / "raw", out=run, overrides=[*BRIEF, *ONE_MODEL, "features.word2vec=false"])
    files = write_town(run / "inputs")
    stepout.run(**files, out=run, overrides=[*BRIEF, *ONE_MODEL])
    assert all(path.exists() for path in files.values())
    assert dump
    assert all(path.read_bytes() == content for path, content in dump.items())


def test_an_input_that_the_run_would_write_over_is_refused(go, finished):
    finished(*ONE_MODEL)
    served = Path("run/recommendations.csv")
    before = served.read_bytes()
    Path("link.csv").symlink_to(served)
    for name in (served, "link.csv"):
        with pytest.raises(RunFolderError, match=r"recommendations\.csv is an input"):
            go(*ONE_MODEL, f"dataset.exclude={name}")
    assert served.read_bytes() == before


@pytest.mark.parametrize(
    "name", ["models/diffnet_alpha3.npz", "reranked", "raw/yelp_academic_dataset_user.json"]
)
def test_a_users_file_of_a_name_that_the_run_needs_is_refused(finished, name):
    finished(*ONE_MODEL)
    Path("run", name).write_bytes(b"mine")
    with pytest.raises(RunFolderError, match=f"no record of writing run.{name}"):
        stepout.run(out="run", overrides=SMALL)
    assert Path("run", name).read_bytes() == b"mine"


def test_what_a_killed_run_made_for_other_settings_does_not_move_in(go):
    with pytest.raises(Killed):
        go("experiment=quick", "model=diffnet", "sweep=[]", die_at="serve")
    assert list(Path("run").glob(".stepout-work/reranked/*"))
    go(*ONE_MODEL)
    assert not list(Path("run").glob("reranked/*"))


@pytest.mark.parametrize("across_disks", [False, True])
def test_a_move_killed_at_any_line_is_finished_and_keeps_a_users_files(monkeypatch, across_disks):
    def write(folder, files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def killing(frame, event, _):
        if event == "line" and next(lines_left, None) is None:
            raise Killed
        return killing if frame.f_code.co_filename == staging.__file__ else None

    def replace(path, target, within_a_disk=Path.replace):
        if across_disks and ".stepout-ready" in path.parts:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return within_a_disk(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    mine = dict.fromkeys(["models/mine", "models/deep/mine", "lists/mine"], b"mine")
    new = dict.fromkeys(["run.json", "models/a", "served/b"], b"new")
    retired = ["models/c", "lists/d", "reranked/e"]
    for lines in itertools.count():
        out, lines_left, tracer = Path(f"run{lines}"), iter(range(lines)), sys.gettrace()
        write(out, mine | dict.fromkeys(["run.json", "models/a", *retired], b"old"))
        write(out / ".stepout-ready", new)
        for name in retired:
            staging.retire(out / ".stepout-ready", Path(name))
        sys.settrace(killing)
        try:
            staging._move_in(out)
            break
        except Killed:
            staging.settle(out)
        finally:
            sys.settrace(tracer)
            files = filter(Path.is_file, out.rglob("[!.]*"))
            assert {f.relative_to(out).as_posix(): f.read_bytes() for f in files} == mine | new
    assert lines > 20


def test_another_objective_keeps_the_plain_model(go):
    go("sweep=[]")
    assert trained(go("sweep=[]", "objective=as_printed")) == ["train@diffnet_as_printed_alpha1"]


def test_results_of_code_that_was_edited_meanwhile_are_not_kept(go, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("stepout.source_code._STARTED", 0)  # before any file was written
        first = go()
    assert go() == first
    assert go() == []
