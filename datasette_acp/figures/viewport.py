"""The frame of a zoomed map, its caption, and the viewports that its links lead to."""

from ..analysis.statistics.scatter import MAX_POINTS, ScatterData
from ..messages import Message, _, ngettext
from ..options.values import format_viewport
from .canvas import Canvas
from .frame import PLOT_HEIGHT, Frame, Scale
from .geometry import Box

# In pixels. A thinner viewport is stretched to this size, and its two units then differ.
MIN_FRAME_SIZE = 100
# A zoom factor, and a move in viewport sizes.
STEPS = {
    "in": (2, 0, 0),
    "out": (0.5, 0, 0),
    "left": (1, -0.5, 0),
    "right": (1, 0.5, 0),
    "up": (1, 0, 0.5),
    "down": (1, 0, -0.5),
}


def build_viewport_frame(canvas: Canvas, viewport: Box) -> Frame:
    """A frame that shows exactly `viewport`, with the same unit on both axes."""
    x0, y0, x1, y1 = viewport
    aspect = (x1 - x0) / (y1 - y0)
    left, top, right, _bottom = Frame.from_ranges(canvas, (x0, x1), (y0, y1)).box
    width = min(right - left, max(PLOT_HEIGHT * aspect, MIN_FRAME_SIZE))
    height = round(max(min(width / aspect, PLOT_HEIGHT), MIN_FRAME_SIZE), 2)
    left += (right - left - width) / 2
    return Frame(Scale(x0, x1, left, left + width), Scale(y0, y1, top + height, top))


def list_viewport_steps(viewport: Box | None, full_domain: Box) -> dict[str, str | None]:
    """The value of `_viewport` after each possible step, by name. None is the whole map."""
    if viewport is None:
        return {"in": format_viewport(_move_viewport(full_domain, *STEPS["in"]))}
    moved_viewports = {name: _move_viewport(viewport, *step) for name, step in STEPS.items()}
    steps: dict[str, str | None] = {
        name: format_viewport(box) for name, box in moved_viewports.items()
    }
    if moved_viewports["out"][2] - moved_viewports["out"][0] > 0.99 * (
        full_domain[2] - full_domain[0]
    ):
        steps["out"] = None
    return steps | {"reset": None}


def _move_viewport(viewport: Box, zoom: float, dx: float, dy: float) -> Box:
    x0, y0, x1, y1 = viewport
    x, y = x0 + (0.5 + dx) * (x1 - x0), y0 + (0.5 + dy) * (y1 - y0)
    half_width, half_height = (x1 - x0) / zoom / 2, (y1 - y0) / zoom / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def describe_viewport(scatter: ScatterData, total: int) -> list[Message]:
    count = scatter.count
    if not count:
        return [_("None of the {total} rows is in this view.", total=total)]
    summary = ngettext(
        "{count} of the {total} rows is in this view.",
        "{count} of the {total} rows are in this view.",
        count,
        total=total,
    )
    if scatter.density is None:
        return [summary]
    shading = _(
        "The darker a cell, the more of them it holds (up to {most}). {points} are also drawn as "
        "points: zoom in to {limit} rows or fewer to see them all.",
        most=int(scatter.density.counts.max()),
        points=len(scatter.names),
        limit=MAX_POINTS,
    )
    return [summary, shading]
