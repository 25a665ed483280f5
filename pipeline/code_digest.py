"""Write one digest of all the code that a step runs: sh pipeline/run.sh code_digest STEP.

DVC rewrites the whole of dvc.lock after each stage. If every point's stage listed the step's files,
that would take longer than most stages do. So one stage lists them, and the others read its digest.
"""

import sys
from pathlib import Path

from stepout.atomic import write_json
from stepout.source_code import source_digest

STEPS = ("train", "expand")
"""These steps run for many points."""


def digest_file(step: str) -> Path:
    return Path(f"runs/.code/{step}.json")


if __name__ == "__main__":
    write_json(digest_file(sys.argv[1]), source_digest(f"stepout.steps.{sys.argv[1]}"))
