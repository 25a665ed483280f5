"""One digest for each stage, of all the code that it runs. The stage `code` writes them.

DVC parses and rewrites the whole of dvc.lock after each stage. If each stage listed its files
there, that would take longer than the work does.
"""

from pathlib import Path

from stepout.atomic import write_json
from stepout.source_code import source_digest

ROOTS = (Path("src"), Path("pipeline"), Path())
"""Modules are looked for in these folders of the checkout."""


def digest_file(stage: str) -> Path:
    return Path(f"runs/.code/{stage}.json")


def modules_of(stage: str) -> list[str]:
    """Return the modules that shape a stage's results, besides those that they import."""
    if stage == "finish":
        return ["stepout.engine.finish"]
    return [f"stepout.steps.{stage}", *(["dvc_metrics"] if stage == "pareto" else [])]


def write_digest(stage: str) -> None:
    write_json(digest_file(stage), [source_digest(module, ROOTS) for module in modules_of(stage)])
