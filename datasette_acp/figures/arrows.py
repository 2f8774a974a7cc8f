"""Variables as labelled arrows from the origin."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..analysis.result import select_axes
from ..decomposition import Array
from .canvas import Canvas, Path
from .labels import Label
from .scatter import Pin, ScatterPlot

HEAD = "M0 0L-8 3V-3z"
HEAD_RADIUS = 2
MAX_FADED_LEADER_LENGTH = 44
VARIABLES_PER_END = 3


class Arrow(NamedTuple):
    name: str
    x: float
    y: float
    tooltip: str
    colour: str
    css: str = ""  # poor, extra (supplementary), or neither


def sort_by_contribution(canvas: Canvas, axes: Sequence[int]) -> Array:
    """The variables, from the one that makes most of the plane's variance.

    Those that make most of each end of an axis come first, since the report names them.
    """
    coordinates = select_axes(canvas.analysis.model.variable_coord, axes)
    order = np.argsort(-(coordinates**2).sum(axis=1), kind="stable")
    is_dominant = np.zeros(len(coordinates), dtype=bool)
    for signed in (*coordinates.T, *-coordinates.T):
        largest = np.argsort(-signed, kind="stable")[:VARIABLES_PER_END]
        is_dominant[largest[signed[largest] > 0.5 * np.abs(signed).max()]] = True
    return order[np.argsort(~is_dominant[order], kind="stable")]


def add_arrows(plot: ScatterPlot, arrows: Sequence[Arrow]) -> None:
    for arrow in reversed(arrows):
        shaft = Path("", f"arrow {arrow.css}".strip(), arrow.colour, arrow.tooltip)
        plot.add_line(np.array([(0, 0), (arrow.x, arrow.y)]), shaft, is_blocking=True)
        position = plot.to_pixels(arrow.x, arrow.y)
        head = shaft._replace(d=HEAD, css=f"area {arrow.css}".strip())
        rotation = f"rotate({math.degrees(plot.get_outward_angle(position)):.0f})"
        plot.add_pin(Pin(position, head, rotation), HEAD_RADIUS)


def add_arrow_labels(plot: ScatterPlot, arrows: Sequence[Arrow], css: str = "") -> int:
    """Returns how many labels do not fit."""
    omitted_count = 0
    for arrow in arrows:
        position = plot.to_pixels(arrow.x, arrow.y)
        label = Label(
            arrow.name,
            position,
            plot.get_outward_angle(position),
            HEAD_RADIUS,
            css={"poor": "faint", "extra": "extra"}.get(arrow.css, css),
            max_leader_length=MAX_FADED_LEADER_LENGTH if arrow.css == "poor" else math.inf,
            overlap_cost=0.2,
        )
        omitted_count += not plot.labels.add_label(label)
    return omitted_count
