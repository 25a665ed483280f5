"""A finished run. Nothing here imports torch."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import copy, opened, read_json
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError, SettingsError, UnknownIdError
from stepout.folder import Folder
from stepout.paths import expanded
from stepout.points import Point, named
from stepout.report import front
from stepout.snapshot import Replaced, Snapshot
from stepout.steps.catalogue import Catalogue, closed_items, scan

if TYPE_CHECKING:
    from stepout.ranking.lists import Lists
    from stepout.steps.scoring import Scores

Id = str | int
_T = TypeVar("_T")


def load(path: str | PathLike[str]) -> "Run":
    """Open a run folder."""
    return Run(Path(path))


class Run:
    """A run follows its folder: once a new run has replaced the old one there, it serves the new.

    Each call answers from one whole run, also while a rerun moves in.
    """

    def __init__(self, path: Path) -> None:
        self.path = expanded(path).absolute()
        self._opened: _Contents | None = None
        self._answer(lambda run: None)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def front(self) -> pl.DataFrame:
        """front.csv: one row per point and seed."""
        return self._answer(lambda run: run.front)

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json: what was read and dropped, the choice, and the warnings."""
        return self._answer(_Contents.summary)

    @property
    def settings(self) -> dict[str, Any]:
        return self._answer(lambda run: run.settings)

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
        ids = None if users is None else _as_ids(users).unique(maintain_order=True)
        return self._answer(lambda run: run.recommend(ids, int(n), point))

    def score(
        self, users: Id | Iterable[Id], items: Id | Iterable[Id], point: str | None = None
    ) -> Floats:
        """One score for each pair (users[k], items[k]). A single id pairs with all the others."""
        user_ids, item_ids = _as_ids(users), _as_ids(items)
        return self._answer(lambda run: run.score(user_ids, item_ids, point))

    def _answer(self, question: Callable[["_Contents"], _T]) -> _T:
        """Put a question to the run in the folder, and again if another replaces it meanwhile."""
        while True:
            try:
                run = self._opened
                if run is None or not run.is_current():
                    run = self._opened = _Contents(self.path)
                return question(run)
            except Replaced:
                continue


def with_comparison(last: Run, copies: Path, use: Callable[[], _T]) -> _T:
    """Call `use`, which reads `last`, and copy that same run's front and served lists."""

    def read(folder: Folder) -> _T:
        used = use()
        scan(folder.recommendations)  # refuses a cut-off file before any work is done
        for path in (folder.front, folder.recommendations):
            copy(path, copies / path.name)
        return used

    return last._answer(lambda run: run.read(lambda: read(run.folder)))


class _Contents(Snapshot):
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

    def recommend(self, ids: pl.Series | None, n: int, point: str | None) -> pl.DataFrame:
        numbers = None if ids is None else _numbers(ids, self.catalogue.users, "user")
        if point is None and (self.point(None).rerank or n <= self.settings["evaluation"]["n"]):
            return _stored(self.read(lambda: scan(self.folder.recommendations)), ids, n)
        return self.catalogue.table(self.lists(point, n, numbers), with_names=True)

    def score(self, users: pl.Series, items: pl.Series, point: str | None) -> Floats:
        rows = _numbers(users, self.catalogue.users, "user")
        columns = _numbers(items, self.catalogue.items, "item")
        if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
            raise InputError(
                f"score takes pairs, and got {len(rows)} users for {len(columns)} items."
            )
        rows, columns = np.broadcast_arrays(rows, columns)
        from stepout.steps.scoring import scores_of_pairs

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
        from stepout.steps.scoring import point_scores, served_scores

        if name is None:
            given = self.settings["dataset"].get("candidates") is not None
            return self._once("served", lambda: served_scores(self.folder, given))
        return self._once(("scores", name), lambda: point_scores(self.folder, self.point(name)))

    def lists(self, name: str | None, n: int, users: Ints | None) -> "Lists":
        from stepout.steps.scoring import ranked
        from stepout.steps.store import load_matrix, load_reranked

        point = self.point(name)
        scores = (
            self.read(lambda: load_reranked(self.folder, point, "lists"))
            if point.rerank
            else self.scores(name)
        )
        barred = self._once("barred", lambda: load_matrix(self.folder.barred))
        closed = self._once("closed", lambda: closed_items(self.folder))
        return ranked(scores, barred, n, users, closed)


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
