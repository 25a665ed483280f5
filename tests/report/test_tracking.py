import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from browser import page_at
from samples import free_port, server
from stepout.config import checked
from stepout.folder import Folder
from stepout.report.tracking import Store
from stepout.steps import track


def log(run, home=".", enabled=True):
    settings = checked(run.settings | {"tracking": {"enabled": enabled}})
    track.run(settings, Folder(run.path), Path(home))


def logged(home="."):
    client = Store(Path(home)).client
    return client, client.search_runs([client.get_experiment_by_name("demo").experiment_id])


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


def test_an_untouched_store_is_not_opened_again_and_a_changed_one_is(demo_run, monkeypatch):
    log(demo_run)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "log", lambda *_: pytest.fail("it was opened"))
        log(demo_run)
    client, runs = logged()
    client.delete_run(runs[0].info.run_id)
    log(demo_run)
    assert len(logged()[1]) == len(runs)


def test_two_runs_at_once_are_both_logged(town):
    command = [sys.executable, "-m", "stepout", "run", "--interactions", town["interactions"]]
    command += ["experiment=quick", "train.max_epochs=2", "threads=1"]
    both = [subprocess.Popen([*command, f"seed={k}", "--out", str(k)]) for k in (0, 1)]
    assert [process.wait() for process in both] == [0, 0]
    client = Store(Path()).client
    runs = client.search_runs([client.get_experiment_by_name("files").experiment_id])
    assert {run.data.params["seed"] for run in runs if "plain" in run.info.run_name} == {"0", "1"}


def test_an_outage_warns_and_a_real_server_gets_the_runs_next_time(demo_run, monkeypatch, capsys):
    port = free_port()
    Path("team").mkdir()
    command = Store(Path("team")).server_command(port)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    log(demo_run)
    assert "could not log to MLflow" in capsys.readouterr().err
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with server(command, port, env=environment, cwd="team"):
        other = checked(demo_run.settings | {"tracking": {"enabled": True}, "sweep": []})
        track.run(other, Folder(demo_run.path), Path())
        client, runs = logged()
        assert sorted(run.info.run_name for run in runs) == sorted(demo_run.front["point"])
        files = {file.path for file in client.list_artifacts(runs[0].info.run_id)}
    assert files == {"front.csv", "pareto.png"}
    assert not Path("mlflow.db").exists()


def test_the_ui_of_a_moved_store_opens_on_the_chart(demo_run, tmp_path):
    log(demo_run, "first")
    run_id = logged("first")[1][0].info.run_id
    home, port = shutil.move("first", "moved"), free_port()
    command = [sys.executable, "-m", "stepout", "ui", "--port", str(port)]
    with server(command, port, cwd=home, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().split()[-1]
        with page_at(address) as page:
            page.wait_for_selector(".scatterlayer .point", timeout=90_000)
            chart = page.locator(".js-plotly-plot").first
            assert chart.locator(".scatterlayer .point").count() == demo_run.front.height
            assert chart.locator(".xtitle, .ytitle").all_text_contents() == ["lambda1", "ndcg"]
            page.screenshot(path=tmp_path / "mlflow.png")
            figure = f"http://127.0.0.1:{port}/get-artifact?path=pareto.png&run_uuid={run_id}"
            assert page.request.get(figure).body() == (demo_run.path / "pareto.png").read_bytes()
