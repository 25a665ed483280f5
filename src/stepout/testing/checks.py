"""What every model must do, as one function for each property."""

from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stepout.arrays import Floats
from stepout.data.network import Network
from stepout.errors import DivergedError
from stepout.graph.spectrum import leading_eigenpair
from stepout.models import primitives
from stepout.models.base import Batch, Model
from stepout.models.primitives import Backend
from stepout.settings.compose import as_override, composed
from stepout.settings.extensions import register
from stepout.settings.schema import ModelSettings, TrainSettings, checked
from stepout.testing.synthetic import planted, sparse, with_features
from stepout.training.batches import Batches
from stepout.training.loop import Job, refit
from stepout.training.objectives import OBJECTIVES, Weights
from stepout.training.picking import starting_values

_COMPILED, _TORCH = (Backend(torch.device("cpu"), compiled) for compiled in (True, False))
_SMALL = {"dim": 16, "batches": 4}
_GROUPS = 4


def check_model(model: type[Model], /, **settings: Any) -> None:
    """Train a model on small synthetic data, and raise an AssertionError at its first fault.

    Each keyword is one of the model's settings, as `model.KEY=VALUE` is in a run. `dim` is 16 and
    `batches` is 4 unless they are given. A setting that is `auto` gets the middle of its grid.
    """
    subject = Subject.of(model, **settings)
    for check in CHECKS:
        check(subject)


@dataclass(frozen=True)
class Subject:
    """This is the model under test, with its settings."""

    model: type[Model]
    settings: ModelSettings
    train: TrainSettings

    @classmethod
    def of(cls, model: type[Model], /, **settings: Any) -> "Subject":
        own = (as_override(f"model.{key}", value) for key, value in (_SMALL | settings).items())
        run = checked(composed([f"model={register(model)}", *own]))
        return cls(model, run.model.model_copy(update=starting_values(run.model)), run.train)

    def scores(
        self, network: Network, epochs: int, objective: str = "plain", seed: int = 0
    ) -> Floats:
        """Train the model, and return its scores without a popularity term: users × items."""
        z = leading_eigenpair(network.graph().astype(float)).vector
        weights = OBJECTIVES[objective](network.interactions, z, 2)
        job = Job(self.model.__name__, network, weights, self.settings, self.train, seed, _COMPILED)
        vectors = refit(job, epochs, {"popularity": 0})
        scores: Floats = vectors.users.astype(float) @ vectors.items.T
        return scores

    def untrained(self, network: Network, backend: Backend) -> tuple[Model, list[Batch]]:
        """Build the model on a backend, and return it with the batches of one epoch."""
        torch.manual_seed(0)
        model = self.model(network, self.settings, 0, backend).to(backend.device)
        weights = Weights(np.ones(network.interactions.nnz))
        batches = Batches(network.interactions, weights, self.model, self.settings)
        return model, list(batches.epoch(np.random.default_rng(0), backend))


def check_shapes(subject: Subject) -> None:
    """`forward` gives a row to each user asked for and to each item, and `loss` is one number."""
    network, asked = with_features(planted()[0]), np.array([7, 2, 50])
    model, (batch, *_) = subject.untrained(network, _COMPILED)
    assert model.loss(batch).dim() == 0, "loss() must return one number: the sum over the batch."
    users, items = model.eval()(asked)
    expected = (len(asked), users.shape[-1]), (network.n_items, users.shape[-1])
    assert (users.shape, items.shape) == expected, (
        f"forward() of {len(asked)} users must return the shapes {expected}, "
        f"and returned {tuple(users.shape), tuple(items.shape)}."
    )
    everyone, _ = model(np.arange(network.n_users))
    assert torch.allclose(users, everyone[asked], atol=1e-5), (
        "In eval mode, a user's vector must not depend on which other users forward() is given."
    )


def check_planted_groups(subject: Subject) -> None:
    """Where users like only their own group's items, the model recommends those."""
    network, _ = planted(groups=_GROUPS)
    scores = np.where(network.interactions.toarray(), -np.inf, subject.scores(network, epochs=60))
    best = np.argsort(-scores, axis=1, kind="stable")[:, :3]
    share = (best % _GROUPS == np.arange(network.n_users)[:, None] % _GROUPS).mean()
    assert share > 0.95, (
        f"After 60 epochs, {share:.0%} of the top 3 items lie in their user's planted group. "
        "Over 95% must. Check the loss, or try another `rate`."
    )


def check_seed(subject: Subject) -> None:
    """The seed, and nothing else, decides the result."""
    network = with_features(planted()[0])
    first, again, other = (subject.scores(network, epochs=2, seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again), (
        "Two trainings with one seed differ. Draw from stepout.seeds.stream(seed, name)."
    )
    assert not np.array_equal(first, other), "Two seeds gave the same model."


def check_objectives(subject: Subject) -> None:
    """Each objective changes what the model learns."""
    network = with_features(planted()[0])
    plain = subject.scores(network, epochs=2)
    for objective in sorted(OBJECTIVES.keys() - {"plain"}):
        assert not np.array_equal(plain, subject.scores(network, 2, objective)), (
            f"The objective {objective} changes nothing. loss() must use batch.weights."
        )


def check_degenerate_data(subject: Subject) -> None:
    """Scores stay finite where a user or an item has nothing, or everything."""
    likes = [[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]
    for rows, case in ((likes[:3], "an item that nobody has"), (likes, "a user with every item")):
        network = Network(sparse(rows), sparse(np.zeros((len(rows), len(rows)))))
        fault = f"Scores are not finite with no links, a user without items, and {case}."
        try:
            assert np.isfinite(subject.scores(network, epochs=3)).all(), fault
        except DivergedError as error:
            raise AssertionError(fault) from error


def check_backends_agree(subject: Subject) -> None:
    """torch's operations, which a GPU runs, give the loss and gradients of the compiled loops."""
    network, results = with_features(planted()[0]), []
    for backend in (replace(_COMPILED, bfloat16=False), _TORCH):
        model, (batch, *_) = subject.untrained(network, backend)
        results.append(_loss_and_gradients(model, batch))
    assert all(
        torch.allclose(ours, torchs, atol=1e-3, rtol=1e-3)
        for ours, torchs in zip(*results, strict=True)
    ), "The loss or its gradients differ between the compiled backend and torch's."


def check_device(subject: Subject) -> None:
    """No tensor stays behind on the CPU. torch's "meta" device stands in for a GPU."""
    # That device has no sparse product.
    with (
        patch.object(primitives, "_sparse_tensor", lambda _, __, x, shape: x.new_empty(shape)),
        patch.object(primitives, "_sparse_mm", torch.mm),
    ):
        model, (batch, *_) = subject.untrained(with_features(planted()[0]), Backend.on("meta"))
        with _OneDevice():  # type: ignore[no-untyped-call]
            results = [*_loss_and_gradients(model, batch), *model(np.arange(5))]
    assert all(result.is_meta for result in results), "A result is not on the backend's device."


def check_threads(subject: Subject) -> None:
    """One thread and two give the same bits. A machine with one core cannot show this."""
    # The data is large enough for torch to split its work.
    network = with_features(planted(users=2001, items=301)[0])
    before, results = numba.get_num_threads(), []
    try:
        for threads in (1, min(2, vars(numba.config)["NUMBA_NUM_THREADS"])):
            numba.set_num_threads(threads)
            results.append(subject.scores(network, epochs=1))
    finally:
        numba.set_num_threads(before)
    assert np.array_equal(results[0], results[1]), "The result depends on the number of threads."


CHECKS = (
    check_shapes,
    check_seed,
    check_objectives,
    check_planted_groups,
    check_degenerate_data,
    check_backends_agree,
    check_device,
    check_threads,
)


def _loss_and_gradients(model: Model, batch: Batch) -> list[Tensor]:
    loss = model.loss(batch)
    return [loss, *torch.autograd.grad(loss, list(model.parameters()))]


class _OneDevice(TorchDispatchMode):
    """Within this mode, an operation may not mix devices, just as on a GPU."""

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, (
            f"{operation} got a tensor that would stay on the CPU while the model is on a GPU. "
            "Make it a parameter or an nn.Buffer, or create it with backend.tensor()."
        )
        return operation(*args, **kwargs or {})
