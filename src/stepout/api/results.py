"""A finished run. Nothing here imports torch."""

from collections.abc import Callable
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from stepout.arrays import Floats
from stepout.paths import expanded
from stepout.runs.snapshot import Replaced
from stepout.serving import answers
from stepout.serving.contents import Contents
from stepout.serving.requests import (
    Id,
    Ids,
    Request,
    Unknown,
    as_id,
    as_ids,
    checked_length,
    checked_policy,
    distinct_ids,
)

_T = TypeVar("_T")


def load(path: str | PathLike[str]) -> "Run":
    """Open a run folder."""
    return Run(Path(path))


class Run:
    """A run follows its folder: once a new run has replaced the old one there, it serves the new.

    Each call answers from one whole run, also while a rerun moves in. Any number of threads and
    forked processes may share a run.
    """

    def __init__(self, path: Path) -> None:
        self.path = expanded(path).absolute()
        self._opened: Contents | None = None
        self._answer(lambda run: None)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __reduce__(self) -> tuple[type["Run"], tuple[Path]]:
        """Another process gets the path, and loads what it needs by itself."""
        return type(self), (self.path,)

    def _repr_html_(self) -> str:
        """Show the figure and the front, where a notebook displays a run."""
        from stepout.api.display import as_html

        return self._answer(lambda run: as_html(run.front, run.summary(), run.figure()))

    @property
    def front(self) -> pl.DataFrame:
        """Return front.csv, which has one row per point and seed."""
        return self._answer(lambda run: run.front).clone()

    @property
    def summary(self) -> dict[str, Any]:
        """Return summary.json: what was read and dropped, the choice, and the warnings."""
        return self._answer(Contents.summary)

    @property
    def settings(self) -> dict[str, Any]:
        """Return the settings with which the run was made."""
        return deepcopy(self._answer(lambda run: run.settings))

    def recommend(
        self,
        users: Ids | None = None,
        n: int = 10,
        point: str | None = None,
        allow: Ids | None = None,
        deny: Ids | None = None,
        unknown: Unknown = "error",
    ) -> pl.DataFrame:
        """Return user, item, rank, score, and name where known, for `users` or for everyone.

        Without a `point`, the served model ranks. With one, that point does, as it was evaluated.
        A list holds only items of `allow` and none of `deny`, and is short only if too few are
        left. It never holds one that its user has or dislikes, or that the run excludes. A user
        whom the run does not know is an "error", gets the "popular" items, or no rows ("skip").
        """
        return self._recommend(users, Request.of(n, allow, deny, point, False), unknown)

    def explain(
        self,
        users: Ids | None = None,
        n: int = 10,
        allow: Ids | None = None,
        deny: Ids | None = None,
        unknown: Unknown = "error",
    ) -> pl.DataFrame:
        """Return the served rows of `recommend`, each with its reasons.

        `signals` names up to three that lifted the entry's score most, `goes_with` up to three of
        the user's own items, and `friends` counts their friends who have the item. `outside` tells
        whether it lies outside their community, and `reranked` whether the re-ranker brought it in.
        """
        return self._recommend(users, Request.of(n, allow, deny, None, True), unknown)

    def _recommend(self, users: Ids | None, request: Request, unknown: Unknown) -> pl.DataFrame:
        ids, unknown = distinct_ids(users), checked_policy(unknown)
        return self._answer(lambda run: answers.recommend(run, ids, request, unknown))

    def recommend_for(
        self,
        items: Ids = (),
        friends: Ids = (),
        user: Id | None = None,
        n: int = 10,
        allow: Ids | None = None,
        deny: Ids | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """Return the list of a newcomer with these items and friends, as `recommend` would.

        With `user`, they are what a known user has added since the run. Items and friends that the
        run does not know are passed over. `explain` adds the reasons. No file changes.
        """
        profile = as_ids(items), as_ids(friends), None if user is None else as_id(user)
        request = Request.of(n, allow, deny, None, explain)
        return self._answer(lambda run: answers.recommend_for(run, *profile, request))

    def similar(self, items: Ids, n: int = 10) -> pl.DataFrame:
        """Return item, similar, rank, score, and the similar item's name where known.

        The score is the cosine of the two items' vectors in the served model.
        """
        ids, n = list(dict.fromkeys(as_ids(items))), checked_length(n)
        return self._answer(lambda run: answers.similar(run, ids, n))

    def score(self, users: Ids, items: Ids, point: str | None = None) -> Floats:
        """Return a score for each pair (users[k], items[k]). One id pairs with all the others."""
        user_ids, item_ids = as_ids(users), as_ids(items)
        return self._answer(lambda run: run.score(user_ids, item_ids, point))

    def show(self, users: Ids | None = None, point: str | None = None) -> str:
        """Return the text of `stepout show`: the large communities, and some users' lists.

        Each user's history stands beside their plain list and that of `point`, by default the
        chosen one, both as they were evaluated. Without `users`, a few typical ones are taken.
        """
        from stepout.serving.examples import examples

        ids = distinct_ids(users)
        return self._answer(lambda run: examples(run, ids, point))

    def _answer(self, question: Callable[[Contents], _T]) -> _T:
        """Put a question to the run in the folder, and again if another run replaces it."""
        while True:
            try:
                run = self._opened
                if run is None or not run.is_current():
                    run = self._opened = Contents(self.path)
                return question(run)
            except Replaced:
                continue
