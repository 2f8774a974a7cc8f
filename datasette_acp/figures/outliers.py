"""Each row's T² against its distance to the kept axes, with the limits of both."""

import numpy as np

from ..analysis.statistics.density import GRID_SIZE
from ..analysis.statistics.outliers import WORST_ROWS, compute_outliers
from ..decomposition.distances import CONFIDENCE
from ..messages import _
from .canvas import LINE_SYMBOL, Canvas, Figure, LegendEntry
from .frame import Frame
from .marks import RowMarks, describe_density, list_legend_entries, make_plain_styles
from .palette import BLUE, FOREGROUND, RED
from .scatter import MarkerStyle, ScatterPlot


def draw_outliers(canvas: Canvas) -> Figure:
    outliers = canvas.results[compute_outliers]
    scatter, limits = outliers.scatter, np.array([outliers.t2_limit, outliers.residual_limit])
    max_x, max_y = (np.fmax(scatter.high, limits) * 1.1).tolist()
    plot = ScatterPlot(
        canvas, Frame.from_ranges(canvas, (-0.02 * max_x, max_x), (-0.02 * max_y, max_y))
    )
    y_title = _("Residual") if outliers.has_residual else _("Distance to the centre")
    plot.frame.draw_axes(canvas, [_("Hotelling's T²"), y_title])
    plot.add_crosshair(outliers.t2_limit, outliers.residual_limit, "limit", is_blocking=True)
    if outliers.has_residual:
        message = _(
            "Rows on the right are extreme along the kept axes. Rows at the top do not follow the "
            "pattern that those axes describe."
        )
    else:
        message = _(
            "Rows on the right are extreme along the kept axes. These hold all the variance, so "
            "nothing is left over: keep fewer to see which rows break the pattern."
        )
    canvas.caption.append(message)
    point_styles = make_plain_styles(scatter)
    point_styles.styles = [MarkerStyle(BLUE, 0, 0), MarkerStyle(RED, 1, 1)]
    point_styles.codes = (
        (scatter.points["x"] > limits[0]) | (scatter.points["y"] > limits[1])
    ).astype(int)
    if density := scatter.density:
        xs, ys = density.origin[:, None] + density.cell_size[:, None] * (np.arange(GRID_SIZE) + 0.5)
        point_styles.cell_codes = ((xs > limits[0])[:, None] | (ys > limits[1])).astype(int)
    canvas.caption += describe_density(scatter)
    RowMarks(plot, scatter, point_styles, WORST_ROWS).add_to_plot(["T²", y_title])
    entries = [
        LegendEntry(_("Within the limits"), 0, "", BLUE, 0),
        LegendEntry(_("Past a limit"), 1, "", RED, 1),
    ]
    if not np.isnan(limits).all():
        limit = _("{share:.0f}% limit", share=100 * CONFIDENCE)
        entries.append(LegendEntry(limit, LINE_SYMBOL, "limit", FOREGROUND))
    canvas.add_legend(entries + list_legend_entries(scatter))
    return plot.build_figure(_("Outliers"))
