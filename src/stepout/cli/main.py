"""Parsing the command line. Each command imports what it needs when it runs."""

import argparse
import atexit
import gc
import sys
from importlib import import_module
from pathlib import Path

from stepout import __version__
from stepout.cli import serving
from stepout.errors import plain_failures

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
_COMMANDS = "stepout.cli.commands"
_FORMATS = "Tables may be CSV or other delimited text, JSON Lines (both also .gz), Parquet or xlsx."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stepout",
        description="Recommendations that trade accuracy for the spread of information.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"stepout {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, epilog=epilog)

    def table(parser: argparse.ArgumentParser, name: str, holds: str, needed: bool = False) -> None:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=holds, required=needed)

    run = command("run", "draw a front, choose a point and write its recommendations", _FORMATS)
    tune = command("tune", "search a model's settings for the best on validation", _FORMATS)
    for trainer in (run, tune):
        table(trainer, "interactions", "who has which item; or the folder of a raw Yelp dump")
        table(trainer, "links", "who is friends with whom")
        table(trainer, "valid", "your own validation part")
        table(trainer, "test", "your own test part; --interactions is then the training part")
    table(tune, "items", "names and descriptions of the items")
    tune.add_argument("--trials", type=int, default=30, help="how many in all (default: 30)")
    tune.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder to write")
    run.add_argument(
        "--like", type=Path, metavar="LAST_RUN", help="refresh it, with its chosen point"
    )

    serving.add_commands(command)

    audit = command(
        "audit", "measure any recommender's lists, beside popular and random ones", _FORMATS
    )
    rerank = command("rerank", "draw a front from any recommender's scored candidates", _FORMATS)
    for other in (audit, rerank):
        table(other, "interactions", "what the recommender learned from", needed=True)
        table(other, "links", "who is friends with whom")
        table(other, "test", "held-out interactions, to measure accuracy on")
    table(
        audit, "lists", "user, item, and a rank or score unless the rows are in order", needed=True
    )
    audit.add_argument("-n", type=int, help="cut the lists to this length")
    audit.add_argument("--json", action="store_true", help="print JSON")
    table(rerank, "candidates", "user, item and score; a few hundred a user is best", needed=True)
    table(rerank, "valid", "other held-out interactions, to choose a point on")
    for writer in (run, rerank):
        table(writer, "items", "names and descriptions of the items")
        table(writer, "exclude", "items, or user-item pairs, that must never be served")
        writer.add_argument(
            "--out", type=Path, metavar="RUN", required=True, help="the folder to write"
        )
        writer.add_argument(
            "--strict",
            action="store_true",
            help="at a warning, end with status 3 and leave the folder's last run in service",
        )
    for settable in (run, tune, audit, rerank):
        settable.add_argument(
            "settings", nargs="*", metavar="key=value", help="as in evaluation.n=5"
        )

    graph = command(
        "graph", "λ₁ of an edge list, its twins, and the edges that raise it most", _FORMATS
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
    graph.add_argument(
        "settings", nargs="*", metavar="key=value", help="as in dataset.columns.source=2"
    )

    ui = command("ui", "serve the MLflow UI on this machine, and print the Pareto chart's address")
    ui.add_argument("--port", type=int, help="default: 5000, or any free one")
    return parser


def _with_ids_attached(words: list[str]) -> list[str]:
    """argparse would take an id that starts with a minus, as Yelp's often do, for an option."""
    attached, rest = [], iter(words)
    for word in rest:
        value = next(rest, None) if word in serving.ID_OPTIONS else None
        attached.append(word if value is None else f"{word}={value}")
    return attached


def _parsed(words: list[str]) -> argparse.Namespace:
    parser = _parser()
    args, extra = parser.parse_known_args(_with_ids_attached(words))
    # Settings may stand on both sides of an option.
    if extra and ("settings" not in args or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if extra:
        args.settings += extra
    return args


def main(words: list[str] | None = None) -> None:
    if words is None:
        # Python's last collections would search every object of torch and MLflow, to no use.
        atexit.register(gc.freeze)
    with plain_failures():
        args = _parsed(sys.argv[1:] if words is None else words)
        module = serving if args.command in serving.COMMANDS else import_module(_COMMANDS)
        getattr(module, args.command)(args)
