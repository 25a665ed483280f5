"""The pipeline as a user drives it, in a copy of the checkout. Each test goes on from the last."""

import json
import re

import polars as pl
import pytest

import stepout
from checkout import copy_of_checkout, sh
from samples import ROOT, SMALL

# Each point is a stage or two, and each stage a process, so there are as few as can be.
FEW = ["sweep=[2]", "alpha=2", "rerank.points=1", "train.max_epochs=5"]
SETTINGS = list({override.partition("=")[0]: override for override in [*SMALL, *FEW]}.values())


def trained(output):
    return re.findall(r"Running stage '(train.*|refit)'", output)


def experiment(*more):
    return ["dvc", "exp", "run", *(f"-S{setting}" for setting in [*SETTINGS, *more])]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = copy_of_checkout(tmp_path_factory.mktemp("clone"))
    sh(folder, "dvc", "repro", "check")  # the committed params.yaml is current
    sh(folder, *experiment())
    return folder


def test_dvc_and_stepout_run_agree(clone):
    run = stepout.run(out="run", overrides=SETTINGS)
    assert (clone / "reports/demo/front.csv").read_bytes() == (run.path / "front.csv").read_bytes()
    assert stepout.load(clone / "runs/demo").recommend().equals(run.recommend())


def test_a_colleague_pulls_the_results_and_trains_nothing(clone, tmp_path):
    sh(clone, "dvc", "remote", "add", "--default", "team", str(tmp_path / "remote"))
    sh(clone, "git", "add", ".")
    sh(clone, "git", "commit", "--no-gpg-sign", "-m", "Share the front")
    sh(clone, "dvc", "push")
    sh(tmp_path, "git", "clone", str(clone), "colleague")
    colleague = tmp_path / "colleague"
    sh(colleague, "dvc", "pull")
    output = sh(colleague, "dvc", "repro")
    assert set(re.findall(r"Running stage '(.*)'", output)) == {"check", "track"}
    ours, theirs = (stepout.load(folder / "runs/demo") for folder in (clone, colleague))
    assert theirs.recommend().equals(ours.recommend())


def test_a_new_alpha_trains_one_model_and_shows_its_metrics(clone):
    timings = clone / "runs/demo/timings/expand"
    before = {path: path.read_bytes() for path in timings.iterdir()}
    output = sh(clone, *experiment("alpha=2.5", "choose.point=diffnet_plain"))
    measured = {path.stem for path in timings.iterdir() if path.read_bytes() != before.get(path)}
    assert measured == {"diffnet_alpha2.5", "steps"}
    assert [stage for stage in trained(output) if stage != "refit"] == ["train@diffnet_alpha2.5"]
    shown = json.loads(sh(clone, "dvc", "metrics", "show", "--json"))[""]["data"]
    row = pl.read_csv(clone / "reports/demo/front.csv").filter(alpha=2.5)
    assert shown["reports/metrics.json"]["data"]["lambda1"] == row["lambda1"].item()
    assert "index.html" in sh(clone, "dvc", "plots", "show")


def test_plotting_code_retrains_nothing_and_model_code_does(clone):
    with (clone / "src/stepout/report/figure.py").open("a") as file:
        file.write("# edited\n")
    output = sh(clone, "dvc", "repro")
    assert "Running stage 'pareto'" in output
    assert trained(output) == []
    model = clone / "src/stepout/models/diffnet.py"
    before = model.read_text()
    model.write_text(before + "# edited\n")
    assert trained(sh(clone, "dvc", "repro", "train@diffnet_plain")) == ["train@diffnet_plain"]
    model.write_text(before)


def test_a_comment_in_the_cli_reruns_nothing_and_the_template_only_the_report(clone):
    sh(clone, "dvc", "repro")
    for file, stages in (
        ("cli/main.py", set()),
        ("report/template/report.css", {"code", "report", "finish"}),
    ):
        with (clone / "src/stepout" / file).open("a", encoding="utf-8") as source:
            source.write("\n")
        output = sh(clone, "dvc", "repro")
        assert set(re.findall(r"Running stage '(.*)'", output)) == {"check", "track"} | stages


def test_dask_trains_all_that_is_out_of_date_at_once(clone):
    more = ["sweep=[2,4,5]", "choose.point=diffnet_plain"]
    output = sh(clone, *experiment(*more, "runner=dask"))
    assert re.findall(r"Training (\d) model", output) == ["2"]
    local = stepout.run(out="run", overrides=[*SETTINGS, *more])
    assert (clone / "runs/demo/front.csv").read_bytes() == (local.path / "front.csv").read_bytes()


def test_a_model_of_ones_own_trains_and_an_edit_retrains_it(clone):
    script = (ROOT / "docs/extending.md").read_text("utf-8").split("```python")[1].split("```")[0]
    command = [*experiment("model=mf.Factorisation"), "train@Factorisation_plain"]
    for text, expected in ((script, 1), (script, 0), (script.replace("0.01", "0.010"), 1)):
        (clone / "mf.py").write_text(text, "utf-8")
        assert len(trained(sh(clone, *command))) == expected


def test_another_systems_candidates_are_refused(clone):
    (clone / "some.csv").write_text("user,item\n", "utf-8")
    files = [f"++dataset.{key}=some.csv" for key in ("interactions", "links", "candidates")]
    before = (clone / "params.yaml").read_bytes()
    sh(clone, "sh", "pipeline/run.sh", "params_file", "dataset=files", *files)
    assert "use `stepout rerank`" in sh(clone, "dvc", "repro", "check", fails=True)
    (clone / "params.yaml").write_bytes(before)


def test_a_new_step_is_a_file_and_a_line_and_a_new_metric_a_record(tmp_path):
    clone = copy_of_checkout(tmp_path)
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    step, metric = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]
    (clone / "src/stepout/steps/degrees.py").write_text(step, "utf-8")
    for file, line, more in (
        ("engine/plan.py", '    "split",\n', '    "degrees",\n'),
        ("metrics/registry.py", "METRICS = {\n", metric),
    ):
        path = clone / "src/stepout" / file
        path.write_text(path.read_text("utf-8").replace(line, line + more), "utf-8")
    sh(clone, "sh", "pipeline/run.sh", "params_file", *SETTINGS, "only=diffnet_plain")
    sh(clone, "dvc", "repro", "degrees", "expand")
    assert json.loads((clone / "runs/demo/degrees.json").read_bytes())["per_user"] > 1
    assert json.loads((clone / "runs/demo/metrics/popular.json").read_bytes())["items_shown"] >= 10


@pytest.mark.parametrize(
    ("file", "command", "remedy"),
    [
        ("params.yaml", ["dvc", "repro"], "edited by hand"),
        ("params.yaml", ["dvc", "exp", "run"], "edited by hand"),
        ("conf/config.yaml", ["dvc", "repro"], "make params"),
    ],
)
def test_an_edit_that_would_be_ignored_or_lost_stops_the_run(clone, file, command, remedy):
    before = (clone / file).read_text()
    (clone / file).write_text(before.replace("repeats: 1", "repeats: 2"))
    output = sh(clone, *command, fails=True)
    assert "repeats: 2" in (clone / file).read_text()
    (clone / file).write_text(before)
    assert remedy in output
    assert trained(output) == []
