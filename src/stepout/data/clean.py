"""From raw rows to distinct interactions and links over dense ids, counting what is dropped."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from stepout.arrays import Bools, Sparse
from stepout.data.matching import require_shared
from stepout.data.network import indicator, undirected
from stepout.data.raw import Raw
from stepout.data.vocabulary import Vocabulary

_HIGHEST_RATING_SCALE = 10
_PARTS = pl.Enum(["train", "valid", "test"])
_OPTIONAL: dict[str, pl.DataType | type] = {
    "rating": pl.Float64,
    "count": pl.Float64,
    "time": pl.Float64,
    "part": _PARTS,
}
_PAIR = ["user", "item"]
# Rows of a given test file must shape nothing that a model sees.
_IS_TEST = pl.col("part").eq_missing("test")


@dataclass(frozen=True)
class Clean:
    users: Vocabulary
    items: Vocabulary
    names: pl.Series
    """One per item, null where unknown."""
    described: int
    """How many items the data set names or describes."""
    interactions: pl.DataFrame
    """user, item, time, part: distinct pairs, in order. Time and part are null where not given."""
    links: pl.DataFrame
    """source < target: distinct, in order."""
    dislikes: pl.DataFrame
    """user, item."""
    texts: pl.LazyFrame
    """user, item, text. The user is null for an item's own text."""
    candidates: pl.DataFrame
    """user, item, score: in the order of the users, and then best first."""
    dropped: dict[str, int]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def matrix(self, pairs: pl.DataFrame) -> Sparse:
        return indicator(pairs["user"].to_numpy(), pairs["item"].to_numpy(), self.shape)

    def link_matrix(self) -> Sparse:
        return undirected(
            self.links["source"].to_numpy(), self.links["target"].to_numpy(), len(self.users)
        )


def clean(raw: Raw, min_rating: float | None, k_core: int) -> Clean:
    dropped = dict(raw.dropped)
    rows = _with_columns(raw.interactions, _OPTIONAL).select(*_PAIR, *_OPTIONAL).collect()
    rows = _keep(rows, _positive("count"), dropped, "count_not_positive")
    liked = _liked(rows["rating"], min_rating)
    dislikes = rows.filter(~liked).select(_PAIR)
    pairs = _distinct_pairs(_keep(rows, liked, dropped, "dislikes"), dropped)
    if k_core > 1:
        pairs = _keep(pairs, pl.lit(pl.Series(_in_core(pairs, k_core))), dropped, "outside_k_core")
    dislikes = dislikes.join(pairs.filter(~_IS_TEST), on=_PAIR, how="anti")
    links = _distinct_links(raw, pairs["user"].unique(), dropped)

    known = pl.concat([pairs.filter(~_IS_TEST)["user"], links["source"], links["target"]])
    # Users whom only a given test file names come last, so that they shift nobody's number.
    listed = _distinct_candidates(raw.candidates, pairs, known, dropped)
    users = Vocabulary.of(known, then=pl.concat([pairs["user"], listed["user"]]))
    items = Vocabulary.of(pairs["item"], then=listed["item"])

    def numbered(frame: pl.LazyFrame) -> pl.LazyFrame:
        return items.encode(users.encode(frame, "user"), "item")

    ends = users.encode(users.encode(links.lazy(), "source"), "target")
    described = items.encode(raw.items, "item").collect()
    names = described.group_by("item").agg(pl.col("name").min())
    written = _with_columns(raw.texts, {"rating": pl.Float64}).filter(liked)
    own_texts = described.lazy().select(pl.lit(None, pl.Int32).alias("user"), "item", "text")
    return Clean(
        users=users,
        items=items,
        names=pl.repeat(None, len(items), dtype=pl.String, eager=True).scatter(
            names["item"], names["name"]
        ),
        described=len(names),
        interactions=numbered(pairs.lazy()).sort(_PAIR).collect(),
        links=ends.sort("source", "target").collect(),
        dislikes=numbered(dislikes.lazy()).unique().sort(_PAIR).collect(),
        texts=pl.concat([numbered(written.select(*_PAIR, "text")), own_texts]).filter(
            pl.col("text") != ""
        ),
        candidates=numbered(listed.lazy().with_row_index()).sort("user", "index").collect(),
        dropped=dropped,
    )


def _with_columns(frame: pl.LazyFrame, columns: dict[str, pl.DataType | type]) -> pl.LazyFrame:
    present = frame.collect_schema()
    return frame.with_columns(
        (pl.col(name) if name in present else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in columns.items()
    )


def _keep(rows: pl.DataFrame, rule: pl.Expr, dropped: dict[str, int], reason: str) -> pl.DataFrame:
    kept = rows.filter(rule)
    _count(dropped, reason, len(rows) - len(kept))
    return kept


def _count(dropped: dict[str, int], reason: str, rows: int) -> None:
    if rows:
        dropped[reason] = dropped.get(reason, 0) + rows


def _positive(column: str) -> pl.Expr:
    return (pl.col(column) > 0).fill_null(True)


def _liked(ratings: pl.Series, min_rating: float | None) -> pl.Expr:
    if min_rating is not None:
        return (pl.col("rating") >= min_rating).fill_null(True)
    highest = float(ratings.drop_nulls().to_numpy().max(initial=0))
    least = highest / 2 if highest <= _HIGHEST_RATING_SCALE else 0
    return (pl.col("rating") >= least).fill_null(True)


def _distinct_pairs(rows: pl.DataFrame, dropped: dict[str, int]) -> pl.DataFrame:
    """A repeated pair keeps its first time, and the first of the parts that hold it."""
    pairs = rows.group_by(_PAIR).agg(
        pl.col("time").min(),
        pl.col("part").min(),
        leaked=(pl.col("part") != pl.col("part").min()).sum(),
    )
    leaked = int(pairs["leaked"].sum())
    _count(dropped, "held_out_but_in_an_earlier_part", leaked)
    _count(dropped, "repeated_interactions", len(rows) - len(pairs) - leaked)
    return pairs.drop("leaked")


def _in_core(pairs: pl.DataFrame, k: int) -> Bools:
    """Whether each pair is left once users and items with fewer than k are peeled off."""
    users, items = (pairs[column].rank("dense").to_numpy() for column in _PAIR)
    counted = pairs.select(~_IS_TEST).to_series().to_numpy()
    kept = np.ones(len(pairs), bool)
    while True:
        weights = kept & counted
        core = (np.bincount(users, weights)[users] >= k) & (np.bincount(items, weights)[items] >= k)
        if core.sum() == kept.sum():
            return kept
        kept = core


def _distinct_links(raw: Raw, users: pl.Series, dropped: dict[str, int]) -> pl.DataFrame:
    rows = _with_columns(raw.links, {"trust": pl.Float64}).collect()
    if not raw.links_make_users:
        inside = pl.col("source").is_in(users.implode()) & pl.col("target").is_in(users.implode())
        rows = _keep(rows, inside, dropped, "links_to_strangers")
    elif len(rows):
        require_shared(pl.concat([rows["source"], rows["target"]]), users, "links", "user")
    rows = _keep(rows, _positive("trust"), dropped, "trust_not_positive")
    rows = _keep(rows, pl.col("source") != pl.col("target"), dropped, "self_links")
    links = rows.select(
        source=pl.min_horizontal("source", "target"), target=pl.max_horizontal("source", "target")
    ).unique()
    _count(dropped, "repeated_links", len(rows) - len(links))
    return links


def _distinct_candidates(
    rows: pl.DataFrame | None, pairs: pl.DataFrame, users: pl.Series, dropped: dict[str, int]
) -> pl.DataFrame:
    if rows is None:
        return pl.DataFrame(schema={"user": pl.String, "item": pl.String, "score": pl.Float64})
    require_shared(rows["user"], users, "lists", "user")
    require_shared(rows["item"], pairs["item"], "lists", "item")
    return _keep(rows, pl.struct(_PAIR).is_first_distinct(), dropped, "repeated_list_entries")
