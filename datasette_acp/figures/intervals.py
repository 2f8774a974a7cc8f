"""Bootstrap intervals, drawn as error bars."""

from collections.abc import Sequence

import numpy as np

from ..analysis.statistics.bootstrap import Intervals, compute_intervals
from ..decomposition.bootstrap import MIN_UNITS, REPLICATE_COUNT
from ..messages import Message, _
from .canvas import Canvas, LegendEntry, Path
from .scatter import ScatterPlot

CAP_HALF_LENGTH = 3


def describe_resampling(intervals: Intervals) -> Message:
    values = {"replicates": REPLICATE_COUNT, "count": intervals.unit_count, "least": MIN_UNITS}
    if intervals.unit == "entity":
        if not intervals.has_enough_units:
            return _("Intervals need at least {least} entities, not {count}.", **values)
        return _("Intervals come from {replicates} resamples of the {count} entities.", **values)
    if not intervals.has_enough_units:
        return _("Intervals need at least {least} rows, not {count}.", **values)
    return _("Intervals come from {replicates} resamples of the {count} rows.", **values)


def get_drawn_intervals(canvas: Canvas) -> Intervals | None:
    intervals = canvas.results[compute_intervals]
    return intervals if intervals and intervals.has_enough_units else None


def format_error_bar(x: float, low: float, high: float) -> str:
    """A vertical bar with caps, in pixels."""
    caps = "".join(f"M{x - CAP_HALF_LENGTH:.1f} {y:.1f}h{2 * CAP_HALF_LENGTH}" for y in (low, high))
    return f"M{x:.1f} {low:.1f}V{high:.1f}{caps}"


def add_correlation_intervals(
    plot: ScatterPlot, variables: Sequence[int], colour: str
) -> list[LegendEntry]:
    """A cross at the tip of each variable's arrow, with one bar for each axis."""
    canvas = plot.canvas
    model, axes = canvas.analysis.model, list(canvas.plane_axes)
    intervals = get_drawn_intervals(canvas)
    if not intervals or max(axes) >= model.component_count:
        return []
    bounds = intervals.cor[:, axes]
    if np.isnan(bounds).all():
        return []
    for variable in variables:
        (x, y), (xs, ys) = model.variable_cor[variable, axes], bounds[variable]
        for endpoints in ([(xs[0], y), (xs[1], y)], [(x, ys[0]), (x, ys[1])]):
            if not np.isnan(endpoints).any():
                plot.add_line(np.array(endpoints), Path("", "interval", colour))
    return [LegendEntry(_("95% interval on each axis"), "M-7 0h14M0-6v12", "interval", colour)]
