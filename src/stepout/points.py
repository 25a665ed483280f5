"""The points of a front, which the settings alone decide."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from stepout.errors import SettingsError

if TYPE_CHECKING:
    from stepout.config import Settings


@dataclass(frozen=True)
class Point:
    model: str
    objective: str | None = None
    """None for the untrained lists."""
    alpha: float | None = None
    seed: int | None = None
    repeat: bool = False
    """Whether another seed came first."""

    @property
    def name(self) -> str:
        parts = [self.model]
        if self.objective not in (None, "dissemination"):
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


def trained_points(settings: "Settings") -> list[Point]:
    alphas = sorted({alpha for alpha in (*settings.sweep, settings.alpha) if alpha is not None})
    aims = [("plain", None), *((settings.objective.name, alpha) for alpha in alphas)]
    points = [
        Point(settings.model.name, objective, alpha, settings.seed + k, repeat=k > 0)
        for objective, alpha in aims
        for k in range(settings.repeats)
    ]
    if settings.only is not None:
        named(points, settings.only, "only")
        points = [point for point in points if point.group == settings.only]
    if settings.choose.point is not None:
        named(points, settings.choose.point, "choose.point")
    return points


def all_points(settings: "Settings") -> list[Point]:
    return [*trained_points(settings), Point("popular"), Point("random", seed=settings.seed)]


def named(points: list[Point], name: str, setting: str = "point") -> Point:
    for point in points:
        if point.name == name:
            return point
    names = ", ".join(point.name for point in points)
    raise SettingsError(f"{setting}={name} is not one of this run's points: {names}.")
