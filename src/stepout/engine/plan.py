"""The chain of steps, and the tasks that it comes to under given settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from stepout.runs.folder import Folder
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.steps import Step

CHAIN = (
    "download",
    "clean",
    "split",
    "eigenvector",
    "word2vec",
    "baselines",
    "train",
    "blend",
    "rerank",
    "expand",
    "pareto",
    "report",
    "refit",
    "reblend",
    "serve",
)
"""The modules of `stepout.steps`, in the order in which they run."""


def step_named(name: str) -> Step:
    step: Step = import_module(f"stepout.steps.{name}").STEP
    return step


@dataclass(frozen=True)
class Task:
    """One step to run in a folder, for one point if it runs for each."""

    step: Step
    folder: Folder
    point: Point | None = None

    @property
    def label(self) -> str:
        return f"{self.step.name}@{self.point.name}" if self.point else self.step.name

    @property
    def settings(self) -> tuple[str, ...]:
        each = self.step.per_point
        own = each.settings(self.point) if each and self.point else []
        return (*self.step.settings, *own)

    @property
    def reads(self) -> list[Path]:
        each = self.step.per_point
        own = each.reads(self.folder, self.point) if each and self.point else []
        return list(dict.fromkeys(self.step.reads(self.folder) + own))

    @property
    def results(self) -> list[Path]:
        each = self.step.per_point
        own = each.writes(self.folder, self.point.name) if each and self.point else []
        return self.step.writes(self.folder) + own

    @property
    def timing(self) -> Path:
        return self.folder.timing(self.step.name, self.point.name if self.point else None)

    @property
    def writes(self) -> list[Path]:
        return [*self.results, self.timing]


def tasks_of(step: Step, settings: Settings, folder: Folder) -> Iterator[Task]:
    if step.per_point:
        yield from (Task(step, folder, point) for point in step.per_point.points(settings))
    elif settings.trains or not step.needs_training:
        yield Task(step, folder)


def plan(settings: Settings, folder: Folder) -> list[Task]:
    return [task for name in CHAIN for task in tasks_of(step_named(name), settings, folder)]
