"""What every scatter plot shares: a frame that holds lines, pins, row marks and labels."""

import math
from typing import NamedTuple

import numpy as np

from ..decomposition import Array
from ..messages import Message
from .canvas import Canvas, Figure, Path, format_polyline
from .density import DensityLayer
from .frame import Frame
from .geometry import Box, Point, clip_polyline, contains_point, inflate_box
from .labels import LabelLayout
from .palette import BLUE

# Lines are clipped this far outside the frame, since a small viewport would make them huge.
CLIP_MARGIN = 400
KEY_PLACEHOLDER = "ACP-ROW-KEY"


class MarkerStyle(NamedTuple):
    colour: str = BLUE
    shape: int = 0
    level: int | None = None


class Mark(NamedTuple):
    """The marker of one row."""

    x: float
    y: float
    tooltip: str
    key: str
    href: str | None
    css: str
    ring_css: str
    is_labelled: bool


class Pin(NamedTuple):
    """A marker with its own path. Zooming moves it without scaling it."""

    position: Point
    path: Path
    transform: str
    href: str | None = None


class ScatterPlot:
    def __init__(self, canvas: Canvas, frame: Frame) -> None:
        self.canvas, self.frame = canvas, frame
        self.labels = LabelLayout(canvas, frame.box)
        self.lines: list[Path] = []
        self.pins: list[Pin] = []
        self.density: DensityLayer | None = None
        self.mark_groups: list[tuple[MarkerStyle, list[Mark]]] = []
        self.mark_radius = 3.0
        self.is_translucent = False  # so that lines show through many marks
        self.row_url_template: str | None = None

    def to_pixels(self, x: float, y: float) -> Point:
        return round(float(self.frame.x(x)), 2), round(float(self.frame.y(y)), 2)

    def add_line(self, points: Array, path: Path, is_blocking: bool = False) -> None:
        """`points` are in data units. No label covers a blocking line."""
        pixels, box = [self.to_pixels(x, y) for x, y in points.tolist()], self.frame.box
        if parts := clip_polyline(pixels, inflate_box(box, CLIP_MARGIN)):
            self.lines.append(path._replace(d="".join(map(format_polyline, parts))))
        for part in clip_polyline(pixels, inflate_box(box, 1)):
            self.labels.add_line(part, is_blocking)

    def add_crosshair(self, x: float, y: float, css: str, is_blocking: bool = False) -> None:
        """A vertical and a horizontal line across the frame. NaN omits one."""
        left, bottom, right, top = self.frame.domain
        for endpoints in ([(x, bottom), (x, top)], [(left, y), (right, y)]):
            if not np.isnan(endpoints).any():
                self.add_line(np.array(endpoints), Path("", css), is_blocking)

    def add_pin(self, pin: Pin, radius: float, is_primary: bool = True) -> None:
        """A pin outside the frame is omitted."""
        if contains_point(self.frame.box, pin.position):
            self.pins.append(pin)
            self.labels.add_markers([pin.position], radius, is_primary)

    def get_outward_angle(self, position: Point) -> float:
        x, y = self.to_pixels(0, 0)
        return math.atan2(position[1] - y, position[0] - x)

    def build_figure(self, title: Message, full_domain: Box | None = None) -> Figure:
        """Only a map that `_viewport` and `_box` apply to has a `full_domain`."""
        return self.canvas.build_figure(
            title,
            "acp_scatter.svg",
            plot=self,
            full_domain=full_domain,
            key_placeholder=KEY_PLACEHOLDER,
        )
