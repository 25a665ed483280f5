"""`make paper`, small, on generated data."""

import networkx as nx
import numpy as np
import polars as pl
import yaml

from checkout import copy_of_checkout, sh
from samples import planted
from stepout.tracking.store import Store


def test_make_paper_on_synthetic_data(tmp_path):
    clone, data = copy_of_checkout(tmp_path / "clone"), tmp_path / "data"
    params = yaml.safe_load((clone / "paper/params.yaml").read_text())
    params["paper"]["common"] += [
        "train.max_epochs=2",
        "sweep=[3]",
        "alpha=null",
        "repeats=2",
        "rerank.points=2",
    ]
    params["paper"] |= {
        "gelling_edges": 30,
        "sis": {"until": 2, "repeats": 2},
        "spread": {"until": 2, "repeats": 1},
    }
    (clone / "paper/params.yaml").write_text(yaml.safe_dump(params))

    data.mkdir()
    network, held_out = planted()
    held_out = np.argwhere(held_out.toarray())
    tables = {
        "yelp.links": np.argwhere(network.links.toarray()),
        "yelp.train.rating": np.argwhere(network.interactions.toarray()),
        "yelp.val.rating": held_out[::2],
        "yelp.test.rating": held_out[1::2],
        "hepth.txt": np.array(nx.barabasi_albert_graph(80, 2, seed=0).edges),
    }
    for name, rows in tables.items():
        np.savetxt(data / name, rows, "%d", "\t")
    for side, rows in (("user", 120), ("item", 80)):
        np.save(data / f"{side}_vector.npy", np.random.default_rng(0).normal(size=(rows, 150)))
    command = ["env", f"YELP={data}", f"HEPTH={data / 'hepth.txt'}", f"VECTORS={data}"]
    command += ["dvc", "repro", "paper/dvc.yaml"]
    trained = sh(clone, *command).count("Trained diffnet_plain:")
    assert trained == 5, "`as_printed` and `front` take theirs from `diffnet16` and `diffnet32`"

    reports = clone / "reports/paper"
    assert {f"figure{k}.png" for k in (2, 3, 4, 5)} <= {path.name for path in reports.iterdir()}
    table1, table2, table3 = (
        pl.read_csv(reports / f"table{name}.csv") for name in (1, 2, "3_paper_protocol")
    )
    assert (len(table1), table1["printed_hr"].count(), table1["hr"].count()) == (12, 9, 12)
    assert table2["printed_lambda1"].count() == 10
    assert (table3["lambda1"] >= table3["lambda1_before"]).all()
    page = (clone / "docs/replication.md").read_text()
    assert f"{table1['hr'][0]:.4f}" in page
    assert "lack the" not in page
    client = Store(clone).client
    assert {"paper", "paper-report"} <= {found.name for found in client.search_experiments()}
    assert sh(clone, *command).count("Running stage") == 2, "only `inputs` and `track` run again"
