"""The correlation circle."""

import numpy as np

from ..analysis.result import select_axes
from ..analysis.statistics.supplementary import compute_sup_columns
from ..analysis.titles import get_full_text
from ..decomposition import Array
from ..messages import _, ngettext
from .arrows import Arrow, add_arrow_labels, add_arrows, sort_by_contribution
from .canvas import LINE_SYMBOL, Canvas, Figure, LegendEntry, Path
from .frame import (
    Frame,
    compute_cos2_threshold,
    describe_oblique_plane,
    format_axis_name,
    format_axis_title,
)
from .intervals import add_correlation_intervals
from .palette import BLUE, FOREGROUND, GREY, RED, SHAPES
from .scatter import Pin, ScatterPlot
from .text import normalize_whitespace

MAX_ARROWS = 30
PARTIAL_ARROW_COUNT = 12
MAX_NAMED_DOTS = 300
AXIS_RANGE = (-1.13, 1.13)


def draw_circle(canvas: Canvas) -> Figure:
    analysis = canvas.analysis
    axes = canvas.plane_axes
    plot = ScatterPlot(
        canvas, Frame.from_ranges(canvas, AXIS_RANGE, AXIS_RANGE, has_equal_units=True)
    )
    plot.frame.draw_axes(canvas, [format_axis_title(canvas, axis) for axis in axes])
    plot.add_crosshair(0, 0, "zero")
    _add_circle(plot)
    cor, order = analysis.model.variable_cor, sort_by_contribution(canvas, axes)
    order = order[np.isin(order, analysis.features.numeric_indices)]
    count = len(order) if len(order) <= MAX_ARROWS else PARTIAL_ARROW_COUNT
    min_cos2 = compute_cos2_threshold(canvas, axes)
    translate, number = canvas.translator.translate, canvas.translator.format_number

    def make_arrow(name: str, axis_cor: Array, colour: str = FOREGROUND, css: str = "") -> Arrow:
        x, y = select_axes(axis_cor, axes).tolist()
        cos2 = float(analysis.model.compute_variable_quality(axis_cor, axes))
        lines = [
            f"r ({translate(format_axis_name(a, analysis.model))}) = {number(r, '.2f')}"
            for a, r in zip(axes, (x, y), strict=True)
        ]
        tooltip = "\n".join(
            [normalize_whitespace(get_full_text(name)), *lines, f"cos² = {number(cos2, '.2f')}"]
        )
        return Arrow(name, x, y, tooltip, colour, css or ("poor" if cos2 < min_cos2 else ""))

    active = [make_arrow(analysis.titles[index], cor[index]) for index in order[:count]]
    supplementary = [
        make_arrow(analysis.get_title(column.name), column.cor, BLUE, "extra")
        for column in canvas.results[compute_sup_columns]
        if not np.isnan(column.cor).any()
    ]
    dot_indices = order[count:]
    if len(dot_indices) <= MAX_NAMED_DOTS:
        _add_named_dots(
            plot, [make_arrow(analysis.titles[index], cor[index]) for index in dot_indices]
        )
    else:
        points = select_axes(cor[dot_indices], axes).tolist()
        pixels = {(round(x), round(y)) for x, y in (plot.to_pixels(*point) for point in points)}
        plot.lines.append(Path("".join(f"M{x} {y}h0" for x, y in sorted(pixels)), "dots"))
        plot.labels.add_markers(pixels, 1, is_primary=False)
    interval_entries = add_correlation_intervals(plot, order[:count].tolist(), RED)
    add_arrows(plot, active + supplementary)
    omitted_count = add_arrow_labels(
        plot, active[:PARTIAL_ARROW_COUNT] + supplementary + active[PARTIAL_ARROW_COUNT:]
    )
    _add_caption(canvas, active, supplementary, len(dot_indices), omitted_count, min_cos2)
    canvas.add_legend(interval_entries)
    return plot.build_figure(_("Correlation circle"))


def _add_circle(plot: ScatterPlot) -> None:
    (x, y), radius = plot.to_pixels(0, 0), plot.frame.x.unit
    arc = f"a{radius:.2f} {radius:.2f} 0 1 0"
    d = f"M{x - radius:.2f} {y:.2f}{arc} {2 * radius:.2f} 0{arc} {-2 * radius:.2f} 0"
    plot.lines.append(Path(d, "circle"))
    angles = np.linspace(0, 2 * np.pi, 49)
    outline = [plot.to_pixels(np.cos(angle), np.sin(angle)) for angle in angles]
    plot.labels.add_line(outline, is_blocking=False)


def _add_named_dots(plot: ScatterPlot, arrows: list[Arrow]) -> None:
    for arrow in arrows:
        position = plot.to_pixels(arrow.x, arrow.y)
        dot = Path(SHAPES[0], "area", GREY, arrow.tooltip)
        plot.add_pin(Pin(position, dot, "scale(1.8)"), 1, is_primary=False)


def _add_caption(
    canvas: Canvas,
    active: list[Arrow],
    supplementary: list[Arrow],
    dot_count: int,
    omitted_count: int,
    min_cos2: float,
) -> None:
    canvas.caption.append(
        _(
            "Each arrow gives a variable's correlations with the two axes. Among arrows that come "
            "near the circle, those that point the same way rise together, opposite ones move "
            "against each other, and those at a right angle are unrelated."
        )
    )
    canvas.caption += describe_oblique_plane(canvas)
    entries = [LegendEntry(_("Active variable"), LINE_SYMBOL, "arrow", FOREGROUND)]
    if supplementary:
        entries.append(LegendEntry(_("Supplementary variable"), LINE_SYMBOL, "arrow extra", BLUE))
    if any(arrow.css == "poor" for arrow in active):
        faded = _("Poorly represented (cos² < {limit})", limit=min_cos2)
        entries.append(LegendEntry(faded, LINE_SYMBOL, "arrow poor", FOREGROUND))
    if dot_count:
        entries.append(LegendEntry(_("Other variables"), 0, "", GREY))
        message = _(
            "Only the {count} variables that contribute most have an arrow; the other {others} "
            "are dots.",
            count=len(active),
            others=dot_count,
        )
        canvas.caption.append(message)
    if omitted_count:
        message = ngettext(
            "{count} arrow has no room for its name: point at it to read it.",
            "{count} arrows have no room for their names: point at one to read it.",
            omitted_count,
        )
        canvas.caption.append(message)
    canvas.add_legend(entries if len(entries) > 1 else [])
