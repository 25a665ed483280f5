"""The answers of one whole run, from its files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import opened, read_json
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError, SettingsError, UnknownIdError
from stepout.report import front
from stepout.runs.catalogue import Catalogue, load_excluded_items, scan
from stepout.runs.snapshot import Snapshot
from stepout.settings.points import Point, named

if TYPE_CHECKING:
    from stepout.ranking.lists import Lists
    from stepout.ranking.scores import Scores

_T = TypeVar("_T")


class Contents(Snapshot):
    """One run's answers. Each file is read when it is first needed, and checked before any use."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._kept: dict[object, object] = {}

    def _once(self, key: object, load: Callable[[], _T]) -> _T:
        if key not in self._kept:
            self._kept[key] = self.read(load)
        return cast(_T, self._kept[key])

    @property
    def catalogue(self) -> Catalogue:
        return self._once("catalogue", lambda: Catalogue(self.folder))

    @property
    def front(self) -> pl.DataFrame:
        return self._once("front", lambda: _front(self.folder.front))

    def summary(self) -> dict[str, Any]:
        return dict(self.read(lambda: read_json(self.folder.summary)))

    def figure(self) -> bytes:
        return self.read(lambda: _content(self.folder.figure))

    def recommend(self, ids: pl.Series | None, n: int, point: str | None) -> pl.DataFrame:
        numbers = None if ids is None else numbers_of(ids, self.catalogue.users, "user")
        if point is None and (self.point(None).rerank or n <= self.settings["evaluation"]["n"]):
            return _stored(self.read(lambda: scan(self.folder.recommendations)), ids, n)
        return self.catalogue.table(self.lists(point, n, numbers), with_names=True)

    def score(self, users: pl.Series, items: pl.Series, point: str | None) -> Floats:
        rows = numbers_of(users, self.catalogue.users, "user")
        columns = numbers_of(items, self.catalogue.items, "item")
        if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
            raise InputError(
                f"score takes pairs, and got {len(rows)} users for {len(columns)} items."
            )
        rows, columns = np.broadcast_arrays(rows, columns)
        from stepout.ranking.scores import scores_of_pairs

        return scores_of_pairs(self.scores(point), rows, columns, self.catalogue.shape)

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
        from stepout.runs.scoring import point_scores, served_scores

        if name is None:
            return self._once("served", lambda: served_scores(self.folder))
        return self._once(("scores", name), lambda: point_scores(self.folder, self.point(name)))

    def lists(self, name: str | None, n: int, users: Ints | None) -> "Lists":
        from stepout.ranking.scores import ranked
        from stepout.runs.store import load_matrix, load_reranked

        point = self.point(name)
        scores = (
            self.read(lambda: load_reranked(self.folder, point, "lists"))
            if point.rerank
            else self.scores(name)
        )
        excluded_pairs = self._once(
            "excluded_pairs", lambda: load_matrix(self.folder.served_exclusions)
        )
        excluded_items = self._once("excluded_items", lambda: load_excluded_items(self.folder))
        return ranked(scores, excluded_pairs, n, users, excluded_items)


def _content(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def _front(path: Path) -> pl.DataFrame:
    with opened(path) as file:
        content = file.read()
        if not content.endswith(b"\n"):
            raise EOFError("The last row is cut off.")
        return front.read(content)


def _stored(lists: pl.LazyFrame, users: pl.Series | None, n: int) -> pl.DataFrame:
    lists = lists.filter(pl.col("rank") <= n)
    if users is not None:
        lists = lists.filter(pl.col("user").is_in(users.implode()))
        lists = pl.LazyFrame({"user": users}).join(lists, "user", maintain_order="left_right")
    return lists.collect()


def numbers_of(ids: pl.Series, vocabulary: Vocabulary, kind: str) -> Ints:
    """Return the number of each id, and refuse those that the run does not know."""
    numbers = pl.select(vocabulary.numbers(pl.lit(ids))).to_series()
    if len(unknown := ids.filter(numbers.is_null()).unique(maintain_order=True)):
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise UnknownIdError(
            f"Unknown {kind}: {', '.join(map(repr, unknown.head(5)))}{more}. The run knows the "
            f"{len(vocabulary):,} {kind}s left after cleaning, such as {vocabulary.ids[0]!r}."
        )
    return numbers.to_numpy()
