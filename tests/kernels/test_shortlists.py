from unittest import mock

import llvmlite.binding
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import config, njit

from samples import sparse
from stepout.kernels import best, byte_lanes
from stepout.kernels.byte_lanes import BYTE_LANES, LARGEST_CODE
from stepout.kernels.shortlists import RoundedItems

# Each makes one side's vectors from normal numbers.
SHAPES = {
    "normal": lambda x, rng: x,
    "with ties": lambda x, rng: np.rint(x),
    "of one length": lambda x, rng: np.sign(x),
    "few and repeated": lambda x, rng: x[rng.integers(0, min(len(x), 40), len(x))],
    "nearly equal": lambda x, rng: 1 + x * 1e-6,
    "with long outliers": lambda x, rng: x * rng.lognormal(0, 3, (len(x), 1)),
    "with uneven columns": lambda x, rng: x * rng.lognormal(0, 5, x.shape[1]),
    "with empty columns": lambda x, rng: x * (rng.random(x.shape[1]) < 0.5),
    "with empty rows": lambda x, rng: x * (rng.random((len(x), 1)) < 0.5),
    "tiny": lambda x, rng: x * 1e-22,
    "huge": lambda x, rng: x * 1e19,
}


def by_both_ways(users, items, excluded, n):
    expected = best.best_items(users, items, excluded, n)
    with mock.patch.multiple(best, _LEAST_USERS=0, _LEAST_PAIRS=0):
        found = best.best_items(users, items, excluded, n)
    for left, right in zip(found, expected, strict=True):
        np.testing.assert_array_equal(left, right)


def normal(*shapes):
    rng = np.random.default_rng(0)
    return (rng.normal(size=shape).astype(np.float32) for shape in shapes)


@given(
    st.tuples(st.sampled_from(list(SHAPES)), st.sampled_from(list(SHAPES))),
    st.tuples(st.integers(1, 9), st.integers(300, 3000)),
    st.sampled_from([1, 2, 7, 33, 129]),
    st.integers(1, 25),
    st.integers(0, 999),
)
def test_shortlists_give_the_items_and_scores_that_scoring_all_gives(shapes, sizes, width, n, seed):
    rng = np.random.default_rng(seed)
    users, items = (
        SHAPES[shape](rng.normal(size=(size, width)), rng).astype(np.float32)
        for shape, size in zip(shapes, sizes, strict=True)
    )
    scores = users.astype(float) @ items.T
    among_best = scores >= np.quantile(scores, 0.99, axis=1, keepdims=True)
    by_both_ways(users, items, sparse(among_best & (rng.random(sizes) < 0.5)), n)


def test_ordinary_users_are_all_served_from_shortlists():
    users, items = normal((200, 129), (5000, 129))
    assert RoundedItems(users, items).best(users, sparse(np.eye(200, 5000)), 50)[2].all()


@pytest.mark.parametrize("direction", [1, -1])
def test_items_in_the_order_of_their_scores_mislead_the_floors_but_not_the_lists(direction):
    users, items = normal((1, 8), (20_000, 8))
    items, excluded = items[np.argsort(direction * items @ users[0])], sparse(np.eye(1, 20_000))
    assert not RoundedItems(users, items).best(users, excluded, 100)[2].any()
    by_both_ways(users, items, excluded, 100)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_number_that_is_not_finite_spoils_no_other_list(value):
    users, items = normal((5, 8), (500, 8))
    users[0, 0] = value
    by_both_ways(users, items, sparse(np.eye(5, 500)), 3)


def compiled_pair_products():
    @njit
    def add(pairs, weights, sums):
        lanes = byte_lanes.load_row(pairs, 0)
        byte_lanes.store_row(
            sums, 0, byte_lanes.add_pair_products(byte_lanes.load_row(sums, 0), lanes, weights)
        )

    return add


@pytest.mark.parametrize("is_x86", [True, False])
def test_both_forms_of_the_product_of_bytes_are_exact_and_wrap_around(is_x86, monkeypatch):
    monkeypatch.setattr(byte_lanes, "_IS_X86", is_x86)
    add, rng = compiled_pair_products(), np.random.default_rng(0)
    pairs = rng.integers(0, 2 * LARGEST_CODE + 1, (BYTE_LANES, 2), np.uint8)
    pairs[0] = 2 * LARGEST_CODE
    for weights in ([LARGEST_CODE] * 2, [-LARGEST_CODE] * 2, [-3, 77]):
        sums = rng.integers(-(2**15), 2**15, (1, BYTE_LANES), np.int16)
        expected = (sums + pairs @ np.array(weights)).astype(np.int16)
        add(pairs, np.array(weights * 2, np.int8).view(np.int32)[0], sums)
        assert np.array_equal(sums, expected)


@pytest.mark.skipif(
    config.CPU_NAME or not llvmlite.binding.get_host_cpu_features().get("avx2"),
    reason="needs an x86 processor",
)
def test_llvm_makes_one_instruction_of_the_product_of_bytes():
    """Without it the lists are still right, but take ten times as long."""
    add = compiled_pair_products()
    add(np.zeros((BYTE_LANES, 2), np.uint8), np.int32(0), np.zeros((1, BYTE_LANES), np.int16))
    assert "pmaddubsw" in add.inspect_asm(add.signatures[0])
