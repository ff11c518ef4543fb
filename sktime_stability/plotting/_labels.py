"""Names beside their points. Importing this loads matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text

from sktime_stability._kernels.arrays import Floats
from sktime_stability.plotting._axes import GREY

# In typographic points. A name that is not at the first distance gets a line.
_DISTANCES = [5.0, 15.0, 27.0, 41.0, 57.0]
_MARKER_RADIUS = 4.5
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]
_SPOTS = np.array([(distance, *side) for distance in _DISTANCES for side in _SIDES])


class PointLabels(Artist):
    """Puts each name on the nearest free spot, when drawn: only then are sizes known."""

    zorder = 3

    def __init__(
        self, ax: Axes, names: Sequence[tuple[str, Floats, str]], points: Floats
    ) -> None:
        super().__init__()
        self._ax, self._points = ax, points
        line = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "shrinkA": 0, "shrinkB": 4}
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small"}
        style["bbox"] = {"fc": "white", "ec": "none", "pad": 0.3, "alpha": 0.8}
        self.labels = [
            Annotation(
                name, tuple(xy), (0, 0), "data", "offset pixels", line, color=c, **style
            )
            for name, xy, c in names
        ]
        for label in self.labels:
            label.set_figure(ax.figure)
            label.axes = ax
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        unit, to_pixels = renderer.points_to_pixels(1.0), self._ax.transData.transform
        taken = _boxes(to_pixels(self._points), _MARKER_RADIUS * unit)
        frame = np.array([self._ax.bbox.extents])
        distance, side = _SPOTS[:, :1] * unit, _SPOTS[:, 1:]
        gap = distance * side / np.linalg.norm(side, axis=1, keepdims=True)
        for label in self.labels:
            assert label.arrow_patch is not None
            label.set_position((0, 0))
            label.update_positions(renderer)
            half = np.array(Text.get_window_extent(label, renderer).size) / 2 + unit
            offsets = gap + side * half
            boxes = _boxes(to_pixels(label.xy) + offsets, half)
            outside = 4 * half.prod() - _shared(boxes, frame)
            best = (_shared(boxes, taken) + 2 * outside).round().argmin()
            taken = np.vstack([taken, boxes[best]])
            label.set_position(offsets[best])
            label.arrow_patch.set_visible(bool(best >= len(_SIDES)))
            label.draw(renderer)


def _boxes(centres: Floats, half: Any) -> Floats:
    """Rows of left, bottom, right and top."""
    return np.hstack([centres - half, centres + half])


def _shared(boxes: Floats, others: Floats) -> Floats:
    """The area that each box shares with the others."""
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, 2:], others[:, 2:])
    return (high - low).clip(0).prod(axis=2).sum(axis=1)
