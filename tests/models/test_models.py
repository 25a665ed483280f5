"""One suite for every model and form."""

import numba
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from samples import planted, settings_with, sparse
from stepout.data.network import Network
from stepout.graph.spectrum import leading_eigenpair
from stepout.models.pinsage import neighbourhoods
from stepout.models.primitives import Backend
from stepout.models.registry import model_class
from stepout.ranking.top_n import top_n
from stepout.training.batches import Batches
from stepout.training.loop import Job, refit
from stepout.training.objectives import OBJECTIVES

EQUATIONS = ["model.fusion=concatenate", "model.layer_weights=true"]
FORMS = {
    "diffnet": [],
    "diffnet, cross-entropy": ["model.loss=cross_entropy", "model.layers=1"],
    "diffnet, max": ["model.pool=max"],
    "diffnet, equations": EQUATIONS,
    "diffnet, equations, max, deep": [*EQUATIONS, "model.pool=max", "model.layers=3"],
    "svdpp": ["model=svdpp"],
    "pinsage": ["model=pinsage"],
    "joint": ["model=joint", "model.temperature=0.2"],
}
CPU = Backend.on("cpu")
every_form = pytest.mark.parametrize("form", FORMS)


def trained(form, network, objective="plain", epochs=30, seed=0):
    settings = settings_with(*FORMS[form], "model.dim=16", "model.batches=4")
    z = leading_eigenpair(network.graph().astype(float)).vector
    weights = OBJECTIVES[objective](network.interactions, z, 2)
    job = Job(form, network, weights, settings.model, settings.train, seed, CPU)
    return refit(job, epochs, {"popularity": 0})


def with_features(network):
    rng = np.random.default_rng(0)
    users, items = (rng.normal(size=(rows, 5)) for rows in network.interactions.shape)
    return Network(network.interactions, network.links, users, items)


@every_form
def test_planted_groups_are_found(form):
    network, _ = planted()
    lists = top_n(trained(form, network, epochs=60), network.interactions, 3)
    assert (lists.users % 4 == lists.items % 4).mean() > 0.95


@every_form
def test_the_seed_alone_decides_and_every_objective_counts(form):
    network = with_features(planted()[0])
    first = trained(form, network, epochs=2).users
    assert np.array_equal(first, trained(form, network, epochs=2).users)
    assert not np.array_equal(first, trained(form, network, epochs=2, seed=1).users)
    for objective in OBJECTIVES.keys() - {"plain"}:
        assert not np.array_equal(first, trained(form, network, objective, epochs=2).users)


@every_form
def test_no_links_an_empty_user_an_unseen_item_and_a_full_user_give_finite_vectors(form):
    likes = [[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]
    for rows in (likes[:3], likes):
        vectors = trained(form, Network(sparse(rows), sparse(np.zeros((len(rows),) * 2))), epochs=3)
        assert np.isfinite(vectors.users @ vectors.items.T).all()


@every_form
def test_torchs_own_operations_give_the_same_loss_and_gradients(form):
    network, settings = with_features(planted()[0]), settings_with(*FORMS[form]).model
    kind, results = model_class(settings.name), []
    for backend in (CPU, Backend(torch.device("cpu"), compiled=False)):
        torch.manual_seed(0)
        model = kind(network, settings, 0, backend)
        weights = OBJECTIVES["plain"](network.interactions, None, 0)
        batches = Batches(network.interactions, weights, kind, settings)
        loss = model.loss(next(batches.epoch(np.random.default_rng(0), backend)))
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


@every_form
def test_no_tensor_stays_behind_on_the_cpu(form, monkeypatch):
    """torch's "meta" device stands in for a GPU. It has no sparse product."""
    monkeypatch.setattr(
        "stepout.models.primitives._sparse_tensor",
        lambda indptr, indices, values, shape: values.new_empty(shape),
    )
    monkeypatch.setattr("stepout.models.primitives._sparse_mm", torch.mm)
    network, settings = with_features(planted()[0]), settings_with(*FORMS[form]).model
    backend, kind = Backend.on("meta"), model_class(settings.name)
    model = kind(network, settings, 0, backend).to(backend.device)
    weights = OBJECTIVES["plain"](network.interactions, None, 0)
    batches = Batches(network.interactions, weights, kind, settings)
    with OneDevice():
        loss = model.loss(next(batches.epoch(np.random.default_rng(0), backend)))
        results = [*torch.autograd.grad(loss, list(model.parameters())), *model(np.arange(5))]
    assert all(result.is_meta for result in results)


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, operation
        return operation(*args, **kwargs or {})


@every_form
def test_a_later_batch_uploads_and_transposes_no_graph(form, monkeypatch):
    network, settings = planted()[0], settings_with(*FORMS[form], "model.batches=4").model
    backend, kind = Backend(torch.device("cpu"), compiled=False), model_class(settings.name)
    model, uploads, upload = kind(network, settings, 0, backend), [], Backend.tensor
    weights = OBJECTIVES["plain"](network.interactions, None, 0)
    batches = Batches(network.interactions, weights, kind, settings)
    first, second, *_ = batches.epoch(np.random.default_rng(0), backend)
    model.loss(first).backward()
    monkeypatch.setattr(
        Backend, "tensor", lambda *given: uploads.append(given[1]) or upload(*given)
    )
    with RowMajor():
        model.loss(second).backward()
    # A batch's users and pairs are integers, and a graph's weights are not.
    assert {array.dtype.kind for array in uploads} == {"i"}
    assert max(map(len, uploads)) <= max(second.weights.numel(), len(second.users))


class RowMajor(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        layouts = {x.layout for x in tree_leaves(result) if torch.is_tensor(x)}
        assert layouts <= {torch.strided, torch.sparse_csr}, operation
        return result


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two cores")
@pytest.mark.parametrize("form", ["diffnet", "diffnet, equations", "svdpp", "pinsage", "joint"])
def test_the_number_of_threads_changes_no_bit(form):
    """The data is large enough for torch to split its work."""
    network = with_features(planted(users=2001, items=301)[0])
    before, results = numba.get_num_threads(), []
    for threads in (1, 2):
        numba.set_num_threads(threads)
        results.append(trained(form, network, epochs=1).users)
    numba.set_num_threads(before)
    assert np.array_equal(*results)


def built(form):
    network, settings = with_features(planted()[0]), settings_with(*FORMS[form]).model
    model = model_class(settings.name)(network, settings, 0, CPU).eval().requires_grad_(False)
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.normal_(0, 0.5)
    links, history = (torch.tensor(m.toarray()) for m in (network.links, network.interactions))
    return model, links, history


def mean_over(matrix):
    return matrix / matrix.sum(1, keepdim=True).clamp(min=1)


def test_diffnet_is_equations_1_to_6():
    model, links, history = built("diffnet, equations")

    def layer(weights, *inputs):
        return torch.tanh(torch.cat(inputs, 1) @ (weights.start + 0.1 * weights.change))

    h, v = (layer(side.layer, side.features, side.free) for side in (model.users, model.items))
    for weights in model.layers:
        h = layer(weights, mean_over(links) @ h, h)
    torch.testing.assert_close(model(np.arange(120)), (h + mean_over(history) @ v, v))


def test_weight_free_diffnet_is_its_formula():
    model, links, history = built("diffnet")
    s, h, v = mean_over(links), model.users(), model.items()
    torch.testing.assert_close(
        model(np.arange(120)), (s @ h + s @ s @ h + mean_over(history) @ v, v)
    )


def test_svdpp_is_its_formula():
    model, _, history = built("svdpp")
    taste = model.p + history @ model.y / history.sum(1, keepdim=True).sqrt()
    u, v = model(np.arange(120))
    torch.testing.assert_close(
        u @ v.T, -2 + model.user_bias + model.item_bias.T + taste @ model.q.T
    )


def test_pinsage_neighbourhoods_are_shares_of_visits():
    network, settings = (
        planted()[0],
        settings_with(
            "model=pinsage", "model.walks=20000", "model.walk_length=2", "model.neighbours=200"
        ).model,
    )
    step = network.graph().toarray()
    step /= step.sum(axis=1, keepdims=True)
    visits = (step + step @ step) * (1 - np.eye(200))
    expected = visits / visits.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(neighbourhoods(network, settings, 0).toarray(), expected, atol=0.01)
