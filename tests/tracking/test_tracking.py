import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests

from samples import BRIEF, ONE_MODEL, free_port
from stepout.errors import StepoutError
from stepout.runs.folder import Folder
from stepout.settings.schema import checked
from stepout.tracking import outbox, ui
from stepout.tracking.store import Store
from stores import log, logged, served


def send(name, experiment="demo", home="."):
    """Send a sweep of one run, which is named as the sweep is."""
    tags = {"sweep": name, "fingerprint": name}
    run = {"name": name, "params": {}, "tags": tags, "metrics": {}, "curves": {}}
    outbox.send({"experiment": experiment, "id": name, "runs": [run]}, [Path(__file__)], Path(home))


def names(experiment="demo", home="."):
    return sorted(run.info.run_name for run in logged(home, experiment)[1])


def waiting():
    return len(list(Path(".mlflow-outbox").glob("*/*/sweep.json")))


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    """Databases that stepout did not make, by kind."""
    from alembic import command
    from mlflow.store.db import utils

    folder = tmp_path_factory.mktemp("schemas")
    paths = {kind: folder / kind for kind in ("older", "current", "newer", "other", "no database")}
    address = f"sqlite:///{paths['older']}"
    engine = utils.create_sqlalchemy_engine(address)
    utils.InitialBase.metadata.create_all(engine)
    command.upgrade(utils._get_alembic_config(address), "4465047574b1")  # that of MLflow 2.16
    shutil.copy(paths["older"], paths["current"])
    command.upgrade(utils._get_alembic_config(f"sqlite:///{paths['current']}"), "heads")
    shutil.copy(paths["current"], paths["newer"])
    for kind, script in {
        "newer": "UPDATE alembic_version SET version_num = 'future'; DROP TABLE webhook_events",
        "other": "CREATE TABLE orders (id)",
    }.items():
        with closing(sqlite3.connect(paths[kind])) as connection:
            connection.executescript(script)
    paths["no database"].write_bytes(b"notes" * 100)
    return paths


@pytest.fixture
def store(schemas):
    """A current store in the current folder, which is quicker to copy than to create."""
    shutil.copy(schemas["current"], "mlflow.db")


def test_each_point_is_logged_once_with_its_metrics_and_curve(demo_run):
    log(demo_run, enabled=False)
    assert not list(Path().iterdir())
    log(demo_run)
    log(demo_run)
    client, runs = logged()
    assert sorted(run.info.run_name for run in runs) == sorted(demo_run.front["point"])
    assert len({run.data.tags["sweep"] for run in runs}) == 1
    run = next(run for run in runs if run.info.run_name == "diffnet_alpha3")
    row = demo_run.front.filter(point="diffnet_alpha3").row(0, named=True)
    assert run.data.metrics["lambda1"] == pytest.approx(row["lambda1"])
    assert (run.data.params["alpha"], run.data.params["model.dim"]) == ("3.0", "32")
    assert run.data.tags["data_fingerprint"] == demo_run.summary["split"]["fingerprint"]
    assert len(client.get_metric_history(run.info.run_id, "loss")) == 20
    assert b"synthetic-u" not in Path("mlflow.db").read_bytes()


def test_an_untouched_store_is_not_opened_again_and_a_changed_one_is(demo_run, store, monkeypatch):
    log(demo_run)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "log", lambda *_: pytest.fail("it was opened"))
        log(demo_run)
    client, runs = logged()
    client.update_run(runs[0].info.run_id, "RUNNING")  # as an outage leaves it
    log(demo_run)
    assert [run.info.status for run in logged()[1]] == ["FINISHED"] * len(runs)


@pytest.mark.parametrize("database", ["mlflow.db", "team.db"])
@pytest.mark.parametrize("kind", ["older", "newer", "other", "no database"])
def test_a_database_of_another_schema_is_left_untouched(
    schemas, kind, database, monkeypatch, capsys
):
    shutil.copy(schemas[kind], database)
    if database == "team.db":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path(database).absolute()}")
    advice = "not a database" if kind == "no database" else "left untouched.*mlflow db upgrade"
    send("a")
    assert Path(database).read_bytes() == schemas[kind].read_bytes()
    assert re.search(advice, capsys.readouterr().err)
    assert waiting() == 1
    with pytest.raises(StepoutError, match=advice):
        ui.serve(Path(), None)
    assert Path(database).read_bytes() == schemas[kind].read_bytes()


@pytest.mark.parametrize("remedy", ["upgrade", "move"])
def test_runs_wait_until_the_user_has_followed_the_advice(schemas, remedy, capsys):
    shutil.copy(schemas["older"], "mlflow.db")
    send("a")
    command = re.search("`(.*)`", capsys.readouterr().err)[1]
    if remedy == "upgrade":
        subprocess.run(command, shell=True, check=True)
    else:
        Path("mlflow.db").rename("theirs.db")
    send("b")
    assert (names(), waiting()) == (["a", "b"], 0)


def test_a_store_whose_creation_was_cut_off_is_made_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.store.db.utils._upgrade_db", lambda _: 1 / 0)
        send("a")
    assert not Path("mlflow.db").exists()
    send("b")
    assert names() == ["a", "b"]


def test_a_deleted_run_is_neither_restored_nor_logged_again(store):
    send("a")
    client, (run,) = logged()
    client.delete_run(run.info.run_id)
    for name in "aba":
        send(name)
    assert names() == ["b"]


@pytest.mark.parametrize("remedy", ["restore", "rename"])
def test_a_deleted_experiment_stays_so_until_the_user_decides(store, remedy, capsys):
    send("a")
    client, (run,) = logged()
    client.delete_experiment(run.info.experiment_id)
    send("b")
    assert client.get_experiment_by_name("demo").lifecycle_stage == "deleted"
    assert re.search("was deleted.*tracking.experiment=.*restore", capsys.readouterr().err)
    if remedy == "restore":
        client.restore_experiment(run.info.experiment_id)
        send("c")
        assert names() == ["a", "b", "c"]
    else:
        send("b", "other")
        assert (names(), names("other")) == ([], ["b"])
    assert waiting() == 0
    assert "Warning" not in capsys.readouterr().err


def test_a_sweep_under_a_refused_name_holds_up_no_later_one(store, capsys):
    send("a", " ")
    send("b")
    assert (names(), waiting()) == (["b"], 1)
    shutil.rmtree(re.findall("wait in (.*): delete", capsys.readouterr().err)[-1])
    send("c")
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.parametrize("name", ["/Users/x/y", "../../up", "..", "a%2F..?#é", "long" * 100])
def test_any_experiment_keeps_its_files_in_mlartifacts(demo_run, schemas, name):
    home = Path("a/b/home")
    home.mkdir(parents=True)
    shutil.copy(schemas["current"], home / "mlflow.db")
    log(demo_run, home, experiment=name)
    assert names(name, home) == sorted(demo_run.front["point"])
    copies = list(Path().rglob("front.csv"))
    assert [copy.parents[3] for copy in copies] == [home / "mlartifacts"] * demo_run.front.height


def test_a_sweep_is_the_same_in_any_experiment_and_records_no_unset_setting(demo_run, store):
    log(demo_run)
    log(demo_run, experiment="other")
    first, second = (logged(experiment=name)[1][0].data for name in ("demo", "other"))
    assert first.tags["sweep"] == second.tags["sweep"]
    assert [key for key in first.params if re.search("encoding|event|tracking", key)] == []


def test_a_folder_that_cannot_be_written_still_logs_to_another_store(store, monkeypatch, capsys):
    Path("home").touch()  # not even root can write into a file
    send("a", home="home")
    warning = capsys.readouterr().err
    assert "MLFLOW_TRACKING_URI" in warning
    assert "outbox" not in warning
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Store(Path()).uri)
    send("a", home="home")
    assert names() == ["a"]


@pytest.mark.parametrize(("folder", "stop"), [("My%20Project", "SIGTERM"), ("what? #é", "SIGHUP")])
def test_any_folder_holds_its_store_which_the_ui_serves_until_stopped(folder, stop):
    send("a", home=folder)
    assert [path.name for path in Path().iterdir()] == [folder]
    run_id = logged(folder)[1][0].info.run_id
    with served(folder) as (process, address):
        query = {"path": Path(__file__).name, "run_uuid": run_id}
        answer = requests.get(urljoin(address, "/get-artifact"), query, timeout=60)
        assert answer.content == Path(__file__).read_bytes()
        process.send_signal(signal.Signals[stop])
        assert process.wait(60) == 0
        with pytest.raises(requests.ConnectionError):
            requests.get(address, timeout=60)
    assert [path.name for path in Path().iterdir()] == [folder]


def test_two_runs_at_once_are_both_logged(town, town_run):
    """Their steps are done already, so they reach the store at the same time."""
    for seed in (0, 1):
        town_run(*BRIEF, *ONE_MODEL, f"seed={seed}", out=str(seed))
    tables = [word for role, path in town.items() for word in (f"--{role}", path)]
    command = [sys.executable, "-m", "stepout", "run", *tables]
    command += [*BRIEF, *ONE_MODEL, "tracking.enabled=true"]
    both = [subprocess.Popen([*command, f"seed={k}", "--out", str(k)]) for k in (0, 1)]
    assert [process.wait() for process in both] == [0, 0]
    client = Store(Path()).client
    runs = client.search_runs([client.get_experiment_by_name("files").experiment_id])
    assert {run.data.params["seed"] for run in runs if "plain" in run.info.run_name} == {"0", "1"}


def test_an_outage_warns_and_a_real_server_gets_the_runs_next_time(
    demo_run, schemas, monkeypatch, capsys
):
    port = free_port()
    Path("team").mkdir()
    shutil.copy(schemas["current"], "team/mlflow.db")
    send("theirs", "theirs", home="team")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    log(demo_run)
    assert "could not log to MLflow" in capsys.readouterr().err
    with served("team", port):
        other = checked(demo_run.settings | {"tracking": {"enabled": True}, "sweep": []})
        outbox.log_run(other, Folder(demo_run.path), Path())
        client, runs = logged()
        assert sorted(run.info.run_name for run in runs) == sorted(demo_run.front["point"])
        files = {file.path for file in client.list_artifacts(runs[0].info.run_id)}
    assert files == {"front.csv", "pareto.png"}
    assert not Path("mlflow.db").exists()


def test_the_ui_refuses_a_taken_port_and_prints_no_address(store, capsys):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(StepoutError, match="taken"),
    ):
        ui.serve(Path(), taken.getsockname()[1])
    assert capsys.readouterr().out == ""
