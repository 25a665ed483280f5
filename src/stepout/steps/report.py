"""Write report.html."""

from pathlib import Path
from typing import Any

from stepout.atomic import read_json, replacing
from stepout.metrics.flow import community_flow
from stepout.report import front
from stepout.report.page import page
from stepout.report.turnover import new_items, turnover_sentence
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, load_base_graph
from stepout.settings.compose import flattened
from stepout.settings.schema import WITHOUT_EFFECT, Settings
from stepout.steps import Step

_SHOWN = tuple(key for key in Settings.model_fields if key not in WITHOUT_EFFECT)


def run(settings: Settings, folder: Folder) -> None:
    rows, base = front.read(folder.front.read_bytes()), load_base_graph(folder)
    flows = {name: load_arrays(folder.details(name))["flow"] for name in rows["point"]}
    shown = flattened(settings.some_values(*_SHOWN))
    # A path can tell more about its owner than a report should.
    shown |= {key: Path(path).name for key, path in settings.paths().items()}
    shown = {
        key: value
        for key, value in shown.items()
        if value not in (None, []) and not key.startswith("dataset.downloads")
    }
    summary, history_flow = read_json(folder.summary), community_flow(base, base.train)
    html = page(
        rows, summary, shown, history_flow, flows, _turnover(folder, summary, settings.evaluation.n)
    )
    with replacing(folder.report) as scratch:
        scratch.write_text(html, encoding="utf-8")


def _turnover(folder: Folder, summary: dict[str, Any], n: int) -> str | None:
    """Say how far the chosen point's evaluated lists differ from its plain point's."""
    if summary["chosen"] is None:
        return None
    catalogue, points = Catalogue(folder), (summary["against"]["point"], summary["chosen"])
    before, after = (catalogue.read_lists(folder.lists(point), n)[0] for point in points)
    return turnover_sentence(new_items(before, after)[1])


STEP = Step(
    run,
    settings=_SHOWN,
    reads=lambda f: [f.front, f.summary, *f.ids, *f.base_graph, f.all_metrics, f.all_lists],
    writes=lambda f: [f.report],
)
