"""From raw rows to distinct interactions and links over dense ids, counting what is dropped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from stepout.arrays import Bools, Sparse
from stepout.data.likes import SIGNALS, is_liked, least_liked, require_most_kept, scale_warnings
from stepout.data.matching import require_shared
from stepout.data.network import indicator, undirected
from stepout.data.raw import Raw
from stepout.data.vocabulary import CODED_ID, Vocabulary, with_coded_ids

_PARTS = pl.Enum(["train", "valid", "test"])
_OPTIONAL: dict[str, pl.DataType | type] = {
    **SIGNALS,
    "event_weight": pl.Float64,
    "time": pl.Float64,
    "part": _PARTS,
}
_PAIR = ["user", "item"]
# Rows of a given test file must shape nothing that a model sees.
_IS_TEST = pl.col("part").eq_missing("test")
_LIKED = pl.col("liked")
_IS_LATEST = pl.struct(_PAIR).is_last_distinct()


@dataclass(frozen=True)
class Clean:
    """This is a cleaned data set, whose users and items are numbers from its vocabularies."""

    users: Vocabulary
    items: Vocabulary
    names: pl.Series
    """Each item has its name here, or null."""
    described: int
    """The data set names or describes this many items."""
    history: pl.DataFrame
    """This holds each pair's first row, and each change of mind, in order.

    The columns are user, item, time, part and liked. Time and part are null where not given.
    """
    events: pl.LazyFrame
    """This holds every like, repeats included: user, item, time, part and amount.

    The amount is the row's count, or else its rating, or else 1, times its event's weight.
    """
    links: pl.DataFrame
    """The columns are source < target. The rows are distinct and sorted."""
    followed: pl.LazyFrame
    """These are the links in their given direction: source, target and trust."""
    texts: pl.LazyFrame
    """The columns are user, item, time and text. The user is null for an item's own text."""
    candidates: pl.DataFrame
    """The columns are user, item and score. The rows go by user, and then best first."""
    strangers: pl.DataFrame
    """These are the pairs of those who have rows but are no users: an id, and an item's number."""
    dropped: dict[str, int]
    warnings: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @cached_property
    def interactions(self) -> pl.DataFrame:
        """Return user, item, time and part of the pairs whose latest row is a like."""
        return self.history.filter(_IS_LATEST, "liked").drop("liked")

    @cached_property
    def dislikes(self) -> pl.DataFrame:
        """Return user and item of the pairs whose latest row is a dislike."""
        return self.history.filter(_IS_LATEST, ~_LIKED).select(_PAIR)

    def matrix(self, pairs: pl.DataFrame) -> Sparse:
        return indicator(pairs["user"].to_numpy(), pairs["item"].to_numpy(), self.shape)

    def link_matrix(self) -> Sparse:
        return undirected(
            self.links["source"].to_numpy(), self.links["target"].to_numpy(), len(self.users)
        )

    def followed_matrix(self) -> Sparse:
        """Return users × users, with each link's trust as a share of the largest."""
        source, target, trust = (column.to_numpy() for column in self.followed.collect())
        shares = (trust / trust.max(initial=0)).astype(np.float32)
        return csr_array((shares, (source, target)), shape=(len(self.users),) * 2)


def clean(raw: Raw, min_rating: float | None, k_core: int, count_named: bool = False) -> Clean:
    """Drop what is no interaction or link, count it by reason, and number the ids.

    `count_named` tells that the user chose the column of counts, which is then no guess.
    """
    dropped = dict(raw.dropped)
    rows = with_coded_ids(_with_columns(raw.interactions, _OPTIONAL).select(*_PAIR, *_OPTIONAL))
    signals = rows.select(SIGNALS.keys()).filter(~rows.select(_IS_TEST).to_series())
    require_most_kept(signals, min_rating, count_named)
    least, least_in_test = (least_liked(some["rating"], min_rating) for some in (signals, rows))
    rows = _keep(rows, pl.col("count").ne_missing(0), dropped, "count_not_positive")
    liked = is_liked(pl.when(_IS_TEST).then(least_in_test).otherwise(least))
    amount = pl.coalesce("count", "rating", 1.0) * pl.col("event_weight").fill_null(1)
    events = (
        rows.lazy().filter(liked).select(*_PAIR, "time", "part", amount=amount.cast(pl.Float32))
    )
    history = _history(rows.select(*_PAIR, "time", "part", liked=liked), dropped)
    all_pairs = history.lazy().select(_PAIR)
    if k_core > 1:
        history = _k_core(history, k_core, dropped)

    likes, seen = history.filter(_LIKED), history.filter(_LIKED, ~_IS_TEST)
    followed = _directed_links(raw, seen["user"].unique(), dropped)
    linked = pl.concat([followed["source"], followed["target"]]).unique()
    listed = _candidates(raw.candidates, pl.concat([seen["user"], linked]), seen["item"])
    users = Vocabulary.of(likes["user"], linked, listed["user"])
    items = Vocabulary.of(likes["item"], listed["item"])

    def numbered(frame: pl.LazyFrame) -> pl.LazyFrame:
        return items.encode(users.encode(frame, "user"), "item")

    followed = users.encode(users.encode(followed.lazy(), "source"), "target").collect()
    links = _undirected(followed, dropped)
    candidates = _without_repeats(numbered(listed.lazy()).collect(), dropped)
    described = items.encode(raw.items, "item").collect()
    names = described.group_by("item").agg(pl.col("name").min())
    in_training = (pl.col("part") == "train").fill_null(True)
    written = _with_columns(raw.texts, _OPTIONAL).filter(is_liked(least), in_training)
    own_texts = described.lazy().select(
        user=pl.lit(None, pl.Int32), item="item", time=pl.lit(None, pl.Float64), text="text"
    )
    user_ids = pl.LazyFrame({"user": users.ids.cast(CODED_ID)})
    of_strangers = all_pairs.join(user_ids, "user", how="anti").cast({"user": pl.String})
    return Clean(
        users=users,
        items=items,
        names=pl.repeat(None, len(items), dtype=pl.String, eager=True).scatter(
            names["item"], names["name"]
        ),
        described=len(names),
        history=numbered(history.lazy()).sort(*_PAIR, "part", "time").collect(),
        events=numbered(events).sort(pl.all()),
        links=links,
        followed=followed.lazy()
        .group_by("source", "target")
        .agg(pl.col("trust").fill_null(1).max()),
        texts=pl.concat([numbered(written.select(*_PAIR, "time", "text")), own_texts]).filter(
            pl.col("text") != ""
        ),
        candidates=candidates,
        strangers=items.encode(of_strangers, "item").collect(),
        dropped=dropped,
        warnings=scale_warnings(signals["rating"], min_rating),
    )


def _with_columns(frame: pl.LazyFrame, columns: dict[str, pl.DataType | type]) -> pl.LazyFrame:
    """Cast these columns, and add those that are missing as nulls."""
    present = frame.collect_schema()
    return frame.with_columns(
        (pl.col(name) if name in present else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in columns.items()
    )


def _keep(rows: pl.DataFrame, rule: pl.Expr, dropped: dict[str, int], reason: str) -> pl.DataFrame:
    """Return the rows that meet the rule, and count the others as dropped for this reason."""
    kept = rows.filter(rule)
    _count(dropped, reason, len(rows) - len(kept))
    return kept


def _count(dropped: dict[str, int], reason: str, rows: int) -> None:
    if rows:
        dropped[reason] = dropped.get(reason, 0) + rows


def _positive(column: str) -> pl.Expr:
    return (pl.col(column) > 0).fill_null(True)


def _history(rows: pl.DataFrame, dropped: dict[str, int]) -> pl.DataFrame:
    """Keep each pair's first row and each change of mind, and count all but the interactions.

    A row is later if its part is, and else by its time. Where neither tells, the dislike counts.
    """
    rows = rows.with_columns(pair=pl.int_range(pl.len())).with_columns(pl.min("pair").over(_PAIR))
    rows = rows.sort("pair", "part", "time", ~_LIKED)
    likes = rows.with_columns(stays=_LIKED.last().over("pair")).filter(_LIKED)
    _count(dropped, "dislikes", len(rows) - len(likes))
    likes = _keep(likes, pl.col("stays"), dropped, "disliked_later")
    in_first_part = pl.col("part").eq_missing(pl.col("part").first().over("pair"))
    likes = _keep(likes, in_first_part, dropped, "held_out_but_in_an_earlier_part")
    _count(dropped, "repeated_interactions", len(likes) - likes["pair"].n_unique())

    last_of_its_time = rows.filter(_differs(-1, "pair", "part", "time"))
    return last_of_its_time.filter(_differs(1, "pair", "liked")).drop("pair")


def _differs(shift: int, *columns: str) -> pl.Expr:
    """Tell whether a row differs in any of these columns from the one `shift` rows before it."""
    return pl.any_horizontal(pl.col(c).ne_missing(pl.col(c).shift(shift)) for c in columns)


def _k_core(history: pl.DataFrame, k: int, dropped: dict[str, int]) -> pl.DataFrame:
    """Drop the likes outside the k-core.

    A pair counts from its first like, so that a later dislike peels off nothing.
    """
    pairs = history.filter(_LIKED).unique(_PAIR, keep="first")
    outside = pairs.filter(~_in_core(pairs, k)).select(*_PAIR, liked=True)
    kept = history.join(outside, [*_PAIR, "liked"], how="anti", maintain_order="left")
    before, after = (len(rows.filter(_IS_LATEST, _LIKED)) for rows in (history, kept))
    _count(dropped, "outside_k_core", before - after)
    return kept


def _in_core(pairs: pl.DataFrame, k: int) -> Bools:
    """Mark the pairs that are left once users and items with fewer than k are peeled off."""
    users, items = (pairs[column].rank("dense").to_numpy() for column in _PAIR)
    counted = pairs.select(~_IS_TEST).to_series().to_numpy()
    kept = np.ones(len(pairs), bool)
    while True:
        weights = kept & counted
        core = (np.bincount(users, weights)[users] >= k) & (np.bincount(items, weights)[items] >= k)
        if core.sum() == kept.sum():
            return kept
        kept = core


def _directed_links(raw: Raw, users: pl.Series, dropped: dict[str, int]) -> pl.DataFrame:
    rows = with_coded_ids(_with_columns(raw.links, {"trust": pl.Float64}))
    if not raw.links_make_users:
        inside = pl.col("source").is_in(users.implode()) & pl.col("target").is_in(users.implode())
        rows = _keep(rows, inside, dropped, "links_to_strangers")
    elif len(rows):
        require_shared(pl.concat([rows["source"], rows["target"]]), users, "links", "user")
    rows = _keep(rows, _positive("trust"), dropped, "trust_not_positive")
    return _keep(rows, pl.col("source") != pl.col("target"), dropped, "self_links")


def _undirected(rows: pl.DataFrame, dropped: dict[str, int]) -> pl.DataFrame:
    links = rows.select(
        source=pl.min_horizontal("source", "target"), target=pl.max_horizontal("source", "target")
    ).sort(pl.all())
    links = links.filter(_differs(1, "source", "target"))
    _count(dropped, "repeated_links", len(rows) - len(links))
    return links


def _candidates(rows: pl.DataFrame | None, users: pl.Series, items: pl.Series) -> pl.DataFrame:
    """Return another system's lists, which must speak of some of these users and items."""
    if rows is None:
        return pl.DataFrame(schema={"user": CODED_ID, "item": CODED_ID, "score": pl.Float64})
    rows = with_coded_ids(rows.lazy())
    require_shared(rows["user"], users, "lists", "user")
    require_shared(rows["item"], items, "lists", "item")
    return rows


def _without_repeats(candidates: pl.DataFrame, dropped: dict[str, int]) -> pl.DataFrame:
    """Keep the first entry of each numbered pair, and put the lists in the order of their users."""
    pair = pl.col("user").cast(pl.Int64) * 2**32 + pl.col("item")
    # Counting takes a tenth of the time of marking.
    if candidates.select(pair.n_unique()).item() < len(candidates):
        candidates = _keep(candidates, pair.is_first_distinct(), dropped, "repeated_list_entries")
    return candidates.sort("user", maintain_order=True)
