"""A finished run. Nothing here imports torch."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import read_json
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError, SettingsError, UnknownIdError
from stepout.folder import Folder
from stepout.manifest import read_settings
from stepout.points import Point, named
from stepout.report import front
from stepout.staging import settle
from stepout.steps.catalogue import Catalogue, closed_items, scan

if TYPE_CHECKING:
    from stepout.ranking.lists import Lists
    from stepout.steps.scoring import Scores

Id = str | int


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
        evaluated. No list holds an item that its user has or dislikes, or that is excluded. A
        re-ranked point has stored lists, which are no longer than the run's N.
        """
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise SettingsError(f"n must be a whole number of at least 1, and {n!r} is not.")
        run = self._current()
        ids = None if users is None else _as_ids(users).unique(maintain_order=True)
        numbers = None if ids is None else _numbers(ids, run.catalogue.users, "user")
        if point is None:
            chosen = run.point(None)
            if chosen.rerank or n <= run.settings["evaluation"]["n"]:
                return _stored(run.folder.recommendations, ids, n)
        return run.catalogue.table(run.lists(point, int(n), numbers), with_names=True)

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
        from stepout.steps.scoring import scores_of_pairs

        return scores_of_pairs(run.scores(point), rows, columns, run.catalogue.shape)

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
        self._scores: dict[str | None, Scores] = {}

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.folder)

    @cached_property
    def front(self) -> pl.DataFrame:
        return front.read(self.folder.front.read_bytes())

    def point(self, name: str | None) -> Point:
        """By default, the chosen one."""
        if name is None and not self.front["chosen"].any():
            raise SettingsError(
                f"{self.folder.root} has no chosen point, for it had no validation part. "
                f"Name one of: {', '.join(self.front['point'])}."
            )
        return named(front.points(self.front), name or self.front.filter("chosen")["point"][0])

    def scores(self, name: str | None) -> "Scores":
        """By default, the served ones."""
        from stepout.steps.scoring import point_scores, served_scores

        if name not in self._scores:
            given = self.settings["dataset"].get("candidates") is not None
            self._scores[name] = (
                served_scores(self.folder, given)
                if name is None
                else point_scores(self.folder, self.point(name))
            )
        return self._scores[name]

    def lists(self, name: str | None, n: int, users: Ints | None) -> "Lists":
        from stepout.steps.scoring import ranked
        from stepout.steps.store import load_matrix, load_reranked

        point = self.point(name)
        scores = load_reranked(self.folder, point, "lists") if point.rerank else self.scores(name)
        return ranked(scores, load_matrix(self.folder.barred), n, users, closed_items(self.folder))


def _stored(path: Path, users: pl.Series | None, n: int) -> pl.DataFrame:
    lists = scan(path).filter(pl.col("rank") <= n)
    if users is not None:
        lists = lists.filter(pl.col("user").is_in(users.implode()))
        lists = pl.LazyFrame({"user": users}).join(lists, "user", maintain_order="left_right")
    return lists.collect()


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
