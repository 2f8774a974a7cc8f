"""From data to pixels: scales, round ticks, and the axes around a plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..decomposition import Model
from ..decomposition.rotation import RotatedModel
from ..messages import Message, Translator, _
from .canvas import END, MARGIN, MIDDLE, Canvas, Path, format_rectangle
from .geometry import Box
from .text import LINE_HEIGHT, measure_width

PLOT_HEIGHT = 330
RIGHT_MARGIN = 8
TICK_MARGIN = 22

type Range = tuple[float, float]


def round_step(minimum: float) -> float:
    """The smallest of 1, 2, 5, 10, 20… that is at least `minimum`."""
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(
        power * factor for factor in (1, 2, 5, 10) if power * factor >= minimum * (1 - 1e-9)
    )


def choose_number_format(step: float) -> str:
    """Enough digits to distinguish numbers that are `step` apart."""
    if not 1e-5 <= step < 1e6:
        return ".3g"
    return f".{max(-math.floor(math.log10(step) + 1e-9), 0)}f"


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: Any) -> Any:
        return self.start + (value - self.low) * self.unit

    @property
    def unit(self) -> float:
        return (self.end - self.start) / (self.high - self.low)

    def list_ticks(self, translator: Translator, spacing: float = 44) -> list[tuple[float, str]]:
        """Each tick's pixel and text, far enough apart for the texts."""
        step = round_step(spacing / abs(self.unit))
        multiples = range(
            math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1
        )
        ticks = [
            (self(n * step), translator.format_number(n * step, choose_number_format(step)))
            for n in multiples
        ]
        min_spacing = max((measure_width(text) for _pixel, text in ticks), default=0) + 8
        return (
            ticks
            if min_spacing <= step * abs(self.unit)
            else self.list_ticks(translator, min_spacing)
        )


@dataclass(frozen=True)
class Frame:
    x: Scale
    y: Scale

    @classmethod
    def from_ranges(
        cls,
        canvas: Canvas,
        x_range: Range,
        y_range: Range,
        has_equal_units: bool = False,
        height: float = PLOT_HEIGHT,
    ) -> Frame:
        """A frame under what is drawn so far."""
        top, tick_width = canvas.bottom + MARGIN + 3, float(TICK_MARGIN)
        while True:
            left, right = MARGIN + LINE_HEIGHT + tick_width, canvas.width - RIGHT_MARGIN
            x_bounds, y_bounds = x_range, y_range
            if has_equal_units:
                unit = max(
                    (x_range[1] - x_range[0]) / (right - left), (y_range[1] - y_range[0]) / height
                )
                x_bounds, y_bounds = (
                    _resize_range(x_range, unit * (right - left)),
                    _resize_range(y_range, unit * height),
                )
            frame = cls(Scale(*x_bounds, left, right), Scale(*y_bounds, top + height, top))
            widths = [measure_width(text) for _pixel, text in frame.y.list_ticks(canvas.translator)]
            if max(widths, default=0) + 6 <= tick_width:
                return frame
            tick_width = math.ceil(max(widths)) + 6

    @property
    def box(self) -> Box:
        """Left, top, right, bottom."""
        return self.x.start, self.y.end, self.x.end, self.y.start

    @property
    def domain(self) -> Box:
        """In data units: x0, y0, x1, y1."""
        return self.x.low, self.y.low, self.x.high, self.y.high

    @property
    def outline(self) -> str:
        left, top, right, bottom = self.box
        return format_rectangle(left, top, right - left, bottom - top)

    def draw_axes(
        self,
        canvas: Canvas,
        titles: Sequence[Message | str],
        x_ticks: Sequence[tuple[float, str]] | None = None,
    ) -> None:
        """Ticks given for `x` represent categories, and have no grid line."""
        left, top, right, bottom = self.box
        (x_title, y_title), grid = titles, ""
        for x, text in self.x.list_ticks(canvas.translator) if x_ticks is None else x_ticks:
            grid += f"M{x:.1f} {top}V{bottom}" if x_ticks is None else ""
            add_tick_label(canvas, text, x, bottom)
        for y, text in self.y.list_ticks(canvas.translator):
            grid += f"M{left} {y:.1f}H{right}"
            canvas.add_text(text, left - 4, y, END, "tick")
        canvas.paths[:0] = [Path(grid, "grid"), Path(self.outline, "frame")]
        canvas.add_text(x_title, (left + right) / 2, bottom + 28, MIDDLE, max_width=right - left)
        middle = (top + bottom) / 2
        canvas.add_text(
            y_title, MARGIN + 6, middle, MIDDLE, max_width=bottom - top, is_horizontal=False
        )
        canvas.bottom = bottom + 38


def add_tick_label(canvas: Canvas, text: str, x: float, bottom: float) -> None:
    if measure_width(text) / 2 < min(x, canvas.width - x) - 1:
        canvas.add_text(text, x, bottom + 12, MIDDLE, "tick")


def _resize_range(bounds: Range, length: float) -> Range:
    middle = (bounds[0] + bounds[1]) / 2
    return middle - length / 2, middle + length / 2


def format_axis_name(axis: int, model: Model | None = None) -> Message:
    return _("Axis {axis}", axis=model.format_axis(axis) if model else axis + 1)


def format_axis_title(canvas: Canvas, axis: int) -> Message:
    label = canvas.analysis.model.format_axis(axis)
    return _("Axis {axis} ({share:%})", axis=label, share=compute_share(canvas, [axis]))


def describe_oblique_plane(canvas: Canvas) -> list[Message]:
    model = canvas.analysis.model
    cor = model.rotation.correlation[canvas.plane_axes] if isinstance(model, RotatedModel) else 0
    message = _("These axes are drawn at a right angle, but correlate at {cor:.2f}.", cor=cor)
    return [message] if abs(cor) >= 0.005 else []


def compute_share(canvas: Canvas, axes: Sequence[int]) -> float:
    percent = canvas.analysis.model.percent
    return float(sum(percent[axis] for axis in axes if axis < len(percent)))


def compute_cos2_threshold(canvas: Canvas, axes: Sequence[int]) -> float:
    """Half the plane's share of variance: a fixed cos² would fade the whole of a wide table."""
    return float(f"{compute_share(canvas, axes) / 200:.2g}")
