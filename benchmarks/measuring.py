"""Timing a command, and laying out the results."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from resource import struct_rusage
from time import perf_counter
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).absolute().parents[1]
Row = dict[str, str]
_PIPELINE_FILES = "dvc.yaml params.yaml .gitignore .dvcignore .dvc/config .dvc/.gitignore".split()
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


class Cost(NamedTuple):
    seconds: float
    gib: float
    """The peak resident memory of the largest process."""
    output: str

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.gib:.2f} GiB"

    def found(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


class Bench:
    def __init__(self, root: Path) -> None:
        self.root, self.count = root, 0
        self.environment = dict(os.environ)
        self.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment.pop("MLFLOW_TRACKING_URI", None)
        if sys.platform == "linux":
            # DVC's worker outlives the stage that starts it, and its memory must count too.
            ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
        # This fills the cache of compiled code, as a user's first run does.
        self.measure(self.folder(), "stepout", "run", "--out", "run", "sweep=[]")

    def folder(self) -> Path:
        self.count += 1
        (folder := self.root / str(self.count)).mkdir()
        return folder

    def measure(self, folder: Path, *command: object) -> Cost:
        words = list(map(str, command))
        print(f"$ {' '.join(words)[:150]}", file=sys.stderr, flush=True)
        with (folder / ".out").open("wb") as out, (folder / ".err").open("wb") as err:
            started = perf_counter()
            process = subprocess.Popen(
                words, cwd=folder, env=self.environment, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = perf_counter() - started, status
        peak = gib(usage)
        with suppress(ChildProcessError):
            while True:
                peak = max(peak, gib(os.wait3(0)[2]))
        if status:
            sys.exit(
                (folder / ".err").read_text("utf-8")[-3000:] or f"It ended with status {status}."
            )
        return Cost(seconds, peak, (folder / ".out").read_text("utf-8"))

    def python(self, folder: Path, code: str) -> Cost:
        return self.measure(folder, sys.executable, "-c", f"import stepout; {code}")

    def script(self, folder: Path, name: str, *words: object) -> Cost:
        return self.measure(folder, sys.executable, CHECKOUT / f"benchmarks/{name}.py", *words)

    def clone(self) -> Path:
        """Return a copy of the pipeline, with the compiled code, in which DVC has run nothing."""
        folder = self.folder()
        for name in ("src", "conf", "pipeline", "paper"):
            shutil.copytree(CHECKOUT / name, folder / name)
        (folder / ".dvc").mkdir()
        for name in _PIPELINE_FILES:
            shutil.copy(CHECKOUT / name, folder / name)
        self.measure(folder, "git", "init")
        return folder


def gib(usage: struct_rusage) -> float:
    return usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def markdown(rows: list[Row]) -> str:
    names = list({name: None for row in rows for name in row})
    lines = [names, ["---"] * len(names), *([row.get(name, "–") for name in names] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
