"""The commands that put questions to a finished run."""

import io
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from stepout import progress
from stepout.errors import SettingsError

if TYPE_CHECKING:
    import polars as pl

    from stepout.api.results import Run


def recommend(args: Namespace) -> None:
    from stepout.api.results import load

    is_fresh, users = args.has or args.friend, args.user or [None]
    if args.point and (is_fresh or args.why):
        raise SettingsError("--has, --friend and --why ask the served model, so leave out --point.")
    if is_fresh and (len(users) > 1 or args.unknown != "error"):
        raise SettingsError(
            "--has and --friend describe one person. Give one known --user, or none for a "
            "newcomer, and leave out --unknown."
        )
    run = load(args.run)
    allow, deny = _items(run, args.allow, "allow"), _items(run, args.deny, "deny")
    if is_fresh:
        _print(run.recommend_for(args.has, args.friend, users[0], args.n, allow, deny, args.why))
    elif args.why:
        _print(run.explain(args.user, args.n, allow, deny, args.unknown))
    else:
        _print(run.recommend(args.user, args.n, args.point, allow, deny, args.unknown))


def similar(args: Namespace) -> None:
    from stepout.api.results import load

    _print(load(args.run).similar(args.item, args.n))


def show(args: Namespace) -> None:
    from stepout.api.results import load

    progress.show(load(args.run).show(args.user, args.point))


def _items(run: "Run", path: Path | None, role: str) -> list[str] | None:
    if path is None:
        return None
    from stepout.api.item_files import read_items

    return read_items(run, path, role)


def _print(table: "pl.DataFrame") -> None:
    import polars as pl

    from stepout.report.spreadsheet import write_csv

    text = io.BytesIO()
    write_csv(table.with_columns(pl.selectors.list().list.join("; ").replace("", None)), text)
    progress.show(text.getvalue())
