"""Dividing the interactions into training, validation and test parts."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Sparse
from stepout.config import SplitSettings
from stepout.data.network import indicator
from stepout.errors import InputError
from stepout.seeds import stream

LEAST_INTERACTIONS = 50


class Split(NamedTuple):
    train: Sparse
    valid: Sparse
    test: Sparse
    method: str
    """How the parts came about, in words."""


def split(
    interactions: pl.DataFrame,
    given: Collection[str],
    shape: tuple[int, int],
    settings: SplitSettings,
) -> Split:
    """Keep the held-out parts that are `given`, and cut the others from the training part."""
    if len(interactions) < LEAST_INTERACTIONS:
        raise InputError(
            f"Too little data: {len(interactions)} distinct interactions are left after cleaning, "
            f"and at least {LEAST_INTERACTIONS} are needed."
        )
    if settings.ignore_given:
        given = ()
    parts, rest = _given(interactions, given)
    shares = {"test": settings.test, "valid": settings.valid}
    method = "as given"
    if missing := [name for name in shares if name not in given]:
        rest, method = _ordered(rest, settings)
        whole = len(rest) / (1 - sum(shares[name] for name in given))
        for name in missing:
            cut = max(0, len(rest) - round(whole * shares[name]))
            rest, parts[name] = rest[:cut], rest[cut:]
        if given:
            method = f"with the given {', '.join(given)} part, and {method}"
    return _matrices(parts | {"train": rest}, shape, method)


def as_given(interactions: pl.DataFrame, given: Collection[str], shape: tuple[int, int]) -> Split:
    """Another system has seen the whole training part, so nothing may be cut from it."""
    parts, rest = _given(interactions, given)
    return _matrices(parts | {"train": rest}, shape, "as given")


def _given(
    interactions: pl.DataFrame, names: Collection[str]
) -> tuple[dict[str, pl.DataFrame], pl.DataFrame]:
    """The parts of these names, and the other rows."""
    part = pl.col("part").cast(pl.String)
    rest = interactions.filter(~part.is_in(list(names)).fill_null(False))
    return {name: interactions.filter(part == name) for name in names}, rest


def _matrices(parts: dict[str, pl.DataFrame], shape: tuple[int, int], method: str) -> Split:
    for name, rows in parts.items():
        if rows.is_empty():
            raise InputError(
                f"Too little data: the {name} part is empty, and needs at least one interaction "
                "that no earlier part has."
            )
    tables = (parts.get(name, parts["train"].clear()) for name in ("train", "valid", "test"))
    train, valid, test = (
        indicator(t["user"].to_numpy(), t["item"].to_numpy(), shape) for t in tables
    )
    return Split(train, valid, test, method)


def _ordered(rows: pl.DataFrame, settings: SplitSettings) -> tuple[pl.DataFrame, str]:
    """The rows in the order in which they fill the parts, and the name of that order."""
    timed = rows["time"].drop_nulls().n_unique() > 1
    if settings.by == "time" and not timed:
        raise InputError("split.by=time needs a time column, and the interactions have none.")
    rows = rows[stream(settings.seed, "split").permutation(len(rows)).astype(np.uint32)]
    if timed and settings.by != "random":
        return rows.sort("time", maintain_order=True, nulls_last=False), "by time"
    return rows, "at random"
