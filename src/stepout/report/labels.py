"""Labelling the points of a chart so that the labels cover nothing."""

from itertools import compress, product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from stepout.arrays import Bools, Floats

# All lengths are in points.
_GAPS = (6, 13, 22, 34)
_DIRECTIONS = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]
_CLEARANCE, _MARGIN = 7, 1


class _Drawn(NamedTuple):
    """A label should stay within the frame, and off all the rest. Everything is in pixels."""

    frame: Bbox
    boxes: list[Bbox]
    """These are the other points' markers, and the labels so far."""
    lines: list[Path]
    leaders: list[Path]


class _Place(NamedTuple):
    gap: int
    box: Bbox
    leader: Path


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
    for (words, spot), start, own in zip(labels, spots, markers, strict=True):
        text = axes.text(*spot, words, ha="center", va="center", fontsize=8)
        half = np.array(text.get_window_extent().size) / 2 + _MARGIN * pixels
        boxes = [marker for marker in markers if marker is not own] + taken
        best = _best_place(start, half, pixels, _Drawn(axes.bbox, boxes, lines, leaders))
        text.set_position(tuple(to_data.transform(best.box.corners().mean(axis=0))))
        taken.append(best.box)
        if best.gap > _GAPS[0]:
            leaders.append(best.leader)
    segments = [to_data.transform(leader.vertices) for leader in leaders]
    axes.add_collection(LineCollection(segments, color="#666666", lw=0.4, zorder=1), autolim=False)


def _best_place(spot: Floats, half: Floats, pixels: float, drawn: _Drawn) -> _Place:
    """Return the first place of least harm for a label of twice the size `half`."""
    corners = np.array([box.get_points() for box in drawn.boxes]).reshape(-1, 2, 2)

    def touching(one: Floats, other: Floats) -> Bools:
        """Tell which of the drawn boxes meet the rectangle with these opposite corners."""
        low, high = np.minimum(one, other), np.maximum(one, other)
        return np.asarray(((corners[:, 0] < high) & (corners[:, 1] > low)).all(axis=1))

    least, best = (np.inf, 0), None
    for gap, direction in product(_GAPS, np.array(_DIRECTIONS)):
        end = spot + gap * pixels * direction / np.hypot(*direction)
        centre = end + direction * half
        box, leader = Bbox([centre - half, centre + half]), Path([spot, end])
        outside = 4 - drawn.frame.count_contains(box.corners())
        harm = 2 * (outside + int(touching(*box.get_points()).sum()))
        if harm > least[0]:
            continue
        near = compress(drawn.boxes, touching(spot, end))
        harm += sum(leader.intersects_bbox(other, filled=False) for other in near)
        harm += sum(leader.intersects_path(other, filled=False) for other in drawn.leaders)
        if harm > least[0]:
            continue
        lines = drawn.lines + drawn.leaders
        crossed = sum(line.intersects_bbox(box, filled=False) for line in lines)
        if (harm, crossed) < least:
            least, best = (harm, crossed), _Place(gap, box, leader)
        if least == (0, 0):
            break
    assert best is not None
    return best


def _lines(axes: Axes) -> list[Path]:
    """Return the lines and error bars that are drawn, in pixels."""
    solid = [line for line in axes.lines if line.get_linestyle() != "None"]
    paths = [line.get_transform().transform_path(line.get_path()) for line in solid]
    for bars in axes.collections:
        if isinstance(bars, LineCollection):
            paths += [bars.get_transform().transform_path(path) for path in bars.get_paths()]
    # With one seed, the error bars have no length.
    return [path for path in paths if np.ptp(path.vertices, axis=0).any()]
