"""The chain of steps, with what each reads and writes. A test holds dvc.yaml to the same."""

from dataclasses import dataclass
from pathlib import Path

from stepout.config import Settings
from stepout.folder import Folder
from stepout.points import Point, all_points, trained_points


@dataclass(frozen=True)
class Step:
    name: str
    point: Point | None
    settings: tuple[str, ...]
    """The top-level settings that shape its result."""
    reads: tuple[Path, ...]
    results: tuple[Path, ...]
    timing: Path

    @property
    def label(self) -> str:
        return f"{self.name}@{self.point.name}" if self.point else self.name

    @property
    def writes(self) -> tuple[Path, ...]:
        return (*self.results, self.timing)


def plan(settings: Settings, f: Folder) -> list[Step]:
    steps = []

    def add(
        name: str, keys: str, reads: list[Path], writes: list[Path], point: Point | None = None
    ) -> None:
        timing = f.timing(name, point.name if point else None)
        steps.append(Step(name, point, tuple(keys.split()), tuple(reads), tuple(writes), timing))

    ids, parts = [f.users, f.items], [f.train, f.valid, f.test]
    cleaned = [*ids, f.interactions, f.texts, f.links, f.dislikes, f.excluded, f.clean_facts]
    add("download", "dataset", [f.inputs], [f.raw])
    add("clean", "dataset", [f.inputs, f.raw], cleaned)
    add("split", "split", [f.interactions, f.links, f.clean_facts], [*parts, f.split_facts])
    add("word2vec", "features", [f.feature_inputs, *ids, f.texts, f.train], [f.features])
    add("eigenvector", "", [f.links, f.train], [f.eigenvector, f.communities])

    learning = "model objective train seed"
    curves, metrics = [], []
    for point in trained_points(settings):
        reads = [f.links, f.train, f.valid, f.features, f.eigenvector]
        curves.append(f.training(point.name))
        add("train", f"{learning} evaluation", reads, [f.model(point.name), curves[-1]], point)
    for point in all_points(settings):
        reads = [*ids, f.links, f.dislikes, *parts, f.eigenvector, f.communities]
        reads += [f.model(point.name)] if point.objective else []
        results = [f.metrics(point.name), f.per_user(point.name)]
        add("expand", "evaluation split seed", reads, [f.lists(point.name), *results], point)
        metrics += results

    add(
        "pareto",
        "alpha sweep only seed repeats dataset evaluation choose",
        [f.clean_facts, f.split_facts, f.eigenvector, *curves, *metrics],
        [f.front, f.summary, f.figure, f.choice],
    )
    add(
        "refit",
        f"{learning} features",
        [f.choice, f.feature_inputs, *ids, f.texts, f.links, *parts],
        [f.served_model],
    )
    add(
        "serve",
        "evaluation",
        [f.served_model, *ids, f.dislikes, f.excluded, *parts],
        [f.barred, f.recommendations, f.recommendations_csv],
    )
    return steps
