"""The commands that put questions to a finished run."""

import io
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from stepout import progress

COMMANDS = ("recommend", "show")
ID_OPTIONS = ("--user",)


def add_commands(command: Callable[[str, str], ArgumentParser]) -> None:
    recommend = command("recommend", "print a run's recommendations as CSV")
    recommend.add_argument("run", type=Path, metavar="RUN")
    recommend.add_argument("--user", action="append", metavar="ID", help="repeatable; default: all")
    recommend.add_argument("-n", type=int, default=10, help="items per user (default: 10)")
    recommend.add_argument("--point", metavar="NAME", help="a point of front.csv, as evaluated")

    show = command("show", "print the large communities, and a few users' lists before and after")
    show.add_argument("run", type=Path, metavar="RUN")
    show.add_argument("--user", action="append", metavar="ID", help="repeatable; default: a few")
    show.add_argument("--point", metavar="NAME", help="a point of front.csv; default: the chosen")


def recommend(args: Namespace) -> None:
    from stepout.api.results import load
    from stepout.report.spreadsheet import write_csv

    text = io.BytesIO()
    write_csv(load(args.run).recommend(args.user, args.n, args.point), text)
    progress.show(text.getvalue())


def show(args: Namespace) -> None:
    from stepout.api.results import load

    progress.show(load(args.run).show(args.user, args.point))
