"""Progress bars and remarks, on standard error."""

import sys
from typing import NoReturn

from tqdm import tqdm


def say(remark: str) -> None:
    print(remark, file=sys.stderr, flush=True)


def progress(title: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """Short steps show no bar. Without a terminal, it is redrawn rarely, to keep logs short."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        unit_scale=total >= 10_000,
        leave=False,
        delay=0.3 if terminal else 2,
        mininterval=0.1 if terminal else 2,
    )
