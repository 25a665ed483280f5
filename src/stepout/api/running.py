"""Starting a run."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stepout.api.frames import Source, as_paths
from stepout.api.refreshing import changed_settings
from stepout.api.results import Run, load
from stepout.api.settings import as_overrides, settings_for
from stepout.atomic import copy
from stepout.engine.following import LastRun, copy_run
from stepout.engine.runner import run_steps
from stepout.errors import DamagedFileError, RunFolderError
from stepout.paths import expanded, temporary_folder
from stepout.progress import say
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings
from stepout.tracking import outbox


def run(
    interactions: "Source | None" = None,
    links: "Source | None" = None,
    *,
    out: str | PathLike[str] | None = None,
    items: "Source | None" = None,
    valid: "Source | None" = None,
    test: "Source | None" = None,
    exclude: "Source | None" = None,
    like: "str | PathLike[str] | Run | None" = None,
    strict: bool = False,
    overrides: Iterable[str] = (),
    **settings: Any,
) -> Run:
    """Draw a front, choose a point, and store its recommendations in the folder `out`.

    Without `out`, the folder is a temporary one, which lasts until Python exits. Each table is a
    path, a polars or pandas frame, or a SciPy sparse matrix, and `links` may be a networkx graph.
    Without `interactions`, the `dataset` setting names the data.

    Settings go in `overrides` as on the command line, as in `["model.dim=64"]`, or as keywords, as
    in `sweep=[0, 3], model={"dim": 64}`. `model`, `objective` and `rerank` also take your own class
    or function.

    `like` refreshes an earlier run: only its chosen point is trained, with the settings that it
    picked, and the lists change only as far as the data has. With `strict`, a warning raises
    `StrictError`, and `out` keeps the run that it had.
    """
    tables = {"interactions": interactions, "links": links, "items": items}
    tables |= {"valid": valid, "test": test, "exclude": exclude}
    last = like.path if isinstance(like, Run) else like
    return _run(tables, out, last, overrides, settings, strict)


def rerank(
    interactions: Source,
    links: "Source | None" = None,
    *,
    candidates: Source,
    out: str | PathLike[str] | None = None,
    items: "Source | None" = None,
    valid: "Source | None" = None,
    test: "Source | None" = None,
    exclude: "Source | None" = None,
    strict: bool = False,
    overrides: Iterable[str] = (),
    **settings: Any,
) -> Run:
    """Draw a front from another system's scored candidates, which it made from `interactions`.

    The scores may be on any scale. Without `valid`, no point is chosen, unless `choose.point`
    names one. The rest is as in `run`.
    """
    tables = {"interactions": interactions, "links": links, "candidates": candidates}
    tables |= {"items": items, "valid": valid, "test": test, "exclude": exclude}
    return _run(tables, out, None, overrides, settings, strict)


def _run(
    tables: dict[str, "Source | None"],
    out: str | PathLike[str] | None,
    like: str | PathLike[str] | None,
    overrides: Iterable[str],
    keywords: dict[str, Any],
    strict: bool,
) -> Run:
    with as_overrides(overrides, keywords) as words:
        result = start(
            tables, temporary_folder() if out is None else Path(out), like, words, strict
        )
    for warning in result.summary["warnings"]:
        say(f"Warning: {warning}")
    return result


def start(
    tables: dict[str, "Source | None"],
    out: Path,
    like: str | PathLike[str] | None,
    overrides: list[str],
    strict: bool = False,
) -> Run:
    """Do a run's steps into `out`, and log it. The command and `run` both come here."""
    out = expanded(out)
    with as_paths(tables) as paths, TemporaryDirectory(prefix="stepout-") as scratch:
        if like is None:
            settings, followed = settings_for(paths, overrides, None), None
        else:
            try:
                settings, followed = _follow(load(like), paths, overrides, Path(scratch))
            except DamagedFileError as error:
                raise RunFolderError(f"{error} Until then, --like cannot follow it.") from error
        run_steps(settings, out, followed, strict=strict)
    outbox.log_run(settings, Folder(out), home=Path())
    return load(out)


def _follow(
    last: Run, paths: dict[str, Path], overrides: list[str], copies: Path
) -> tuple[Settings, LastRun]:
    """Return a refresh's settings, and copy what it needs of the last run, from one whole run."""

    def read() -> tuple[Settings, list[str]]:
        settings, folder = settings_for(paths, overrides, last), Folder(last.path)
        copy_run(folder, copies)
        scan(folder.recommendations)  # refuses a cut-off file before any work is done
        for path in (folder.front, folder.summary, folder.recommendations):
            copy(path, copies / path.name)
        return settings, changed_settings(settings, last)

    settings, changed = last._answer(lambda run: run.read(read))
    if changed:
        say(f"The lists start afresh, since {changed[0]} differs from the last run's.")
    return settings, LastRun(Folder(copies), has_same_settings=not changed)
