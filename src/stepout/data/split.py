"""Dividing the interactions and the dislikes into training, validation and test parts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Sparse
from stepout.data.known import Known
from stepout.data.network import indicator, union, without
from stepout.errors import InputError
from stepout.seeds import stream
from stepout.settings.schema import SplitSettings

LEAST_INTERACTIONS = 50
_PAIR = pl.struct("user", "item")
_PART = pl.col("part")


class Split(NamedTuple):
    """These are the parts of a data set. Each matrix is users × items."""

    train: Sparse
    valid: Sparse
    test: Sparse
    train_dislikes: Sparse
    valid_dislikes: Sparse
    known: Known
    method: str
    """This says in words how the parts came about."""


def split(
    history: pl.DataFrame, given: Collection[str], named: Known, settings: SplitSettings
) -> Split:
    """Keep the held-out parts that are `given`, and cut the others from the training part.

    `history` is that of `Clean`, and `named` are those who are known without any interaction.
    """
    if (count := history.filter("liked").select(_PAIR.n_unique()).item()) < LEAST_INTERACTIONS:
        raise InputError(
            f"Too little data: {count} distinct interactions are left after cleaning, "
            f"and at least {LEAST_INTERACTIONS} are needed."
        )
    if settings.ignore_given:
        given = ()
    shares = {"test": settings.test, "valid": settings.valid}
    missing = {name: share for name, share in shares.items() if name not in given}
    if not missing:
        return as_given(history, given, named)

    rows = _with_given_parts(history, given)
    held_out, rest = rows.filter(_PART != "train"), rows.filter(_PART == "train")
    by_time = _is_by_time(rest.filter("liked"), settings)
    if not by_time:
        rest = rest.filter(_PAIR.is_last_distinct())
    # Only a pair's first like decides where the cuts fall, so a later change of mind moves none.
    is_first_like = pl.col("liked") & pl.struct("user", "item", "liked").is_first_distinct()
    likes, others = rest.filter(is_first_like), rest.filter(~is_first_like)
    likes = likes[stream(settings.seed, "split").permutation(len(likes)).astype(np.uint32)]
    if by_time:
        likes = likes.sort("time", maintain_order=True, nulls_last=False)
    whole = len(likes) / (1 - sum(shares[name] for name in given))
    starts, start = {}, len(likes)
    for name, share in missing.items():
        starts[name] = start = max(0, start - round(whole * share))
    likes = _cut(likes, pl.int_range(pl.len()), starts)

    if by_time:
        times = likes["time"].fill_null(-np.inf).to_numpy()
        ends = {name: times[:start].max(initial=-np.inf) for name, start in starts.items()}
        others = _cut(others, pl.col("time"), ends)
        named = replace(named, until=min(ends.values()))
    else:
        draws = _at_random(others, _known(pl.concat([held_out, likes]), named), settings.seed)
        others = _cut(others, draws * len(likes), starts)
    method = "by time" if by_time else "at random"
    if given:
        method = f"with the given {', '.join(given)} part, and {method}"
    return _matrices(pl.concat([held_out, likes, others]).sort("row"), shares, named, method)


def as_given(history: pl.DataFrame, given: Collection[str], named: Known) -> Split:
    """Return the given parts unchanged, for another system has seen the whole training part."""
    return _matrices(_with_given_parts(history, given), given, named, "as given")


def _with_given_parts(history: pl.DataFrame, given: Collection[str]) -> pl.DataFrame:
    """Number the rows, and put those outside the given parts into the training part."""
    part = _PART.cast(pl.String)
    kept = pl.when(part.is_in(list(given))).then(part).otherwise(pl.lit("train"))
    return history.with_columns(part=kept).with_row_index("row")


def _is_by_time(likes: pl.DataFrame, settings: SplitSettings) -> bool:
    timed = likes["time"].drop_nulls().n_unique() > 1
    if settings.by == "time" and not timed:
        raise InputError("split.by=time needs a time column, and the interactions have none.")
    return timed and settings.by != "random"


def _cut(rows: pl.DataFrame, position: pl.Expr, starts: Mapping[str, float]) -> pl.DataFrame:
    """Move each row to the first of these parts whose start its position has reached."""
    reached = (pl.when(position >= start).then(pl.lit(name)) for name, start in starts.items())
    return rows.with_columns(part=pl.coalesce(*reached, _PART))


def _at_random(dislikes: pl.DataFrame, known: Known, seed: int) -> pl.Expr:
    """Draw a position in [0, 1) for each row. Known pairs draw first, so no other shifts them."""
    is_known = known.users[dislikes["user"].to_numpy()] & known.items[dislikes["item"].to_numpy()]
    draws = np.empty(len(dislikes))
    draws[np.argsort(~is_known, kind="stable")] = stream(seed, "dislikes").random(len(dislikes))
    return pl.lit(pl.Series(draws))


def _known(rows: pl.DataFrame, named: Known) -> Known:
    seen = rows.filter("liked", _PART != "test")
    return named.including(seen["user"].to_numpy(), seen["item"].to_numpy())


def _matrices(rows: pl.DataFrame, held_out: Collection[str], named: Known, method: str) -> Split:
    """Within a part, a pair's latest row counts. An interaction is in its first part alone."""
    latest = rows.filter(pl.struct("user", "item", "part").is_last_distinct())

    def pairs(part: str, liked: bool) -> Sparse:
        found = latest.filter(part=part, liked=liked)
        return indicator(found["user"].to_numpy(), found["item"].to_numpy(), named.shape)

    train = pairs("train", True)
    valid = without(pairs("valid", True), train)
    test = without(pairs("test", True), union(train, valid))
    parts = {"train": train, "valid": valid, "test": test}
    for name in (*held_out, "train"):
        if parts[name].nnz == 0:
            raise InputError(
                f"Too little data: the {name} part is empty, and needs at least one interaction "
                "that no earlier part has."
            )
    dislikes = pairs("train", False), pairs("valid", False)
    return Split(train, valid, test, *dislikes, _known(rows, named), method)
