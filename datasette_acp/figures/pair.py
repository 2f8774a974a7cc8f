"""Two variables against each other, with their principal axes beside the regression line."""

import numpy as np

from ..analysis.statistics.pair import compute_variable_pair
from ..decomposition import Array
from ..messages import _
from .canvas import LINE_SYMBOL, Canvas, Figure, LegendEntry, Path
from .frame import Frame, format_axis_title
from .marks import RowMarks, count_labels, describe_density, list_legend_entries, make_plain_styles
from .palette import FOREGROUND, RED
from .scatter import ScatterPlot
from .text import shorten_text


def draw_pair(canvas: Canvas) -> Figure:
    analysis, model = canvas.analysis, canvas.analysis.model
    scatter, slope = canvas.results[compute_variable_pair]
    margin = 0.1 * (scatter.high - scatter.low).max()
    xs, ys = zip((scatter.low - margin).tolist(), (scatter.high + margin).tolist(), strict=True)
    plot = ScatterPlot(canvas, Frame.from_ranges(canvas, xs, ys, has_equal_units=True))
    names = [shorten_text(title, 150) for title in analysis.titles]
    if model.scale:
        titles = [_("{name}, standardised", name=name) for name in names]
    else:
        titles = [_("{name}, centred", name=name) for name in names]
    plot.frame.draw_axes(canvas, titles)
    plot.add_crosshair(0, 0, "zero")
    regression = _("Regression of {y} on {x}", x=names[0], y=names[1])
    lines = [
        (
            model.eigenvectors[:, axis],
            LegendEntry(format_axis_title(canvas, axis), LINE_SYMBOL, css, FOREGROUND),
        )
        for axis, css in zip(range(model.rank), ("line", "dotted"), strict=False)
    ]
    lines.append((np.array([1, slope]), LegendEntry(regression, LINE_SYMBOL, "limit", RED)))
    for direction, entry in lines:
        line = Path("", entry.css, entry.colour, canvas.translator.translate(entry.label))
        plot.add_line(_clip_line(plot.frame, direction), line, is_blocking=True)
    canvas.caption.append(
        _(
            "The first axis is the line nearest to the points, measured at a right angle to it. "
            "The regression line measures vertically instead, so it is flatter."
        )
    )
    canvas.caption += describe_density(scatter)
    RowMarks(plot, scatter, make_plain_styles(scatter), count_labels(scatter)).add_to_plot(names)
    canvas.add_legend([entry for _direction, entry in lines] + list_legend_entries(scatter))
    return plot.build_figure(_("The cloud and its principal axes"))


def _clip_line(frame: Frame, direction: Array) -> Array:
    """Where the line through the origin intersects the frame."""
    with np.errstate(divide="ignore"):
        steps = np.array([(frame.x.low, frame.y.low), (frame.x.high, frame.y.high)]) / direction
    return np.outer([steps.min(axis=0).max(), steps.max(axis=0).min()], direction)
