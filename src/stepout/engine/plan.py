"""The chain of steps, with what each reads and writes. A test holds dvc.yaml to the same."""

from dataclasses import dataclass
from pathlib import Path

from stepout.runs.folder import Folder
from stepout.settings.points import Point, all_points, points_to_rerank, trained_points
from stepout.settings.schema import SHAPE_NOTHING, Settings


@dataclass(frozen=True)
class Step:
    name: str
    point: Point | None
    settings: tuple[str, ...]
    """The settings that shape its result."""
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
    cleaned = [
        *ids,
        f.interactions,
        f.history,
        f.texts,
        f.links,
        f.dislikes,
        f.excluded,
        f.candidates,
        f.clean_facts,
    ]
    add("download", "dataset", [f.inputs], [f.raw])
    add("clean", "dataset", [f.inputs, f.raw], cleaned)
    dislikes = [f.train_dislikes, f.valid_dislikes]
    add(
        "split",
        "split",
        [f.history, f.links, f.candidates, f.clean_facts],
        [*parts, *dislikes, f.known, f.split_facts],
    )
    add("eigenvector", "", [f.links, f.train, f.known], [f.eigenvector, f.communities])
    trains = settings.dataset.candidates is None
    if trains:
        add(
            "word2vec",
            "features",
            [f.feature_inputs, *ids, f.texts, f.train, f.known],
            [f.features, f.words],
        )

    gathered = []
    for point in trained_points(settings):
        reads = [f.links, f.train, f.valid, f.known, f.features, f.eigenvector]
        model = "model" if point.model == settings.model.name else "rerank.model"
        gathered.append(f.training(point.name))
        keys = f"{model} objective train seed evaluation device"
        add("train", keys, reads, [f.model(point.name), gathered[-1]], point)

    def scores(point: Point) -> list[Path]:
        if point.rerank:
            return [f.reranked(point.beneath.name)]
        return [f.model(point.name)] if point.is_trained else [f.candidates]

    graph = [f.links, f.train, f.eigenvector, f.communities]
    for point in points_to_rerank(settings):
        reads = [*graph, f.valid, *dislikes, f.known, *scores(point)]
        add("rerank", "rerank evaluation", reads, [f.reranked(point.name)], point)
    for point in all_points(settings):
        reads = [*graph, *ids, f.valid, f.test, *dislikes, f.known, *scores(point)]
        results = [f.metrics(point.name), f.known_metrics(point.name), f.details(point.name)]
        add("expand", "evaluation split seed", reads, [f.lists(point.name), *results], point)
        gathered += results

    add(
        "pareto",
        "alpha sweep only seed repeats dataset rerank evaluation choose",
        [f.clean_facts, f.split_facts, f.eigenvector, *gathered],
        [f.front, f.summary, f.figure, f.choice, f.serving],
    )
    add(
        "report",
        " ".join(key for key in Settings.model_fields if key not in SHAPE_NOTHING),
        [f.front, f.summary, *graph, *(f.details(point.name) for point in all_points(settings))],
        [f.report],
    )
    if trains:
        reads = [f.choice, f.feature_inputs, f.words, *ids, f.texts, f.links, f.dislikes, *parts]
        add(
            "refit",
            "model rerank.model objective train seed features device",
            reads,
            [f.served_model],
        )
    served = f.served_model if trains else f.candidates
    add(
        "serve",
        "rerank evaluation",
        [f.serving, served, *ids, f.links, f.dislikes, f.excluded, *parts],
        [f.barred, f.recommendations, f.recommendations_csv],
    )
    return steps
