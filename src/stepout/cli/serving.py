"""The commands that put questions to a finished run."""

import io
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from stepout import progress
from stepout.errors import SettingsError

if TYPE_CHECKING:
    import polars as pl

    from stepout.api.results import Run

COMMANDS = ("recommend", "similar", "show")
ID_OPTIONS = ("--user", "--has", "--friend", "--item")


def add_commands(command: Callable[[str, str], ArgumentParser]) -> None:
    recommend = command("recommend", "print a run's recommendations as CSV")
    option = recommend.add_argument
    option("run", type=Path, metavar="RUN")
    option("--user", action="append", metavar="ID", help="repeatable; default: all")
    option("-n", type=int, default=10, help="items per user (default: 10)")
    option("--point", metavar="NAME", help="a point of front.csv, as evaluated")
    fresh = "of a newcomer, or one that --user has added since the run; repeatable"
    option("--has", action="append", default=[], metavar="ITEM", help=f"an item {fresh}")
    option("--friend", action="append", default=[], metavar="ID", help=f"a friend {fresh}")
    option("--allow", type=Path, metavar="FILE", help="recommend only the items in this table")
    option("--deny", type=Path, metavar="FILE", help="recommend none of the items in this table")
    option(
        "--unknown",
        choices=("error", "popular", "skip"),
        default="error",
        help="what a user gets whom the run does not know (default: error)",
    )
    option("--why", action="store_true", help="add each entry's reasons")

    similar = command("similar", "print the items that are most like some others, as CSV")
    similar.add_argument("run", type=Path, metavar="RUN")
    similar.add_argument("--item", action="append", metavar="ID", required=True, help="repeatable")
    similar.add_argument("-n", type=int, default=10, help="similar items for each (default: 10)")

    show = command("show", "print the large communities, and a few users' lists before and after")
    show.add_argument("run", type=Path, metavar="RUN")
    show.add_argument("--user", action="append", metavar="ID", help="repeatable; default: a few")
    show.add_argument("--point", metavar="NAME", help="a point of front.csv; default: the chosen")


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
