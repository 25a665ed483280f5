"""The published suite passes a sound model, and names the fault of each unsound one."""

import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from stepout.models.base import Model
from stepout.models.embedding import parameter
from stepout.models.losses import squared_error
from stepout.testing import check_model

SCRIPT = """
import sys

from stepout.models.base import Model
from stepout.models.losses import squared_error
from stepout.models.embedding import parameter
from stepout.testing import check_model


class Mine(Model):
    defaults = {"scale": 1000.0}

    def __init__(self, network, settings, seed, backend):
        super().__init__()
        self.backend = backend
        self.p = parameter(seed, "users", network.n_users, settings.dim, settings.scale)
        self.q = parameter(seed, "items", network.n_items, settings.dim, settings.scale)

    def forward(self, users):
        return self.backend.rows(self.p, users), self.q

    def loss(self, batch):
        return squared_error(self.scores(batch), batch.weights)


check_model(Mine, scale=0.01)
assert "pytest" not in sys.modules
"""


def test_a_script_outside_the_checkout_checks_its_own_model_with_its_own_setting():
    Path("mine.py").write_text(SCRIPT, "utf-8")
    subprocess.run([sys.executable, "mine.py"], check=True)


class Sound(Model):
    def __init__(self, network, settings, seed, backend):
        super().__init__()
        self.network, self.backend = network, backend
        self.p = parameter(seed, "users", network.n_users, settings.dim, 0.01)
        self.q = parameter(seed, "items", network.n_items, settings.dim, 0.01)

    def forward(self, users):
        return self.backend.rows(self.p, users), self.q * self.factor()

    def loss(self, batch):
        return squared_error(self.scores(batch), batch.weights)

    def factor(self):
        return 1


class NoSum(Sound):
    def loss(self, batch):
        return super().loss(batch)[None]


class AllUsers(Sound):
    def forward(self, users):
        return super().forward(users) if self.training else (self.p, self.q)


class CentredOnTheBatch(Sound):
    def forward(self, users):
        vectors, items = super().forward(users)
        return vectors - vectors.mean(0), items


class Unseeded(Sound):
    def factor(self):
        return 1 + self.training * np.random.default_rng().random()


class Unweighted(Sound):
    def loss(self, batch):
        return squared_error(self.scores(batch), torch.ones_like(batch.weights))


class Backwards(Sound):
    def loss(self, batch):
        return squared_error(-self.scores(batch), batch.weights)


class DividesByDegree(Sound):
    def factor(self):
        degrees = self.backend.tensor(self.network.interactions.sum(axis=0))[:, None]
        return degrees / degrees


class TwoFormulas(Sound):
    def factor(self):
        return 1 if self.backend.compiled else 2


class LeftOnTheCpu(Sound):
    def factor(self):
        return torch.ones(self.network.n_items, 1)


class CountsThreads(Sound):
    def factor(self):
        return numba.get_num_threads()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (NoSum, "one number"),
        (AllUsers, "must return the shapes"),
        (CentredOnTheBatch, "which other users"),
        (Unseeded, "with one seed differ"),
        (Unweighted, "must use batch.weights"),
        (Backwards, "planted group"),
        (DividesByDegree, "not finite .* an item that nobody has"),
        (TwoFormulas, "differ between the compiled backend and torch's"),
        (LeftOnTheCpu, "would stay on the CPU"),
        pytest.param(
            CountsThreads,
            "number of threads",
            marks=pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two cores"),
        ),
    ],
)
def test_each_fault_is_named(model, message):
    with pytest.raises(AssertionError, match=message):
        check_model(model)
