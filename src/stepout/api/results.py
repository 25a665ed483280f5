"""A finished run. Nothing here imports torch."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import read_json
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError, SettingsError, UnknownIdError
from stepout.folder import Folder
from stepout.manifest import read_settings
from stepout.models.vectors import Vectors
from stepout.points import Point, named
from stepout.report import front
from stepout.staging import settle
from stepout.steps.catalogue import Catalogue, scan

Id = str | int
_PAIRS_AT_ONCE = 65_536


def load(path: str | PathLike[str]) -> "Run":
    """Open a run folder."""
    return Run(Path(path))


class Run:
    """It follows its folder: once a new run has replaced the old one there, it serves the new."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        settle(self.path)
        self._opened = _Contents(Folder(self.path))

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def front(self) -> pl.DataFrame:
        """front.csv: one row per point and seed."""
        return self._current().front

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json: what was read and dropped, the choice, and the warnings."""
        return dict(read_json(self._current().folder.summary))

    @property
    def settings(self) -> dict[str, Any]:
        return self._current().settings

    def recommend(
        self, users: Id | Iterable[Id] | None = None, n: int = 10, point: str | None = None
    ) -> pl.DataFrame:
        """user, item, rank, score, and name where names are known, for `users` or for everyone.

        Without a `point`, the served model ranks. With one, that point's model does, as it was
        evaluated. No list holds an item that its user has or dislikes, or that is excluded.
        """
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise SettingsError(f"n must be a whole number of at least 1, and {n!r} is not.")
        run = self._current()
        ids = None if users is None else _as_ids(users).unique(maintain_order=True)
        numbers = None if ids is None else _numbers(ids, run.catalogue.users, "user")
        if point is None and n <= run.settings["evaluation"]["n"]:
            stored = scan(run.folder.recommendations).filter(pl.col("rank") <= n)
            if ids is not None:
                stored = stored.filter(pl.col("user").is_in(ids.implode()))
                stored = pl.LazyFrame({"user": ids}).join(
                    stored, "user", maintain_order="left_right"
                )
            return stored.collect()
        from stepout.steps.serve import servable

        lists = servable(run.folder, run.vectors(point), int(n), numbers)
        return run.catalogue.table(lists, with_names=True)

    def score(
        self, users: Id | Iterable[Id], items: Id | Iterable[Id], point: str | None = None
    ) -> Floats:
        """One score for each pair (users[k], items[k]). A single id pairs with all the others."""
        run = self._current()
        rows = _numbers(_as_ids(users), run.catalogue.users, "user")
        columns = _numbers(_as_ids(items), run.catalogue.items, "item")
        if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
            raise InputError(
                f"score takes pairs, and got {len(rows)} users for {len(columns)} items."
            )
        rows, columns = np.broadcast_arrays(rows, columns)
        vectors, scores = run.vectors(point), np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            block = slice(start, start + _PAIRS_AT_ONCE)
            scores[block] = np.vecdot(vectors.users[rows[block]], vectors.items[columns[block]])
        return scores

    def _current(self) -> "_Contents":
        settle(self.path)
        if _stamp(self._opened.folder) != self._opened.stamp:
            self._opened = _Contents(Folder(self.path))
        return self._opened


class _Contents:
    """One run's files, each read when it is first needed."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.stamp = folder, _stamp(folder)
        self.settings = read_settings(folder)
        self._vectors: dict[str | None, Vectors] = {}

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.folder)

    @cached_property
    def front(self) -> pl.DataFrame:
        return front.read(self.folder.front.read_bytes())

    def point(self, name: str) -> Point:
        return named(front.points(self.front), name)

    def vectors(self, point: str | None) -> Vectors:
        from stepout.steps.store import load_vectors, point_vectors

        if point not in self._vectors:
            self._vectors[point] = (
                load_vectors(self.folder.served_model)
                if point is None
                else point_vectors(self.folder, self.point(point))
            )
        return self._vectors[point]


def _stamp(folder: Folder) -> int | None:
    return folder.manifest.stat().st_mtime_ns if folder.manifest.is_file() else None


def _as_ids(ids: Id | Iterable[Id]) -> pl.Series:
    if isinstance(ids, pl.Series) and ids.dtype == pl.String:
        return ids
    many = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    return pl.Series([str(one).strip() for one in many], dtype=pl.String)


def _numbers(ids: pl.Series, vocabulary: Vocabulary, kind: str) -> Ints:
    numbers = pl.select(vocabulary.numbers(pl.lit(ids))).to_series()
    if len(unknown := ids.filter(numbers.is_null()).unique(maintain_order=True)):
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise UnknownIdError(
            f"Unknown {kind}: {', '.join(map(repr, unknown.head(5)))}{more}. The run knows the "
            f"{len(vocabulary):,} {kind}s left after cleaning, such as {vocabulary.ids[0]!r}."
        )
    return numbers.to_numpy()
