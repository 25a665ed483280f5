"""The points of a front, which the settings alone decide."""

from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING

from stepout.errors import SettingsError

if TYPE_CHECKING:
    from stepout.settings.schema import ModelSettings, Settings

GIVEN = "given"
"""This is the model of candidates that another system scored."""
BLEND = "blend"
BASELINES = ("popular", "recent", "knn")
"""These simple recommenders are on every front, but `recent` only where the data is dated."""


@dataclass(frozen=True)
class Point:
    """A point is one way to make everyone's lists, and so one row of front.csv."""

    model: str
    objective: str | None = None
    """A baseline has none."""
    alpha: float | None = None
    seed: int | None = None
    repeat: bool = False
    """It is true for each seed but the first."""
    rerank: str | None = None
    position: int | None = None
    """This is its place along the re-ranked curve, from 1."""
    model_setting: str = field(default="model", compare=False)
    """This setting describes its model: "model" or "rerank.model"."""
    blended: str | None = field(default=None, compare=False)
    """A blend starts from this model. front.csv does not record it."""

    @property
    def name(self) -> str:
        parts = [self.model]
        if self.rerank is not None:
            parts += [self.rerank, str(self.position)]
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
        """Return the name of the first seed's point, which stands for all the seeds."""
        return replace(self, repeat=False).name

    @property
    def base(self) -> "Point":
        """Return the point whose model gives this one's scores."""
        return replace(self, rerank=None, position=None)

    @property
    def plain(self) -> "Point":
        """Return the point of the same model and seed that aims at accuracy alone."""
        return replace(self.base, objective="plain", alpha=None)

    @property
    def source(self) -> "Point":
        """Return the point that this one comes from, before any blending and re-ranking."""
        return replace(self.base, model=self.blended or self.model, blended=None)

    @property
    def is_trained(self) -> bool:
        is_plain = self.objective is not None and self.rerank is None
        return is_plain and self.model not in (GIVEN, BLEND)


POINT_SETTINGS = (
    *("alpha", "sweep", "only", "seed", "repeats", "dataset"),
    *("model.name", "objective", "blend", "rerank", "choose"),
)
"""`all_points` reads these settings."""


def all_points(settings: "Settings") -> list[Point]:
    """List the points of a run. Each curve's plain point comes first, and the baselines last."""
    points, rerank = [], settings.rerank
    if settings.trains:
        model, objective = short_name(settings.model.name), short_name(settings.objective.name)
        alphas = sorted({alpha for alpha in (*settings.sweep, settings.alpha) if alpha is not None})
        points = [Point(model, "plain"), *(Point(model, objective, alpha) for alpha in alphas)]
        plain = points[0]
        if rerank.name != "none" and rerank.model.name != settings.model.name:
            plain = Point(short_name(rerank.model.name), "plain", model_setting="rerank.model")
        taken = [model, *BASELINES, "random", GIVEN, BLEND]
        taken += [plain.model] * (plain is not points[0])
        if len({name.lower() for name in taken}) < len(taken) or objective == "plain":
            raise SettingsError("Your model or objective has the name of another. Rename it.")
    else:
        points = [plain := Point(GIVEN, "plain")]
    points.append(plain)
    if settings.blend:
        points.append(plain := replace(plain, model=BLEND, blended=plain.model))
    if rerank.name != "none":
        reranked = replace(plain, rerank=short_name(rerank.name))
        points += [replace(reranked, position=k + 1) for k in range(rerank.points)]
    points = list(dict.fromkeys(points))
    if settings.only is not None:
        only = named(points, settings.only, "only")
        points = list(dict.fromkeys([only.source, only.base, only]))
    if settings.choose.point in (*BASELINES, "random"):
        raise SettingsError(
            f"choose.point={settings.choose.point} is a baseline, which is only compared with. "
            f"For its lists, use `stepout recommend RUN --point {settings.choose.point}`."
        )
    if settings.choose.point is not None:
        named(points, settings.choose.point, "choose.point")
    if settings.trains:
        seeds = range(settings.seed, settings.seed + settings.repeats)
        points = [replace(p, seed=seed, repeat=seed > seeds[0]) for p in points for seed in seeds]
    return [*points, *map(Point, BASELINES), Point("random", seed=settings.seed)]


def short_name(name: str) -> str:
    """Return the last part of an import path, which stands for it in the names of points."""
    return name.rpartition(".")[2]


def trained_points(settings: "Settings") -> list[Point]:
    return [point for point in all_points(settings) if point.is_trained]


def points_to_blend(settings: "Settings") -> list[Point]:
    return [point for point in all_points(settings) if point.model == BLEND and not point.rerank]


def points_to_rerank(settings: "Settings") -> list[Point]:
    return list(dict.fromkeys(point.base for point in all_points(settings) if point.rerank))


def model_of(point: Point, settings: "Settings") -> "ModelSettings":
    model: ModelSettings = attrgetter(point.model_setting)(settings)
    return model


def named(points: list[Point], name: str, setting: str = "point") -> Point:
    for point in points:
        if point.name == name:
            return point
    names = ", ".join(point.name for point in points)
    raise SettingsError(f"{setting}={name} is not one of this run's points: {names}.")
