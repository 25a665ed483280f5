"""Labelling the points of a chart so that the labels cover nothing."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.path import Path
from matplotlib.transforms import Bbox

_PLACES = [(r * np.cos(a), r * np.sin(a)) for r in (13, 22, 32, 44) for a in np.pi / 4 * np.r_[1:9]]
_TEXT: dict[str, Any] = {
    "textcoords": "offset points",
    "ha": "center",
    "va": "center",
    "fontsize": 8,
}
_LEADER = {"arrowstyle": "-", "color": "#666666", "lw": 0.4, "shrinkA": 0, "shrinkB": 3}


def label_points(axes: Axes, labels: list[tuple[str, tuple[float, float]]]) -> None:
    """Put each label at the nearest place that covers the fewest markers, labels and lines."""
    spots = axes.transData.transform([spot for _, spot in labels])
    taken = [Bbox([spot, spot]).padded(14) for spot in spots]
    solid = [line for line in axes.lines if line.get_linestyle() != "None"]
    lines = [line.get_transform().transform_path(line.get_path()) for line in solid]
    for bars in axes.collections:
        if isinstance(bars, LineCollection):
            lines += [bars.get_transform().transform_path(path) for path in bars.get_paths()]

    leaders: list[Path] = []

    def harm(box: Bbox, leader: Path) -> tuple[int, int]:
        outside = 4 - axes.bbox.count_contains(box.corners())
        tangled = sum(leader.intersects_path(other, filled=False) for other in leaders)
        crossed = sum(line.intersects_bbox(box, filled=False) for line in lines + leaders)
        return outside + tangled + box.count_overlaps(taken), crossed

    for (text, spot), start in zip(labels, spots, strict=True):
        trial, tried = axes.annotate(text, spot, (0, 0), **_TEXT), {}
        for across, up in _PLACES:
            trial.xyann = place = (0.7 + len(text) / 6) * across, 0.9 * up
            box = trial.get_window_extent().padded(3)
            tried[place] = box, Path([start, box.corners().mean(axis=0)])
            if not any(harm(*tried[place])):
                break
        trial.remove()
        place, (box, leader) = min(tried.items(), key=lambda entry: harm(*entry[1]))
        taken.append(box)
        leaders.append(leader)
        axes.annotate(text, spot, place, arrowprops=_LEADER, **_TEXT)
