"""The entry point of the paper's stages: sh pipeline/run.sh paper STAGE [NAME]."""

import sys
from importlib import import_module
from pathlib import Path

from paper.work import Paper
from stepout.errors import plain_failures

with plain_failures():
    import_module(f"paper.{sys.argv[1]}").run(Paper(Path()), *sys.argv[2:])
