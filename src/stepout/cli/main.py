"""The entry point. Each command imports what it needs when it runs."""

import atexit
import gc
import sys

from stepout.cli.arguments import parsed
from stepout.errors import plain_failures


def main(words: list[str] | None = None) -> None:
    if words is None:
        # Python's last collections would search every object of torch and MLflow, to no use.
        atexit.register(gc.freeze)
    with plain_failures():
        args = parsed(sys.argv[1:] if words is None else words)
        args.action(args)
