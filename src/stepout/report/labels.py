"""Labelling the points of a chart so that the labels cover nothing."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from stepout.arrays import Floats

# All lengths are in points.
_GAPS = (6, 13, 22, 34)
_DIRECTIONS = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]
_CLEARANCE, _MARGIN = 7, 1


def label_points(axes: Axes, labels: list[tuple[str, tuple[float, float]]]) -> None:
    """Put each label at the nearest place that covers the fewest markers, labels and lines.

    The axes must have their final place and limits. A line leads to a label that is not adjacent.
    """
    pixels = axes.figure.dpi / 72
    spots = axes.transData.transform([spot for _, spot in labels])
    markers = [Bbox([spot, spot]).padded(_CLEARANCE * pixels) for spot in spots]
    lines, to_data = _lines(axes), axes.transData.inverted()
    taken: list[Bbox] = []
    leaders: list[Path] = []

    def harm(box: Bbox, leader: Path, others: list[Bbox]) -> tuple[int, int]:
        outside = 4 - axes.bbox.count_contains(box.corners())
        tangled = sum(leader.intersects_path(other, filled=False) for other in leaders)
        crossed = sum(line.intersects_bbox(box, filled=False) for line in lines + leaders)
        tangled += sum(leader.intersects_bbox(other, filled=False) for other in others)
        return 2 * (outside + box.count_overlaps(others)) + tangled, crossed

    for (words, spot), start, own in zip(labels, spots, markers, strict=True):
        text = axes.text(*spot, words, ha="center", va="center", fontsize=8)
        half = np.array(text.get_window_extent().size) / 2 + _MARGIN * pixels
        others, tried = [marker for marker in markers if marker is not own] + taken, []
        for gap in _GAPS:
            for direction in np.array(_DIRECTIONS):
                end = start + gap * pixels * direction / np.hypot(*direction)
                centre: Floats = end + direction * half
                box, leader = Bbox([centre - half, centre + half]), Path([start, end])
                tried.append((harm(box, leader, others), gap, box, leader))
            if min(cost for cost, *_ in tried) == (0, 0):
                break
        _, gap, box, leader = min(tried, key=lambda place: place[0])
        text.set_position(tuple(to_data.transform(box.corners().mean(axis=0))))
        taken.append(box)
        if gap > _GAPS[0]:
            leaders.append(leader)
    segments = [to_data.transform(leader.vertices) for leader in leaders]
    axes.add_collection(LineCollection(segments, color="#666666", lw=0.4, zorder=1), autolim=False)


def _lines(axes: Axes) -> list[Path]:
    """Return the lines and error bars that are drawn, in pixels."""
    solid = [line for line in axes.lines if line.get_linestyle() != "None"]
    paths = [line.get_transform().transform_path(line.get_path()) for line in solid]
    for bars in axes.collections:
        if isinstance(bars, LineCollection):
            paths += [bars.get_transform().transform_path(path) for path in bars.get_paths()]
    return paths
