"""The commands that read tables and write results, and `stepout ui`."""

import json
from argparse import Namespace
from pathlib import Path

from stepout import progress

_TABLES = ("interactions", "links", "items", "valid", "test", "exclude", "candidates")


def run(args: Namespace) -> None:
    from stepout.api.running import start
    from stepout.report.closing import closing

    tables = {role: getattr(args, role, None) for role in _TABLES}
    result = start(tables, args.out, getattr(args, "like", None), args.settings, args.strict)
    lists = "recommendations.csv" if result.summary["chosen"] else "lists/"
    progress.show(f"\n{closing(result.front, result.summary)}")
    progress.show(f"\nIn {args.out}: report.html, {lists}, front.csv, pareto.png and summary.json.")


def rerank(args: Namespace) -> None:
    run(args)


def tune(args: Namespace) -> None:
    from stepout.api.tuning import tune

    tables = {role: getattr(args, role) for role in _TABLES if role in args}
    progress.show(f"\n{tune(**tables, out=args.out, trials=args.trials, overrides=args.settings)}")


def audit(args: Namespace) -> None:
    from stepout.api.auditing import audit
    from stepout.report.text import aligned

    table = audit(
        args.interactions,
        args.links,
        lists=args.lists,
        test=args.test,
        n=args.n,
        overrides=args.settings,
    )
    rows = {row.pop("point"): row for row in table.to_dicts()}
    if args.json:
        progress.show(json.dumps(rows.pop("lists") | rows, indent=2))
        return
    names = [name for name, value in rows["lists"].items() if value is not None]
    cells = [[name, *(f"{row[name]:.4g}" for row in rows.values()), ""] for name in names]
    progress.show("\n".join(aligned([["", *rows, ""], *cells])))


def graph(args: Namespace) -> None:
    from stepout.api.frames import as_paths
    from stepout.study.command import as_text, study_file

    with as_paths({"edges": args.edges}) as paths:
        tau = args.tau if args.sis else None
        found = study_file(paths["edges"], args.add, args.recompute, tau, args.out, args.settings)
    progress.show(json.dumps(found, indent=2) if args.json else as_text(found))


def ui(args: Namespace) -> None:
    from stepout.tracking.ui import serve

    serve(Path(), args.port)
