"""The commands' arguments and help."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from stepout import __version__
from stepout.cli import commands, serving

_EXAMPLES = """\
examples:
  stepout run --out RUN                      a front on synthetic demo data
  stepout run --interactions reviews.csv --links friends.csv --out RUN
  stepout run --out RUN dataset=lastfm alpha=2
  stepout run --like RUN --interactions reviews.csv --links friends.csv --out NEXT
  stepout tune --interactions reviews.csv --links friends.csv --trials 30 --out STUDY
  stepout recommend RUN --user 42 -n 5
  stepout show RUN                           a few users' lists, before and after
  stepout audit --interactions train.csv --links friends.csv --lists lists.csv --test test.csv
  stepout rerank --interactions train.csv --links friends.csv --candidates scores.csv --out RUN
  stepout graph edges.txt --add 100 --sis --out STUDY
  stepout ui                                 the runs in MLflow
"""
_FORMATS = "Tables may be CSV or other delimited text, JSON Lines (both also .gz), Parquet or xlsx."
_ID_OPTIONS = ("--user", "--has", "--friend", "--item")
_LINKS = "who is friends with whom"
_ITEMS = "names and descriptions of the items"

_AddCommand: TypeAlias = Callable[..., ArgumentParser]


def parsed(words: list[str]) -> Namespace:
    """Parse a command line. The result's `action` is the function that carries it out."""
    parser = _parser()
    args, extra = parser.parse_known_args(_with_ids_attached(words))
    # Settings may stand on both sides of an option.
    if extra and ("settings" not in args or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if extra:
        args.settings += extra
    return args


def _with_ids_attached(words: list[str]) -> list[str]:
    """Join each id to its option, or argparse would take one such as -x_1 for an option."""
    attached, rest = [], iter(words)
    for word in rest:
        value = next(rest, None) if word in _ID_OPTIONS else None
        attached.append(word if value is None else f"{word}={value}")
    return attached


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="stepout",
        description="Recommendations that trade accuracy for the spread of information.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"stepout {__version__}")
    parsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        action: Callable[[Namespace], None], purpose: str, epilog: str | None = None
    ) -> ArgumentParser:
        own = parsers.add_parser(action.__name__, help=purpose, description=purpose, epilog=epilog)
        own.set_defaults(action=action)
        return own

    for add in (_add_training, _add_serving, _add_other_recommenders, _add_graph):
        add(command)
    ui = command(
        commands.ui, "serve the MLflow UI on this machine, and print the Pareto chart's address"
    )
    ui.add_argument("--port", type=int, help="default: 5000, or any free one")
    return parser


def _add_training(command: _AddCommand) -> None:
    run = command(
        commands.run, "draw a front, choose a point and write its recommendations", _FORMATS
    )
    tune = command(commands.tune, "search a model's settings for the best on validation", _FORMATS)
    for parser in (run, tune):
        _table(parser, "interactions", "who has which item; or the folder of a raw Yelp dump")
        _table(parser, "links", _LINKS)
        _table(parser, "valid", "your own validation part")
        _table(parser, "test", "your own test part; --interactions is then the training part")
        _settings(parser)
    run.add_argument(
        "--like", type=Path, metavar="LAST_RUN", help="refresh it, with its chosen point"
    )
    _run_folder_options(run)
    _table(tune, "items", _ITEMS)
    tune.add_argument("--trials", type=int, default=30, help="how many in all (default: 30)")
    tune.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder to write")


def _add_serving(command: _AddCommand) -> None:
    recommend = command(serving.recommend, "print a run's recommendations as CSV")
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

    similar = command(serving.similar, "print the items that are most like some others, as CSV")
    similar.add_argument("run", type=Path, metavar="RUN")
    similar.add_argument("--item", action="append", metavar="ID", required=True, help="repeatable")
    similar.add_argument("-n", type=int, default=10, help="similar items for each (default: 10)")

    show = command(
        serving.show, "print the large communities, and a few users' lists before and after"
    )
    show.add_argument("run", type=Path, metavar="RUN")
    show.add_argument("--user", action="append", metavar="ID", help="repeatable; default: a few")
    show.add_argument("--point", metavar="NAME", help="a point of front.csv; default: the chosen")


def _add_other_recommenders(command: _AddCommand) -> None:
    audit = command(
        commands.audit, "measure any recommender's lists, beside popular and random ones", _FORMATS
    )
    rerank = command(
        commands.rerank, "draw a front from any recommender's scored candidates", _FORMATS
    )
    for parser in (audit, rerank):
        _table(parser, "interactions", "what the recommender learned from", needed=True)
        _table(parser, "links", _LINKS)
        _table(parser, "test", "held-out interactions, to measure accuracy on")
        _settings(parser)
    _table(
        audit, "lists", "user, item, and a rank or score unless the rows are in order", needed=True
    )
    audit.add_argument("-n", type=int, help="cut the lists to this length")
    audit.add_argument("--json", action="store_true", help="print JSON")
    _table(rerank, "candidates", "user, item and score; a few hundred a user is best", needed=True)
    _table(rerank, "valid", "other held-out interactions, to choose a point on")
    _run_folder_options(rerank)


def _add_graph(command: _AddCommand) -> None:
    graph = command(
        commands.graph, "λ₁ of an edge list, its twins, and the edges that raise it most", _FORMATS
    )
    graph.add_argument("edges", type=Path, metavar="EDGES")
    graph.add_argument("--add", type=int, metavar="K", help="suggest K new edges, by Gelling")
    graph.add_argument("--recompute", action="store_true", help="recompute z as edges are added")
    graph.add_argument("--sis", action="store_true", help="simulate SIS on the graph and its twins")
    graph.add_argument(
        "--tau", type=float, default=0.05, help="SIS's rate per edge (default: 0.05)"
    )
    graph.add_argument(
        "--out", type=Path, metavar="DIR", help="write the edges and the figures here"
    )
    graph.add_argument("--json", action="store_true", help="print JSON")
    _settings(graph, "dataset.columns.source=2")


def _table(parser: ArgumentParser, name: str, holds: str, needed: bool = False) -> None:
    parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=holds, required=needed)


def _settings(parser: ArgumentParser, example: str = "evaluation.n=5") -> None:
    parser.add_argument("settings", nargs="*", metavar="key=value", help=f"as in {example}")


def _run_folder_options(parser: ArgumentParser) -> None:
    _table(parser, "items", _ITEMS)
    _table(parser, "exclude", "items, or user-item pairs, that must never be served")
    parser.add_argument(
        "--out", type=Path, metavar="RUN", required=True, help="the folder to write"
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="at a warning, end with status 3 and leave the folder's last run in service",
    )
