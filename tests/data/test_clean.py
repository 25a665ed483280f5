import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import settings_with
from stepout.data.clean import clean
from stepout.data.known import named_by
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


@given(
    st.lists(st.tuples(IDS, IDS, st.sampled_from([1, 5]), st.none() | st.integers(0, 3))),
    st.randoms(),
)
def test_a_pairs_latest_rating_counts_and_at_one_time_its_dislike(rows, random):
    rows += [("fan", item, 5, 0) for item in {row[1] for row in rows} | {"x"}]
    rows += [(user, "x", 5, 0) for user in {row[0] for row in rows}]
    by_time = sorted(rows, key=lambda row: (-1 if row[3] is None else row[3], -row[2]))
    latest = {(user, item): stars for user, item, stars, _ in by_time}
    random.shuffle(rows)
    data = cleaned(rows, ["rating", "time"], min_rating=3)
    assert decoded(data, data.interactions) == {pair for pair in latest if latest[pair] == 5}
    assert decoded(data, data.dislikes) == {pair for pair in latest if latest[pair] == 1}
    assert len(data.interactions) + sum(data.dropped.values()) == len(rows)


@pytest.mark.parametrize(("column", "yes", "no"), [("count", 3, -2), ("liked", True, False)])
def test_a_negative_count_or_a_disliking_event_is_a_dislike(column, yes, no):
    rows = [("a", "x", yes, 1), ("b", "y", yes, 1), ("b", "x", yes, 1), ("b", "x", no, 2)]
    data = cleaned([*rows, ("a", "y", no, 1), ("a", "z", None, 1)], [column, "time"])
    assert decoded(data, data.dislikes) == {("b", "x"), ("a", "y")}
    assert decoded(data, data.interactions) == {("a", "x"), ("b", "y"), ("a", "z")}
    assert data.dropped == {"dislikes": 2, "disliked_later": 1}


MOSTLY_ZERO = [("fan", f"i{k}", value) for k, value in enumerate([0, 0, 0, 0, 7, 8, 10])]


def test_the_default_scale_never_drops_most_rows():
    with pytest.raises(InputError, match=r"4 of the 7 .*min_rating=5.*min_rating=0"):
        cleaned(MOSTLY_ZERO, ["rating"])
    assert len(cleaned(MOSTLY_ZERO, ["rating"], min_rating=0).interactions) == 7
    assert len(cleaned(MOSTLY_ZERO, ["rating"], min_rating=5).interactions) == 3


def test_a_guessed_count_never_drops_most_rows():
    raw = Raw(frame(MOSTLY_ZERO, "user", "item", "count"))
    with pytest.raises(InputError, match=r"4 of the 7 .*dataset\.columns\.count"):
        clean(raw, None, 0)
    assert len(clean(raw, None, 0, count_named=True).interactions) == 3


@pytest.mark.parametrize(("column", "no"), [("rating", 0), ("count", 0), ("count", -1)])
def test_a_label_may_be_mostly_no(column, no):
    rows = [("fan", f"i{k}", 1 if k == 0 else no) for k in range(5)]
    assert len(cleaned(rows, [column]).interactions) == 1


def test_a_test_file_sets_no_scale_and_stops_no_run():
    train = [("a", "x", 3, "train"), ("a", "y", 5, "train"), ("b", "x", 2, "train")]
    test = [("c", f"i{k}", 1, "test") for k in range(9)] + [("c", "x", 10, "test")]
    data = cleaned(train + test, ["rating", "part"])
    assert decoded(data, data.interactions) == {("a", "x"), ("a", "y"), ("c", "x")}


def test_counts_and_trust_must_be_positive():
    rows = frame([("a", "x", 3), ("a", "y", 0), ("b", "x", 1)], "user", "item", "count")
    links = frame([("a", "b", 1), ("a", "c", -1), ("a", "d", 0)], "source", "target", "trust")
    data = clean(Raw(rows, links), None, 0)
    assert data.dropped == {"count_not_positive": 1, "trust_not_positive": 2}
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
    named = named_by(data.link_matrix(), data.matrix(data.candidates))
    return split(data.history, given, named, settings_with("split.by=auto", *overrides).split)


def test_a_random_split_is_8_1_1_disjoint_and_seeded():
    data = cleaned(numbered(200)[0] * 2)
    train, valid, test, *_, method = parts_of(data)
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
    train, valid, test, *_, known, _ = parts_of(data, ["test"])
    assert data.users.ids.filter(~known.users).to_list() == ["A newcomer"]
    assert data.items.ids.filter(~known.items).to_list() == ["new"]
    assert (train.nnz, valid.nnz, test.nnz) == (80, 10, 1)


def test_dislikes_are_split_at_random_without_moving_an_interaction():
    likes, columns = numbered(200, lambda k: (5,), ["rating"])
    dislikes = [(f"u{(k + step) % 10}", f"i{k:03}", 1) for k in range(200) for step in range(1, 6)]
    alone, parts = (
        parts_of(cleaned(rows, columns, min_rating=3)) for rows in (likes, likes + dislikes)
    )
    assert (alone.train != parts.train).nnz == (alone.test != parts.test).nnz == 0
    assert parts.train_dislikes.nnz == pytest.approx(800, abs=40)
    assert parts.valid_dislikes.nnz == pytest.approx(100, abs=30)


def test_under_a_time_split_a_change_of_mind_belongs_to_its_own_time():
    rows, columns = numbered(100, lambda k: (5, k), ["rating", "time"])
    again = [(*rows[k][:2], 1, time) for k, time in ((0, 50), (1, 85), (2, 95))]
    data = cleaned(rows + again, columns)
    parts = parts_of(data)
    assert (len(data.interactions), len(data.dislikes)) == (97, 3)
    assert sorted(parts.train.indices) == list(range(1, 80))
    assert (list(parts.train_dislikes.indices), list(parts.valid_dislikes.indices)) == ([0], [1])


def test_too_little_data_is_refused_with_the_amount_needed():
    with pytest.raises(InputError, match=r"12 distinct .* at least 50"):
        parts_of(cleaned(*numbered(12)))


@pytest.mark.parametrize(
    ("ratings", "min_rating", "warns"),
    [((1, 90), None, True), ((1, 90), 50, False), ((90, 90), None, False), ((6, 10), None, False)],
)
def test_ratings_on_an_unusual_scale_are_warned_of(ratings, min_rating, warns):
    rows = [("fan", str(k), rating) for k, rating in enumerate(ratings)]
    found = cleaned(rows, ["rating"], min_rating=min_rating).warnings
    assert ["dataset.min_rating" in warning for warning in found] == [True] * warns
