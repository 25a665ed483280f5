"""One whole run, from its files.

Nothing in this package runs a polars query, for that hangs in a process that was forked after one.
The compiled loops are imported only by the requests that need them.
"""

import os
from collections.abc import Callable
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import opened, read_json
from stepout.errors import InputError, RunFolderError, SettingsError
from stepout.progress import say
from stepout.report import front
from stepout.runs.catalogue import Catalogue, load_excluded_items
from stepout.runs.snapshot import Snapshot
from stepout.serving.requests import numbers_of
from stepout.settings.points import Point, named

if TYPE_CHECKING:
    from stepout.ranking.scores import Scores

_T = TypeVar("_T")
_loading = RLock()
"""When a new run moves in, every thread wants its files at once, and one should load them."""


def _unlock() -> None:
    """A forked process lacks the thread that may have held the lock."""
    global _loading
    _loading = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)


class Contents(Snapshot):
    """This holds one run's files, each read and checked when it is first needed."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._kept: dict[object, object] = {}

    def once(self, key: object, load: Callable[[], _T]) -> _T:
        """Return what `load` makes of the run's files, which is kept under this key."""
        if key not in self._kept:
            with _loading:
                if key not in self._kept:
                    self._kept[key] = self.read(load)
        return cast(_T, self._kept[key])

    @property
    def catalogue(self) -> Catalogue:
        return self.once("catalogue", lambda: Catalogue(self.folder))

    @property
    def excluded_items(self) -> Ints:
        return self.once("excluded items", lambda: load_excluded_items(self.folder))

    @property
    def front(self) -> pl.DataFrame:
        return self.once("front", lambda: _read_front(self.folder.front))

    @property
    def list_length(self) -> int:
        """Return N, the length of the stored lists."""
        return int(self.settings["evaluation"]["n"])

    @property
    def served_lists(self) -> tuple[Ints, Floats]:
        """Return the items and scores of recommendations.parquet, as users × N."""
        self.point(None)
        return self.once(
            "served lists",
            lambda: self.catalogue.read_lists(self.folder.recommendations, self.list_length),
        )

    def summary(self) -> dict[str, Any]:
        return dict(self.read(lambda: read_json(self.folder.summary)))

    def figure(self) -> bytes:
        return self.read(lambda: _content(self.folder.figure))

    def score(self, users: list[str], items: list[str], point: str | None) -> Floats:
        rows = numbers_of(users, self.catalogue.users, "user")
        columns = numbers_of(items, self.catalogue.items, "item")
        if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
            raise InputError(
                f"score takes pairs, and got {len(rows)} users for {len(columns)} items."
            )
        rows, columns = np.broadcast_arrays(rows, columns)
        from stepout.ranking.scores import scores_of_pairs

        return scores_of_pairs(self.scores(point), rows, columns, self.catalogue.shape)

    @property
    def points(self) -> dict[Point, bool]:
        """Return the points, each with whether it is the chosen one."""
        rows = self.front
        return self.once(
            "points", lambda: dict(zip(front.points(rows), rows["chosen"].to_list(), strict=True))
        )

    def point(self, name: str | None) -> Point:
        """Return the point of this name, or by default the chosen one."""
        if name is not None:
            return named(list(self.points), name)
        for point, is_chosen in self.points.items():
            if is_chosen:
                return point
        raise SettingsError(
            f"{self.folder.root} has no chosen point, for it had no validation part. "
            f"Name one of: {', '.join(point.name for point in self.points)}."
        )

    def scores(self, name: str | None) -> "Scores":
        """Return a point's scores, or by default the served ones."""
        from stepout.runs.scoring import point_scores, served_scores

        if name is None:
            return self.once("served", lambda: served_scores(self.folder))
        base = self.point(name).base
        return self.once(("scores", base), lambda: point_scores(self.folder, base))

    def outdated(self, lacks: str) -> RunFolderError:
        """Return the error for a call that a folder of format 1 cannot answer."""
        root = self.folder.root
        return RunFolderError(
            f"{root} has format version 1, which {lacks}. To refresh it, run `stepout run --like "
            f"{root} --out {root}` with your data, or repeat the command that made it."
        )

    def warn_of_long_lists(self) -> None:
        """Say once that a folder of format 1 cannot re-rank beyond its stored lists."""
        lacks = f"lacks the re-ranker's rule for lists of more than {self.list_length}"
        self.once("warning", lambda: say(f"Warning: {self.outdated(lacks)}"))


def _content(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def _read_front(path: Path) -> pl.DataFrame:
    with opened(path) as file:
        content = file.read()
        if not content.endswith(b"\n"):
            raise EOFError("The last row is cut off.")
        return front.read(content)
