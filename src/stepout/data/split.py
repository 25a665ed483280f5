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
    parts = {name: interactions.filter(pl.col("part") == name) for name in given}
    rest = interactions.filter(~pl.col("part").cast(pl.String).is_in(list(given)).fill_null(False))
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
    parts["train"] = rest
    for name, rows in parts.items():
        if rows.is_empty():
            raise InputError(
                f"Too little data: the {name} part is empty, and needs at least one interaction "
                "that no earlier part has."
            )
    train, valid, test = (
        indicator(parts[name]["user"].to_numpy(), parts[name]["item"].to_numpy(), shape)
        for name in ("train", "valid", "test")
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
