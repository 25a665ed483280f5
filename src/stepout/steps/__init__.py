"""The steps of a run. Each module declares one, as `STEP`, and imports no other.

Planning a run imports them all, so a step imports torch or Matplotlib only inside its `run`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stepout.runs.folder import Folder
from stepout.settings.points import Point
from stepout.settings.schema import Settings


class TrainingReport(NamedTuple):
    """What a step that trains adds to timings.csv."""

    epochs: int
    validation_seconds: float = 0.0


class OneStage(NamedTuple):
    """These files and folders hold all that a step's points read and write of their own."""

    reads: Callable[[Folder], list[Path]]
    writes: Callable[[Folder], list[Path]]


@dataclass(frozen=True)
class PerPoint:
    """What differs between the points of a step that runs once for each."""

    points: Callable[[Settings], list[Point]]
    reads: Callable[[Folder, Point], list[Path]]
    writes: Callable[[Folder, str], list[Path]]
    """It is given the point's name."""
    settings: Callable[[Point], list[str]] = lambda point: []
    most_reads: int = 1
    most_settings: int = 0
    """No point reads more files or settings of its own than these two numbers."""
    in_one_stage: OneStage | None = None
    """With this, DVC runs all the points in one stage, for a stage costs more than one of them."""


@dataclass(frozen=True)
class Step:
    """All that shapes a step's result, besides the code that its module imports.

    Both the ledger of `stepout run` and dvc.yaml are made from this.
    """

    run: Callable[..., TrainingReport | None]
    """It is given the settings and the folder, and for a step `per_point`, the point."""
    settings: tuple[str, ...]
    """Dotted keys. `run` can read no others, but for those on which no result depends."""
    reads: Callable[[Folder], list[Path]]
    writes: Callable[[Folder], list[Path]] = lambda folder: []
    per_point: PerPoint | None = None
    needs_training: bool = False
    """Whether it is left out of a run that re-ranks another system's candidates."""

    @property
    def module(self) -> str:
        return self.run.__module__

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]
