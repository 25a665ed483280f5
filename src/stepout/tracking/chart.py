"""The Pareto chart, in the terms of MLflow's UI.

None of this is a public interface of MLflow, so tests check it in a browser.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from stepout.report.front import CURVE_COLOURS

VIEW_TAG = "mlflow.sharedViewState.pareto"
COLOUR_TAG = "mlflow.runColor"
CHOSEN_COLOUR = "#7B2FF7"
_OTHER_COLOUR = "#999999"
_X_AXES = ("lambda1", "reach", "cross_community")
# The most pixels that a window of 1280 × 800 shows below MLflow's controls.
_HEIGHT = 420
_SHARED_VIEW_BANNER = 60


@dataclass(frozen=True)
class Chart:
    """The scatter charts of one sweep, with the metric `accuracy` on their vertical axes."""

    experiment_id: str
    sweep: str
    accuracy: str

    @property
    def shared_path(self) -> str:
        """Return the path that shows the chart on any server, until the page is reloaded."""
        return f"{self._path}&viewStateShareKey=pareto"

    def description(self) -> str:
        """Return the Markdown that MLflow shows above the experiment's runs."""
        return (
            f"[Show the Pareto chart of the latest sweep]({self.shared_path.removeprefix('/')}). "
            "Each curve has its colour in pareto.png, and the chosen point is violet."
        )

    def shared_view(self) -> str:
        """Return the value of `VIEW_TAG`, which also lists the chart in the Views menu."""
        state = json.dumps(self._view(_HEIGHT - _SHARED_VIEW_BANNER))
        return json.dumps({"name": "Pareto chart", "createdAt": 0, "state": state})

    def opening_page(self) -> str:
        """Return a page that saves the chart as the browser's own view, and then goes to it.

        MLflow forgets a shared view on reload and on Back, but keeps the browser's own.
        """
        scope = json.dumps([self.experiment_id])
        saved = {
            f"MLflowLocalStorage-1.1-ExperimentPage-{scope}-ReactComponentState": json.dumps(
                self._view(_HEIGHT)
            ),
            # On a first visit, the assistant's panel would take a quarter of the window.
            "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",
        }
        return (
            "<!doctype html><title>The Pareto chart</title><script>"
            f"Object.assign(localStorage, {json.dumps(saved)});"
            f"location.replace({json.dumps(self._path)});</script>"
        )

    @property
    def _path(self) -> str:
        query = "compareRunsMode=CHART&workflowType=machine_learning"
        return f"/#/experiments/{self.experiment_id}/runs?{query}"

    def _view(self, height: int) -> dict[str, Any]:
        charts = [
            {
                "uuid": metric,
                "type": "SCATTER",
                "metricSectionId": "front",
                "xaxis": {"key": metric, "type": "METRIC"},
                "yaxis": {"key": self.accuracy, "type": "METRIC"},
            }
            for metric in _X_AXES
        ]
        section = {"uuid": "front", "name": "Pareto front", "display": True}
        return {
            # The untrained lists, which have no objective, would squeeze the others into a corner.
            "searchFilter": f"{sweep_filter(self.sweep)} and params.objective LIKE '%'",
            "orderByKey": "attributes.start_time",
            "orderByAsc": True,
            "runsHiddenMode": "SHOW_ALL",
            "compareRunCharts": charts,
            "compareRunSections": [section | {"columns": 1, "cardHeight": height}],
            # Otherwise MLflow sorts its own section, of a bar chart for each metric, above ours.
            "isAccordionReordered": True,
        }


def sweep_filter(sweep: str) -> str:
    return f"tags.sweep = '{sweep}'"


def sweep_in(shared_view: str) -> str | None:
    """Return the sweep that a value of `VIEW_TAG` shows."""
    found = re.search(sweep_filter(r"(\w+)"), shared_view)
    return found[1] if found else None


def with_colour(tags: dict[str, str], curves: list[str]) -> dict[str, str]:
    """Add the colour of a run's dot to its tags. `curves` has the titles in the figure's order."""
    colour = _OTHER_COLOUR
    if tags.get("chosen") == "true":
        colour = CHOSEN_COLOUR
    elif tags.get("curve") in curves:
        colour = CURVE_COLOURS[curves.index(tags["curve"]) % len(CURVE_COLOURS)]
    return tags | {COLOUR_TAG: colour}
