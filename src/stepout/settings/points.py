"""The points of a front, which the settings alone decide."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from stepout.errors import SettingsError

if TYPE_CHECKING:
    from stepout.settings.schema import ModelSettings, Settings

GIVEN = "given"
"""The model of candidates that another system scored."""


@dataclass(frozen=True)
class Point:
    model: str
    objective: str | None = None
    """None for the untrained lists."""
    alpha: float | None = None
    seed: int | None = None
    repeat: bool = False
    """Whether another seed came first."""
    rerank: str | None = None
    step: int | None = None
    """Along the re-ranked curve, from 1."""

    @property
    def name(self) -> str:
        parts = [self.model]
        if self.rerank is not None:
            parts += [self.rerank, str(self.step)]
        elif self.objective not in (None, "dissemination"):
            parts.append(str(self.objective))
        if self.alpha is not None:
            # Adding 0 turns -0.0 into 0.0.
            parts.append(f"alpha{self.alpha + 0.0!r}".removesuffix(".0"))
        if self.repeat:
            parts.append(f"seed{self.seed}")
        return "_".join(parts)

    @property
    def group(self) -> str:
        """The name of the first seed's point, which stands for all the seeds."""
        return replace(self, repeat=False).name

    @property
    def beneath(self) -> "Point":
        """The point whose model gives this one's scores."""
        return replace(self, rerank=None, step=None)

    @property
    def is_trained(self) -> bool:
        return self.objective is not None and self.rerank is None and self.model != GIVEN


def all_points(settings: "Settings") -> list[Point]:
    """Each curve's plain point comes first, and the untrained lists last."""
    given = settings.dataset.candidates is not None
    points = []
    if not given:
        alphas = sorted({alpha for alpha in (*settings.sweep, settings.alpha) if alpha is not None})
        points.append(Point(settings.model.name, "plain"))
        points += [Point(settings.model.name, settings.objective.name, alpha) for alpha in alphas]
    if (rerank := settings.rerank).name != "none" or given:
        plain = Point(GIVEN if given else rerank.model.name, "plain")
        steps = range(1, rerank.points + 1) if rerank.name != "none" else ()
        points += [plain, *(replace(plain, rerank=rerank.name, step=step) for step in steps)]
    points = list(dict.fromkeys(points))
    if settings.only is not None:
        only = named(points, settings.only, "only")
        points = list(dict.fromkeys([only.beneath, only]))
    if settings.choose.point is not None:
        named(points, settings.choose.point, "choose.point")
    if not given:
        seeds = range(settings.seed, settings.seed + settings.repeats)
        points = [replace(p, seed=seed, repeat=seed > seeds[0]) for p in points for seed in seeds]
    return [*points, Point("popular"), Point("random", seed=settings.seed)]


def trained_points(settings: "Settings") -> list[Point]:
    return [point for point in all_points(settings) if point.is_trained]


def points_to_rerank(settings: "Settings") -> list[Point]:
    return list(dict.fromkeys(point.beneath for point in all_points(settings) if point.rerank))


def model_of(point: Point, settings: "Settings") -> "ModelSettings":
    return settings.model if point.model == settings.model.name else settings.rerank.model


def named(points: list[Point], name: str, setting: str = "point") -> Point:
    for point in points:
        if point.name == name:
            return point
    names = ", ".join(point.name for point in points)
    raise SettingsError(f"{setting}={name} is not one of this run's points: {names}.")
