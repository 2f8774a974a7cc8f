"""Line charts: the loadings of ordered variables, and entities' scores over time."""

from collections.abc import Sequence

import numpy as np

from ..analysis.statistics.trajectories import compute_trajectories
from ..analysis.statistics.variable_order import find_variable_order
from ..decomposition import Array
from ..errors import AcpError
from ..messages import Message, _
from .canvas import LINE_SYMBOL, Canvas, Figure, LegendEntry, Path, format_knots, format_polyline
from .frame import Frame, Scale, format_axis_name, format_axis_title, round_step
from .palette import get_colour
from .text import measure_width, shorten_text
from .trajectories import get_trajectory_colour, list_legend_entries

MAX_CURVES = 3
MAX_KNOTS = 40
TICK_WIDTH = 90
TIMELINE_HEIGHT = 170
MIN_TICK_SHARE = 0.3


def draw_loadings(canvas: Canvas) -> Figure:
    analysis, model = canvas.analysis, canvas.analysis.model
    if (order := find_variable_order(analysis)) is None:
        message = _(
            "This figure needs variables named by a wavelength, a year, an hour or the like."
        )
        raise AcpError("bad_option", message)
    candidates = dict.fromkeys([*canvas.plane_axes, *range(analysis.components)])
    axes = sorted([axis for axis in candidates if axis < model.component_count][:MAX_CURVES])
    loadings = model.variable_coord[order.indices][:, axes]
    names = [analysis.variables[index] for index in order.indices]
    y_title = _("Correlation with the axis") if model.scale else _("Loading")
    frame = _draw_frame(canvas, order.positions, names, loadings, [_("Variable"), y_title])
    for index, values in enumerate(loadings.T):
        _draw_curve(canvas, frame, order.positions, values, get_colour(index))
    canvas.add_legend(
        [
            LegendEntry(format_axis_title(canvas, axis), LINE_SYMBOL, "line", get_colour(index))
            for index, axis in enumerate(axes)
        ]
    )
    canvas.caption.append(
        _(
            "Each curve is an axis, across the variables in their order. A row that scores high "
            "on it is above average where the curve is above zero, and below where it is below."
        )
    )
    if len(names) < len(analysis.variables):
        canvas.caption.append(_("Variables outside this order are not drawn."))
    return canvas.build_figure(_("Loadings as curves"))


def draw_timeline(canvas: Canvas) -> Figure:
    if not (trajectories := canvas.results[compute_trajectories]):
        message = _("This figure needs a panel, and the name of one of its entities to find.")
        raise AcpError("bad_option", message)
    names = {
        code: period
        for each in trajectories
        for code, period in zip(each.period_codes.tolist(), each.periods, strict=True)
    }
    codes = np.array(sorted(names))
    periods = [names[code] for code in codes]
    # Years keep their spacing. Other periods are evenly spaced.
    positions = np.array(periods, float) if all(map(str.isdecimal, periods)) else codes
    for index, axis in enumerate(canvas.plane_axes):
        scores = np.concatenate([each.coordinates[:, index] for each in trajectories])
        titles: list[Message | str] = [
            canvas.analysis.options.time or "",
            format_axis_name(axis, canvas.analysis.model),
        ]
        frame = _draw_frame(canvas, positions, periods, scores, titles, TIMELINE_HEIGHT)
        for number, each in enumerate(trajectories):
            own_positions = positions[np.searchsorted(codes, each.period_codes)]
            colour = get_trajectory_colour(number)
            _draw_curve(canvas, frame, own_positions, each.coordinates[:, index], colour)
    canvas.add_legend(list_legend_entries(trajectories))
    canvas.caption.append(_("Zero is the average of the rows that shape the axes."))
    return canvas.build_figure(_("Scores over time"))


def _draw_frame(
    canvas: Canvas,
    positions: Array,
    names: Sequence[str],
    values: Array,
    titles: Sequence[Message | str],
    height: float = 300,
) -> Frame:
    """A frame that includes zero, with some of `names` as its horizontal ticks."""
    low, high = min(values.min(), 0), max(values.max(), 0)
    # Far enough for a second tick beside zero.
    step = round_step((high - low or 1) * MIN_TICK_SHARE)
    low, high = (min(low, -step), high) if -low > high else (low, max(high, step))
    x_margin, y_margin = 0.06 * np.ptp(positions), 0.06 * (high - low)
    frame = Frame.from_ranges(
        canvas,
        (positions[0] - x_margin, positions[-1] + x_margin),
        (low - y_margin, high + y_margin),
        height=height,
    )
    frame.draw_axes(canvas, titles, _choose_ticks(frame.x, positions, names))
    zero_line = [(x, frame.y(0)) for x in (frame.x.start, frame.x.end)]
    canvas.paths.append(Path(format_polyline(zero_line), "zero"))
    return frame


def _choose_ticks(scale: Scale, positions: Array, names: Sequence[str]) -> list[tuple[float, str]]:
    ticks: list[tuple[float, str]] = []
    texts = [shorten_text(name, TICK_WIDTH) for name in names]
    spacing = max(map(measure_width, texts)) + 16
    for x, text in zip(scale(positions).tolist(), texts, strict=True):
        if not ticks or x - ticks[-1][0] >= spacing:
            ticks.append((x, text))
    return ticks


def _draw_curve(canvas: Canvas, frame: Frame, xs: Array, ys: Array, colour: str) -> None:
    pixels = np.column_stack([frame.x(xs), frame.y(ys)]).tolist()
    canvas.paths.append(Path(format_polyline(pixels), "line", colour))
    if len(pixels) <= MAX_KNOTS:
        canvas.paths.append(Path(format_knots(pixels), "knots", colour))
