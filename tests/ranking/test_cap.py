import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from samples import sparse
from stepout.data.network import pattern
from stepout.kernels.rationing import over_capacity
from stepout.ranking.cap import best_at_prices, best_under_cap, share_out


@given(st.integers(1, 70), st.integers(0, 6), st.integers(0, 99))
def test_picks_are_those_of_a_stable_sort(items, n, seed):
    rng = np.random.default_rng(seed)
    pairs = sparse(rng.random((5, items)) < rng.random((5, 1)))
    utility = rng.choice(np.float32([-np.inf, -2.5, -1, 0, 1e-30, 1, 3]), pairs.nnz)
    prices = rng.integers(2, size=items).astype(np.float32)
    worth, found = utility - prices[pairs.indices], best_at_prices(pairs, utility, prices, n)
    for user, (positions, _, margins) in enumerate(zip(*found, strict=True)):
        own = range(*pairs.indptr[user : user + 2])
        best = sorted((k for k in own if worth[k] > -np.inf), key=lambda k: -worth[k])
        assert positions.tolist() == (best + [-1] * n)[:n]
        runner_up = worth[best[n]] if len(best) > n else -np.inf
        assert margins[positions >= 0].tolist() == (worth[best[:n]] - runner_up).tolist()


@given(st.integers(1, 40), st.integers(0, 99))
def test_the_picks_of_least_margin_are_over_capacity(users, seed):
    rng = np.random.default_rng(seed)
    items, capacity = rng.integers(-1, 4, (users, 3), np.int32), rng.integers(users, size=4)
    margins = rng.choice(np.float32([0, 1e-9, 0.3, 2, np.inf]), items.shape)
    losers, highest = over_capacity(items, margins, capacity)
    for item, room in enumerate(capacity):
        places = sorted(np.flatnonzero(items == item), key=lambda place: margins.flat[place])
        expected = places[: max(len(places) - room, 0)]
        assert set(losers[items.flat[losers] == item]) == set(expected)
        assert highest[item] == margins.flat[expected].max(initial=0)


@given(
    st.integers(1, 25), st.integers(1, 12), st.integers(1, 4), st.integers(1, 25), st.integers(0, 9)
)
def test_the_cap_always_holds_and_no_free_item_is_withheld(users, items, n, most, seed):
    rng = np.random.default_rng(seed)
    allowed, capacity = rng.random((users, items)) < 0.8, rng.integers(most + 1, size=items)
    pairs = sparse(allowed)
    pairs = pattern(pairs.indptr, pairs.indices, pairs.shape)
    utility = (rng.integers(3, size=pairs.nnz) + 5 * (pairs.indices < 2)).astype(np.float32)
    picks, _ = best_under_cap(pairs, utility, n, capacity)
    counts = np.bincount(pairs.indices[picks[picks >= 0]], minlength=items)
    assert (counts <= capacity).all()
    for user, own in enumerate(picks):
        taken, candidates = own[own >= 0], range(pairs.indptr[user], pairs.indptr[user + 1])
        assert len(set(taken)) == len(taken)
        assert set(taken) <= set(candidates)
        if len(taken) < n:
            withheld = pairs.indices[sorted(set(candidates) - set(taken))]
            assert (counts[withheld] == capacity[withheld]).all()


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 4), st.integers(0, 99))
def test_items_are_shared_out_best_first_for_as_long_as_they_have_room(users, items, n, seed):
    rng = np.random.default_rng(seed)
    excluded_pairs, room = rng.random((users, items)) < 0.2, rng.integers(users + 1, size=items)
    lists = share_out(rng.random(items), room, sparse(excluded_pairs), np.arange(users), n)
    shown = lists.matrix(excluded_pairs.shape).toarray() > 0
    assert shown.sum() == len(lists.items)
    assert (shown.sum(axis=0) <= room).all()
    assert not (shown & excluded_pairs).any()
    assert (np.diff(lists.scores)[lists.ranks[1:] > 1] <= 0).all()
    still_free = ~shown & ~excluded_pairs & (shown.sum(axis=0) < room)
    assert ((shown.sum(axis=1) == n) | ~still_free.any(axis=1)).all()
