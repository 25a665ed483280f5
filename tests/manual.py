"""Running the manual's examples. `make examples` runs this file, to write their output anew.

An example is a `python` or `sh` block. A `text` block after it, or after one more line that ends in
a colon, shows its standard output. That must match exactly, unless the block is marked
`text varies`, for trained numbers and rankings differ from one CPU to another. A block marked
`csv NAME` is a file that the examples read.
"""

import io
import json
import re
import runpy
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import polars as pl

from samples import ROOT
from stepout.cli.main import main
from stepout.kernels.signals import SIGNALS
from stepout.report import front
from stepout.report.closing import closing
from stepout.settings import compose

WITH_EXAMPLES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("your-data", "serving", "report", "refresh", "tuning")),
    *(f"docs/{name}.md" for name in ("any-recommender", "graphs", "extending")),
]
FIRST_RUN = "stepout run --interactions reviews.csv --links friends.csv --out RUN experiment=quick"

_EXAMPLE = re.compile(
    r"```(?P<kind>python|sh|csv \S+)\n(?P<code>.*?)```\n"
    r"(?:(?:\n[^\n]*:\n)?\n```text(?P<varies> varies)?\n(?P<shown>.*?)```)?",
    re.DOTALL,
)
_NUMBER = r"\d+(?:[.,]\d+)*(?:e-\d+)?"
# Which of these a row has, and how many item ids, depends on what was learned.
_LEARNED = re.compile(rf"\b(?:i\d+|[A-H]|true|false|pareto|chosen|untuned|{'|'.join(SIGNALS)})\b")


class Example(NamedTuple):
    code: str
    shown: str | None
    varies: bool
    span: tuple[int, int]
    """The shown output lies here in the page."""
    printed: str


def prepare(folder: Path) -> None:
    """Write what the pages start from: the sample's tables, and the first run on them."""
    with chdir(folder), _as_on_any_machine():
        runpy.run_path(str(ROOT / "docs/sample.py"))
        _shell(FIRST_RUN)


def follow(page: str, *settings: str) -> list[Example]:
    """Run a page's examples in order, in the current folder, with these further settings."""
    examples, names = [], {"__name__": "__main__"}
    with _as_on_any_machine(*settings):
        for found in _EXAMPLE.finditer((ROOT / page).read_text("utf-8")):
            kind, code, varies, shown = found.groups()
            out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
            with redirect_stdout(out):
                if kind == "python":
                    exec(code, names)
                elif kind == "sh":
                    for line in code.splitlines():
                        _shell(line)
                else:
                    Path(kind.split()[1]).write_text(code, "utf-8")
            lines = out.buffer.getvalue().decode().strip("\n").splitlines()
            printed = "".join(f"{_wrapped(line.rstrip())}\n" for line in lines)
            examples.append(Example(code, shown, bool(varies), found.span("shown"), printed))
    return examples


def outline(output: str) -> list[list[str]]:
    """Return what stays the same on any CPU: each table's rows and columns, and how prose opens."""
    lines = []
    for paragraph in re.sub(r"(?ms)^Warning: .*?\.\n", "", output).strip().split("\n\n"):
        masked = re.sub(_NUMBER, "0", _LEARNED.sub("", paragraph))
        if masked.endswith("."):
            lines.append(re.findall(r"\w+", masked)[:2])
        else:
            lines += [re.findall(r"\w+", line) for line in masked.splitlines()]
    return lines


def _wrapped(line: str) -> str:
    """Break long sentences, as a terminal does."""
    return textwrap.fill(line, 120, break_on_hyphens=False) if line.endswith(".") else line


@contextmanager
def _as_on_any_machine(*settings: str) -> Iterator[None]:
    """Leave out the GPU and MLflow, of which standard output says nothing."""

    def composed(overrides, **more):
        local = ["device=cpu", "tracking.enabled=false"]
        return compose.composed([*overrides, *local, *settings], **more)

    with patch("stepout.api.settings.composed", composed), pl.Config(tbl_width_chars=140):
        yield


def _shell(line: str) -> None:
    """Run a command. Those of make, pip and DVC need a checkout, and have tests of their own."""
    match shlex.split(line, comments=True):
        case ["stepout", *words]:
            main(words)
        case ["head", "-n", count, name]:
            print(*Path(name).read_text("utf-8").splitlines()[: int(count)], sep="\n")
        case ["dvc", "repro"]:  # it ends with the front that it has committed
            demo = ROOT / "reports/demo"
            summary = json.loads((demo / "summary.json").read_bytes())
            print(closing(front.read((demo / "front.csv").read_bytes()), summary))


def _rewrite(pages: list[str]) -> None:
    with TemporaryDirectory() as start:
        prepare(Path(start))
        for page in pages:
            with TemporaryDirectory() as folder, chdir(folder):
                shutil.copytree(start, folder, dirs_exist_ok=True)
                examples = follow(page)
            text = (ROOT / page).read_text("utf-8")
            for example in reversed(examples):
                if example.shown is not None:
                    text = text[: example.span[0]] + example.printed + text[example.span[1] :]
            (ROOT / page).write_text(text, "utf-8")


if __name__ == "__main__":
    _rewrite(sys.argv[1:] or WITH_EXAMPLES)
