"""Small synthetic inputs that the tests share."""

import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stepout.settings.compose import composed
from stepout.settings.schema import checked
from stepout.testing import planted
from stepout.testing.synthetic import sparse as sparse

ROOT = Path(__file__).parents[1]
QUICK = [
    "train.max_epochs=20",
    "model.batches=4",
    "sweep=[3]",
    "rerank.points=2",
    "tracking.enabled=false",
    "device=cpu",  # a GPU's results do not repeat bit for bit
]
BRIEF = [*QUICK, "train.max_epochs=2"]
"""These suit a test for which it does not matter what the models learn."""
ONE_MODEL = ["experiment=quick", "model=diffnet", "sweep=[]", "blend=false", "rerank=none"]
"""These make the least run: the plain lists of the model that trains fastest."""
ONE_BLEND = [*BRIEF, "experiment=quick", "model.temperature=0.2", "sweep=[]", "rerank=none"]
"""These make one short training, whose lists are blended."""
SMALL = [
    *QUICK,
    "rerank.model.temperature=0.2",
    "dataset.synthetic.users=300",
    "dataset.synthetic.items=400",
    "dataset.synthetic.reviews=5000",
    "dataset.synthetic.links=1200",
    "features.epochs=1",
]


@cache
def settings_with(*overrides):
    return checked(composed(overrides))


def masks(rows, columns):
    return arrays(bool, st.tuples(st.integers(1, rows), st.integers(1, columns)))


def symmetric(mask):
    upper = np.triu(mask, 1)
    return upper | upper.T


def town_frames(seed=0):
    """The user u0 has friends and no history."""
    network, _ = planted(seed)
    users, items = network.interactions.nonzero()
    sources, targets = network.links.nonzero()
    interactions = pl.DataFrame(
        {"user_id": [f"u{u}" for u in users], "item_id": [f"i{i}" for i in items]}
    )
    links = pl.DataFrame({"from": [f"u{u}" for u in sources], "to": [f"u{u}" for u in targets]})
    return interactions.filter(pl.col("user_id") != "u0"), links


def write_town(folder, seed=0):
    paths = {"interactions": folder / "reviews.csv", "links": folder / "friends.csv"}
    for frame, path in zip(town_frames(seed), paths.values(), strict=True):
        frame.write_csv(path)
    return paths


def pairs(frame):
    """The first two columns, as a set."""
    return set(zip(frame[:, 0], frame[:, 1], strict=True))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server(command, port, **options):
    """A process that listens on loopback, stopped with all its children afterwards."""
    process = subprocess.Popen(command, **options)
    try:
        for _ in range(600):
            assert process.poll() is None, "the server stopped"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield process
    finally:
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.communicate()
