import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stepout.kernels.keys import largest, sort_places


@given(
    arrays(np.float32, st.integers(0, 60), elements=st.floats(width=32)),
    st.integers(0, 70),
    st.sampled_from([0, -np.inf]),
)
def test_largest_is_a_stable_sort_of_the_values_above_the_floor(values, count, floor):
    expected = [k for k in np.argsort(-values, stable=True) if values[k] > floor][:count]
    assert largest(values, count, np.float32(floor)).tolist() == expected


@pytest.mark.parametrize("order", [np.copy, np.sort, lambda values: -np.sort(values)])
@given(st.integers(1, 3000), st.integers(1, 300), st.sampled_from([1, 10, 10**6]))
def test_largest_of_many_values_with_and_without_ties(order, size, count, spread):
    values = order(np.random.default_rng(size).integers(-spread, spread, size).astype(np.float32))
    expected = np.argsort(-values, stable=True)[:count]
    assert np.array_equal(largest(values, count, np.float32(-np.inf)), expected)


@given(st.integers(0, 500), st.integers(0, 500), st.integers(1, 500))
def test_sorting_some_places_parts_the_keys_around_them(size, first, count):
    keys, end = np.random.default_rng(size).permutation(size), first + count
    expected = np.arange(size)[::-1]
    sort_places(keys, first, end)
    assert np.array_equal(keys[first:end], expected[first:end])
    assert (set(keys[:first]), set(keys[end:])) == (set(expected[:first]), set(expected[end:]))
