"""Which runs of a sweep are on the front and chosen. That changes as the sweep grows."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stepout.report.front import undominated
from stepout.tracking import chart

if TYPE_CHECKING:
    from mlflow.entities import Run


def standings(
    logged: list["Run"], latest: dict[str, dict[str, Any]], curves: list[str], accuracy: str
) -> dict[str, dict[str, str]]:
    """Return the tags that each logged run of a sweep should have, by run id.

    `latest` has the tags of the latest front's points, by fingerprint. They hold as they are,
    except that a point leaves the front if an earlier one beats it. An earlier point is never
    chosen, and is on the front if no point of the sweep beats it. `curves` has the titles of the
    latest front's curves.
    """
    tags = {
        run.info.run_id: run.data.tags | latest.get(run.data.tags["fingerprint"], {})
        for run in logged
    }
    unbeaten = _unbeaten(logged, set(latest), accuracy)
    all_curves = {own["curve"] for own in tags.values() if "curve" in own}
    curves = [*curves, *sorted(all_curves.difference(curves))]
    found = {}
    for run_id, own in tags.items():
        is_latest = own["fingerprint"] in latest
        on_front = own.get("pareto") == "true" if is_latest else True
        chosen = is_latest and own.get("chosen") == "true"
        flags = {"pareto": on_front and run_id in unbeaten, "chosen": chosen}
        own |= {name: str(flag).lower() for name, flag in flags.items()}
        found[run_id] = chart.with_colour(own, curves)
    return found


def _unbeaten(logged: list["Run"], latest: set[str], accuracy: str) -> set[str]:
    """Return the ids of the runs whose mean over the seeds is not beaten by another's.

    The latest points are compared only with earlier ones, for front.csv has ranked them already.
    """
    measured_again = {_point(run) for run in logged if run.data.tags["fingerprint"] in latest}
    groups: dict[tuple[bool, str], list[Run]] = defaultdict(list)
    for run in logged:
        is_latest = run.data.tags["fingerprint"] in latest
        if "objective" in run.data.params and (is_latest or _point(run) not in measured_again):
            groups[is_latest, _point(run)[0]].append(run)
    means = {
        key: [
            np.mean([run.data.metrics.get(name, 0) for run in runs])
            for name in (accuracy, "lambda1")
        ]
        for key, runs in groups.items()
    }
    earlier = [mean for (is_latest, _), mean in means.items() if not is_latest]
    unbeaten = set()
    for (is_latest, group), runs in groups.items():
        others = earlier if is_latest else list(means.values())
        if undominated(np.array([means[is_latest, group], *others]))[0]:
            unbeaten |= {run.info.run_id for run in runs}
    return unbeaten


def _point(run: "Run") -> tuple[str, str | None]:
    return run.data.tags.get("group", run.info.run_name), run.data.params.get("seed")
