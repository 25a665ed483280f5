"""Each form of our models passes the published suite, and computes its formula."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from samples import settings_with
from stepout.models.diffnet import DiffNet
from stepout.models.joint import Joint
from stepout.models.pinsage import PinSage, neighbourhoods
from stepout.models.primitives import Backend
from stepout.models.svdpp import Svdpp
from stepout.testing import check_model, planted
from stepout.testing.checks import Subject
from stepout.testing.synthetic import with_features

EQUATIONS = {"fusion": "concatenate", "layer_weights": True}
FORMS = {
    "diffnet": (DiffNet, {}),
    "diffnet, cross-entropy": (DiffNet, {"loss": "cross_entropy", "layers": 1}),
    "diffnet, max": (DiffNet, {"pool": "max"}),
    "diffnet, equations": (DiffNet, EQUATIONS),
    "diffnet, equations, max, deep": (DiffNet, EQUATIONS | {"pool": "max", "layers": 3}),
    "svdpp": (Svdpp, {}),
    "pinsage": (PinSage, {}),
    "joint": (Joint, {}),
}
every_form = pytest.mark.parametrize("form", FORMS)


@every_form
def test_the_published_suite_passes(form):
    model, settings = FORMS[form]
    check_model(model, **settings)


def untrained(form, network, backend):
    model, settings = FORMS[form]
    return Subject.of(model, **settings).untrained(network, backend)


@every_form
def test_a_later_batch_uploads_and_transposes_no_graph(form, monkeypatch):
    backend = Backend(torch.device("cpu"), compiled=False)
    model, (first, second, *_) = untrained(form, planted()[0], backend)
    uploads, upload = [], Backend.tensor
    model.loss(first).backward()
    monkeypatch.setattr(
        Backend, "tensor", lambda *given: uploads.append(given[1]) or upload(*given)
    )
    with RowMajor():
        model.loss(second).backward()
    # A batch's users and pairs are integers, and a graph's weights are not.
    assert {array.dtype.kind for array in uploads} == {"i"}
    assert max(map(len, uploads)) <= max(second.weights.numel(), len(second.users))


def test_bfloat16_moves_the_joint_models_loss_and_gradients_by_under_two_percent():
    results = []
    for bfloat16 in (True, False):
        backend = Backend(torch.device("cpu"), compiled=True, bfloat16=bfloat16)
        model, (batch, *_) = untrained("joint", with_features(planted()[0]), backend)
        loss = model.loss(batch)
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    for rounded, exact in zip(*results, strict=True):
        assert 0 < (rounded - exact).norm() < 0.02 * exact.norm()


class RowMajor(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        layouts = {x.layout for x in tree_leaves(result) if torch.is_tensor(x)}
        assert layouts <= {torch.strided, torch.sparse_csr}, operation
        return result


def built(form):
    network = with_features(planted()[0])
    model = untrained(form, network, Backend.on("cpu"))[0].eval().requires_grad_(False)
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
