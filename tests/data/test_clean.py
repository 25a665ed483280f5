import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import settings_with
from stepout.data.clean import clean
from stepout.data.raw import Raw
from stepout.data.split import split
from stepout.errors import InputError

IDS = st.sampled_from(["007", "7", "1e5", "NA", "12345678901234567890", "é", "a"])


def frame(rows, *columns):
    return pl.LazyFrame(rows, schema=columns, orient="row")


def cleaned(rows, extra=(), links=(), min_rating=None, k_core=0, **more):
    ends = pl.LazyFrame(links, {"source": pl.String, "target": pl.String}, orient="row")
    return clean(Raw(frame(rows, "user", "item", *extra), ends, **more), min_rating, k_core)


def decoded(data, table):
    users, items = data.users.decode(table["user"]), data.items.decode(table["item"])
    return set(zip(users, items, strict=True))


@given(st.lists(st.tuples(IDS, IDS), min_size=1), st.lists(st.tuples(IDS, IDS)), st.randoms())
def test_every_row_is_kept_or_counted_and_order_is_immaterial(rows, links, random):
    links = [(rows[0][0], "friend"), *links]
    data = cleaned(rows, links=links)
    edges = {frozenset(link) for link in links if link[0] != link[1]}
    assert decoded(data, data.interactions) == set(rows)
    assert {frozenset(data.users.decode(list(row))) for row in data.links.iter_rows()} == edges
    assert len(data.interactions) + len(data.links) + sum(data.dropped.values()) == len(
        rows + links
    )
    random.shuffle(rows)
    again = cleaned(rows, links=links[::-1])
    assert again.interactions.equals(data.interactions)
    assert again.links.equals(data.links)


@pytest.mark.parametrize(
    ("ratings", "min_rating", "kept"),
    [
        ([1, 2, 3, 4, 5], None, [3, 4, 5]),
        ([0, 1], None, [1]),
        ([4, 5, 10, None], None, [5, 10, None]),
        ([1, 50, 100], None, [1, 50, 100]),
        ([1, 2, 5], 0, [1, 2, 5]),
        ([3, 4, 5], 4, [4, 5]),
    ],
)
def test_dislikes_are_not_interactions(ratings, min_rating, kept):
    rows = [("fan", str(rating), rating) for rating in ratings]
    data = cleaned(rows, ["rating"], min_rating=min_rating)
    assert set(data.items.ids) == set(map(str, kept))
    assert data.dropped.get("dislikes", 0) == len(ratings) - len(kept)


def test_a_dislike_is_remembered_unless_the_pair_is_also_liked():
    rows = [("a", "x", 5), ("b", "y", 5), ("a", "y", 1), ("b", "y", 1)]
    data = cleaned(rows, ["rating"])
    assert decoded(data, data.dislikes) == {("a", "y")}


def test_counts_and_trust_must_be_positive():
    rows = frame([("a", "x", 3), ("a", "y", 0), ("b", "x", -1)], "user", "item", "count")
    links = frame([("a", "b", 1), ("a", "c", -1), ("a", "d", 0)], "source", "target", "trust")
    data = clean(Raw(rows, links), None, 0)
    assert data.dropped == {"count_not_positive": 2, "trust_not_positive": 2}
    assert data.users.ids.to_list() == ["a", "b"]


def test_links_that_match_no_user_are_refused_with_samples():
    with pytest.raises(InputError, match=r"\['u1', 'u2'\].*\['1'\]"):
        cleaned([("1", "x")], links=[("u1", "u2")])


@pytest.mark.parametrize("spelt", ["1,097", "1097.0", "1.097", "e\N{COMBINING ACUTE ACCENT}"])
def test_an_id_that_is_spelt_in_two_ways_is_refused(spelt):
    with pytest.raises(InputError, match="spelt alike"):
        cleaned([("5", "x"), ("1097", "x"), ("é", "x")], links=[("5", spelt)])


def test_in_a_dump_a_link_needs_both_ends():
    data = cleaned([("a", "x"), ("b", "x")], links=[("a", "b"), ("a", "z")], links_make_users=False)
    assert (len(data.users), len(data.links), data.dropped) == (2, 1, {"links_to_strangers": 1})


@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("uvwxyz")), min_size=1))
def test_k_core_matches_networkx(rows):
    core = nx.k_core(nx.Graph(list(rows)), 2)
    data = cleaned(list(rows), k_core=2)
    assert decoded(data, data.interactions) == {tuple(sorted(edge)) for edge in core.edges}


def numbered(count, extra=lambda k: (), columns=()):
    return [(f"u{k % 10}", f"i{k:03}", *extra(k)) for k in range(count)], columns


def parts_of(data, given=(), *overrides):
    shape = len(data.users), len(data.items)
    return split(data.interactions, given, shape, settings_with("split.by=auto", *overrides).split)


def test_a_random_split_is_8_1_1_disjoint_and_seeded():
    data = cleaned(numbered(200)[0] * 2)
    train, valid, test, method = parts_of(data)
    assert (train.nnz, valid.nnz, test.nnz, method) == (160, 20, 20, "at random")
    assert (train + valid + test).max() == 1
    assert (parts_of(data).test != test).nnz == 0
    assert (parts_of(data, (), "split.seed=1").test != test).nnz > 0


def test_timed_data_is_split_by_time_unless_asked_otherwise():
    data = cleaned(*numbered(100, lambda k: (k,), ["time"]))
    parts = parts_of(data)
    assert parts.method == "by time"
    assert sorted(parts.valid.indices) == list(range(80, 90))
    assert sorted(parts.test.indices) == list(range(90, 100))
    assert parts_of(data, (), "split.by=random").method == "at random"
    with pytest.raises(InputError, match="needs a time column"):
        parts_of(cleaned(*numbered(100)), (), "split.by=time")


def test_a_given_test_part_is_kept_less_its_training_pairs():
    rows, columns = numbered(90, lambda k: ("train",), ["part"])
    data = cleaned([*rows, ("u0", "i000", "test"), ("A newcomer", "new", "test")], columns)
    assert data.dropped == {"held_out_but_in_an_earlier_part": 1}
    assert data.users.ids[-1] == "A newcomer"
    train, valid, test, _ = parts_of(data, ["test"])
    assert (train.nnz, valid.nnz, test.nnz) == (80, 10, 1)


def test_too_little_data_is_refused_with_the_amount_needed():
    with pytest.raises(InputError, match=r"12 distinct .* at least 50"):
        parts_of(cleaned(*numbered(12)))
