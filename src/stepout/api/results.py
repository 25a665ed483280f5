"""A finished run. Nothing here imports torch."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.atomic import copy
from stepout.errors import SettingsError
from stepout.paths import expanded
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder
from stepout.runs.snapshot import Replaced
from stepout.serving.contents import Contents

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
        self._opened: Contents | None = None
        self._answer(lambda run: None)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        """Show the figure and the front, where a notebook displays a run."""
        from stepout.api.display import as_html

        return self._answer(lambda run: as_html(run.front, run.summary(), run.figure()))

    @property
    def front(self) -> pl.DataFrame:
        """front.csv: one row per point and seed."""
        return self._answer(lambda run: run.front)

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json: what was read and dropped, the choice, and the warnings."""
        return self._answer(Contents.summary)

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

    def show(self, users: Id | Iterable[Id] | None = None, point: str | None = None) -> str:
        """Return the text of `stepout show`: the large communities, and some users' lists.

        Each user's history stands beside their plain list and that of `point`, by default the
        chosen one, both as they were evaluated. Without `users`, a few typical ones are taken.
        """
        from stepout.serving.examples import examples

        ids = None if users is None else _as_ids(users).unique(maintain_order=True)
        return self._answer(lambda run: examples(run, ids, point))

    def _answer(self, question: Callable[[Contents], _T]) -> _T:
        """Put a question to the run in the folder, and again if another replaces it meanwhile."""
        while True:
            try:
                run = self._opened
                if run is None or not run.is_current():
                    run = self._opened = Contents(self.path)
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


def _as_ids(ids: Id | Iterable[Id]) -> pl.Series:
    if isinstance(ids, pl.Series) and ids.dtype == pl.String:
        return ids
    many = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    return pl.Series([str(one).strip() for one in many], dtype=pl.String)
