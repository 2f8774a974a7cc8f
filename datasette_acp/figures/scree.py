"""The scree plot: each axis's share of the variance, and their running total."""

import numpy as np

from ..decomposition import retention
from ..messages import _
from .canvas import (
    BOX_SYMBOL,
    LINE_SYMBOL,
    MIDDLE,
    Canvas,
    Figure,
    LegendEntry,
    Path,
    format_knots,
    format_polyline,
    format_rectangle,
)
from .frame import Frame, format_axis_name
from .intervals import format_error_bar, get_drawn_intervals
from .palette import BLUE, FOREGROUND, GREY, LIGHT_BLUE, RED
from .text import LINE_HEIGHT

MAX_BARS = 30
MAX_LABELS = 10  # with more bars, a share is wider than its bar
HEIGHT = 260


def draw_scree(canvas: Canvas) -> Figure:
    model, translator = canvas.analysis.model, canvas.translator
    count = min(model.component_count, MAX_BARS)
    kept_count = canvas.analysis.recommended_components or count
    shares, totals = model.percent[:count].tolist(), model.cumulative_percent[:count].tolist()
    intervals = get_drawn_intervals(canvas)
    bounds = intervals.percent[:count] if intervals else np.column_stack([shares, shares])
    max_share = max(totals[-1], bounds.max())
    frame = Frame.from_ranges(canvas, (0.4, count + 0.6), (0, max_share * 1.12), height=HEIGHT)
    left, _top, right, bottom = frame.box
    xs, width = [frame.x(axis + 1) for axis in range(count)], min(frame.x.unit * 0.76, 70)
    stride = 1 if count <= 20 else 5
    ticks = [
        (x, translator.format_number(n)) for n, x in enumerate(xs, 1) if n == 1 or n % stride == 0
    ]
    frame.draw_axes(canvas, [_("Axis"), _("Share of the variance (%)")], ticks)
    target = retention.TARGET_PERCENT
    entries = [
        LegendEntry(_("Needed to reach {target}%", target=target), BOX_SYMBOL, "area", BLUE),
        LegendEntry(_("Running total"), LINE_SYMBOL, "line", RED),
    ]
    rules = [
        (target, "limit", RED, _("{target}% of the variance", target=target)),
        (
            100 / canvas.analysis.features.dimension_count,
            "dotted",
            GREY,
            _("Mean eigenvalue (Kaiser's rule)"),
        ),
    ]
    for share, css, colour, name in rules:
        if share < frame.y.high:
            canvas.paths.append(Path(f"M{left} {frame.y(share):.1f}H{right}", css, colour))
            entries.append(LegendEntry(name, LINE_SYMBOL, css, colour))
    curve = [(x, frame.y(total)) for x, total in zip(xs, totals, strict=True)]
    for axis, x in enumerate(xs):
        tooltip = _(
            "Eigenvalue {value}: {share:%} of the variance, {total:%} with the axes before it.",
            value=model.eigenvalues[axis],
            share=shares[axis],
            total=totals[axis],
        )
        top = frame.y(shares[axis])
        bar = format_rectangle(x - width / 2, top, width, bottom - top)
        content = f"{translator.translate(format_axis_name(axis))}\n{translator.translate(tooltip)}"
        canvas.paths.append(Path(bar, "area", BLUE if axis < kept_count else LIGHT_BLUE, content))
        low, high = frame.y(bounds[axis]).tolist()
        if intervals:
            tooltip = _(
                "95% interval: {low:%} to {high:%}", low=bounds[axis, 0], high=bounds[axis, 1]
            )
            error_bar = format_error_bar(x, low, high)
            canvas.paths.append(
                Path(error_bar, "interval", FOREGROUND, translator.translate(tooltip))
            )
        if count <= MAX_LABELS:
            bar_ends = (max(low, top), min(high, top))
            _add_share_label(canvas, shares[axis], x, bar_ends, bottom, axis < kept_count)
    if intervals:
        symbol = format_error_bar(0, 6, -6)
        entries.append(LegendEntry(_("95% interval"), symbol, "interval", FOREGROUND))
    vertices = format_knots(curve)
    canvas.paths += [Path(format_polyline(curve), "line", RED), Path(vertices, "knots", RED)]
    canvas.add_legend(entries)
    canvas.caption.append(
        _("Each bar is an axis's share of the variance. Look for where they level off.")
    )
    if count < model.rank:
        message = _(
            "Only the first {count} of {rank} axes are drawn.", count=count, rank=model.rank
        )
        canvas.caption.append(message)
    return canvas.build_figure(_("Scree plot"))


def _add_share_label(
    canvas: Canvas, share: float, x: float, tops: tuple[float, float], bottom: float, is_dark: bool
) -> None:
    """Inside a bar that is tall enough, else above it, on a patch that hides the rules.

    `tops` are the lower and upper ends of the error bar, which the text avoids.
    """
    content, (lower, upper) = canvas.translator.format_number(share, ".1f"), tops
    if bottom - lower >= LINE_HEIGHT + 2:
        canvas.add_text(
            content, x, lower + LINE_HEIGHT / 2 + 3, MIDDLE, "value light" if is_dark else "value"
        )
    else:
        text = canvas.add_text(content, x, upper - LINE_HEIGHT / 2 - 1, MIDDLE)
        patch = format_rectangle(text.x - 1, upper - LINE_HEIGHT, text.width + 2, LINE_HEIGHT - 2)
        canvas.paths.append(Path(patch, "area", "#fff"))
