"""What each command does."""

import io
import sys
from argparse import Namespace
from pathlib import Path

_TABLES = ("interactions", "links", "items", "valid", "test", "exclude")


def run(args: Namespace) -> None:
    from stepout.api.running import start
    from stepout.report.closing import closing

    tables = {role: getattr(args, role) for role in _TABLES}
    result = start(tables, args.out, args.like, args.settings)
    print(f"\n{closing(result.front, result.summary)}")
    print(f"\nIn {args.out}: recommendations.csv, front.csv, pareto.png and summary.json.")


def recommend(args: Namespace) -> None:
    from stepout.api.results import load
    from stepout.report.spreadsheet import write_csv

    text = io.BytesIO()
    write_csv(load(args.run).recommend(args.user, args.n, args.point), text)
    sys.stdout.buffer.write(text.getbuffer())


def ui(args: Namespace) -> None:
    from stepout.report.ui import serve

    serve(Path(), args.port)
