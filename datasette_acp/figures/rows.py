"""The map of the rows, alone or with the variables' own axes (the biplot)."""

from dataclasses import replace

import numpy as np

from ..analysis.result import select_axes
from ..analysis.statistics.plane import Plane
from ..analysis.statistics.viewport import compute_visible_plane
from ..decomposition import Array
from ..messages import Message, _
from .arrows import Arrow, add_arrow_labels, add_arrows, sort_by_contribution
from .canvas import LINE_SYMBOL, Canvas, Figure, LegendEntry, Path
from .colouring import assign_colours, get_level_url, list_level_names
from .frame import Frame, compute_cos2_threshold, format_axis_name, format_axis_title, round_step
from .labels import Label
from .marks import (
    MAX_FULLY_LABELLED_ROWS,
    PARTIAL_LABEL_COUNT,
    RING,
    PointStyles,
    RowMarks,
    count_labels,
    list_legend_entries,
)
from .palette import BLUE, FOREGROUND, GREY, SHAPES, get_colour, get_shape
from .row_captions import describe_map, has_numeric_labels
from .scatter import Pin, ScatterPlot
from .text import normalize_whitespace
from .trajectories import add_trajectories
from .viewport import build_viewport_frame, list_viewport_steps

MAX_ARROWS = 12
MAX_OPAQUE_MARKS = 500  # under arrows or trajectories
ELLIPSE_SYMBOL = "M-8 0a8 5 0 1 0 16 0a8 5 0 1 0-16 0"
ELLIPSE_KINDS = {
    "concentration": _("Concentration ellipse: about 95% of a group's rows"),
    "confidence": _("Confidence ellipse: a group's mean, at 95%"),
}


def draw_rows(canvas: Canvas) -> Figure:
    plane = canvas.results[compute_visible_plane]
    canvas.caption.append(
        _("Each point is a row, and rows that lie close together have similar values.")
    )
    has_focus = canvas.highlights or plane.trajectories
    label_count = 0 if has_focus else _count_row_labels(canvas, plane)
    return _draw_map(canvas, plane, _("Map of the rows"), label_count, [], [])


def draw_biplot(canvas: Canvas) -> Figure:
    analysis, plane = canvas.analysis, canvas.results[compute_visible_plane]
    indices = sort_by_contribution(canvas, plane.axes)[:MAX_ARROWS]
    directions = select_axes(analysis.model.eigenvectors, plane.axes)[indices]
    extent = np.abs([plane.scatter.low, plane.scatter.high]).max()
    scale = round_step(0.45 * extent / np.abs(directions).max())
    names = [normalize_whitespace(analysis.titles[index]) for index in indices]
    arrows = [
        Arrow(name, x, y, name, FOREGROUND)
        for name, (x, y) in zip(names, (directions * scale).tolist(), strict=True)
    ]
    canvas.caption.append(
        _(
            "Each arrow is a variable's own axis, seen on this plane: the further a row lies along "
            "it, the higher its value. A row being near an arrow's tip means nothing."
        )
    )
    if len(arrows) < len(analysis.titles):
        message = _("Only the {count} variables that contribute most are drawn.", count=len(arrows))
        canvas.caption.append(message)
    if analysis.model.scale:
        label = _("A variable's axis, {stretch} × its standard deviation long", stretch=scale)
    else:
        label = _("A variable's axis, {stretch} × its unit long", stretch=scale)
    label_count = min(_count_row_labels(canvas, plane), PARTIAL_LABEL_COUNT)
    plane = replace(plane, centres={}, ellipses={})  # they would hide the arrows
    entry = LegendEntry(label, LINE_SYMBOL, "arrow", FOREGROUND)
    return _draw_map(canvas, plane, _("Biplot"), label_count, arrows, [entry])


def _count_row_labels(canvas: Canvas, plane: Plane) -> int:
    """Among many rows, row numbers would only distract from the groups' names."""
    is_crowded = plane.scatter.count > MAX_FULLY_LABELLED_ROWS
    if is_crowded and plane.centres and has_numeric_labels(canvas, plane):
        return 0
    return count_labels(plane.scatter)


def _draw_map(
    canvas: Canvas,
    plane: Plane,
    title: Message,
    label_count: int,
    arrows: list[Arrow],
    arrow_entries: list[LegendEntry],
) -> Figure:
    scatter, kind = plane.scatter, canvas.options.ellipse
    outlines = {
        c: e.compute_outline(kind, 48) for c, e in plane.ellipses.items() if kind in ELLIPSE_KINDS
    }
    full_frame = _build_full_frame(canvas, plane, list(outlines.values()), arrows)
    frame = build_viewport_frame(canvas, plane.viewport) if plane.viewport else full_frame
    frame.draw_axes(canvas, [format_axis_title(canvas, axis) for axis in plane.axes])
    plot = ScatterPlot(canvas, frame)
    plot.add_crosshair(0, 0, "zero")
    for code, outline in outlines.items():
        plot.add_line(outline, Path("", "ellipse", get_colour(code), level=code))
    add_arrows(plot, arrows)
    entries = [*add_trajectories(plot, plane.trajectories), *list_legend_entries(scatter)]
    has_lines = bool(arrows or plane.trajectories)
    plot.is_translucent = has_lines and len(scatter.names) > MAX_OPAQUE_MARKS
    pin_labels = [*_add_highlights(plot, plane), *_add_centres(plot, plane)]
    styles = _build_point_styles(plot, plane)
    marks = RowMarks(plot, scatter, styles, label_count)
    for label in pin_labels:
        plot.labels.add_label(label)
    add_arrow_labels(plot, arrows, "bold")
    canvas.caption += describe_map(canvas, plane, label_count)
    marks.add_to_plot([format_axis_name(axis, canvas.analysis.model) for axis in plane.axes])
    if plane.centres:
        entries.insert(0, LegendEntry(_("Centre of a group"), 0, "centre", GREY))
    if (scatter.points["quality"] < styles.min_quality).any():
        faded = _("Poorly represented (cos² < {limit})", limit=styles.min_quality)
        entries.append(LegendEntry(faded, 0, "poor", BLUE))
        canvas.caption.append(
            _("Faded rows differ mostly along other axes: do not compare them here.")
        )
    if outlines:
        entries.append(LegendEntry(ELLIPSE_KINDS[kind], ELLIPSE_SYMBOL, "ellipse", FOREGROUND))
    canvas.add_legend([*entries, *arrow_entries])
    steps = list_viewport_steps(plane.viewport, full_frame.domain)
    return replace(plot.build_figure(title, full_frame.domain), viewport_steps=steps)


def _build_point_styles(plot: ScatterPlot, plane: Plane) -> PointStyles:
    canvas, styles = plot.canvas, assign_colours(plot.canvas, plane)
    # Points over a density are few, and translucent ones are all pale: neither kind fades.
    if not (plane.scatter.density or plot.is_translucent):
        styles.min_quality = compute_cos2_threshold(canvas, plane.axes)
    styles.found_rowids = [] if canvas.highlights else plane.found_rowids
    qualities = [
        f"\ncos² = {canvas.translator.format_number(quality, '.2f')}"
        for quality in plane.scatter.points["quality"].tolist()
    ]
    suffixes = list(map(str.__add__, qualities, styles.tooltip_suffixes, strict=False))
    return replace(styles, tooltip_suffixes=suffixes or qualities)


def _build_full_frame(
    canvas: Canvas, plane: Plane, outlines: list[Array], arrows: list[Arrow]
) -> Frame:
    low, high = plane.scatter.low, plane.scatter.high
    # A tiny group's ellipse can be huge: it is clipped, so that it does not shrink the rows.
    overflow = 0.15 * (high - low).max()
    clipped = [np.clip(outline, low - overflow, high + overflow) for outline in outlines]
    tips = [(1.1 * arrow.x, 1.1 * arrow.y) for arrow in arrows]
    points = np.vstack([low, high, (0, 0), *clipped, *tips])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.07 * (high - low).max()
    x_range, y_range = zip((low - margin).tolist(), (high + margin).tolist(), strict=True)
    return Frame.from_ranges(canvas, x_range, y_range, has_equal_units=True)


def _add_highlights(plot: ScatterPlot, plane: Plane) -> list[Label]:
    labels = []
    for name, coordinates in plot.canvas.highlights:
        position = plot.to_pixels(*select_axes(coordinates, plane.axes))
        plot.add_pin(Pin(position, Path(RING, "found", FOREGROUND, name), "scale(1.3)"), 9)
        angle = plot.get_outward_angle(position)
        labels.append(Label(name, position, angle, 9, "bold", overlap_cost=0.2))
    return labels


def _add_centres(plot: ScatterPlot, plane: Plane) -> list[Label]:
    canvas, names, labels = plot.canvas, list_level_names(plot.canvas, plane), []
    for code, centre in plane.centres.items():
        position = plot.to_pixels(*centre)
        tooltip = f"{names[code]}\n{canvas.translator.translate(_('Centre of a group'))}"
        symbol = Path(SHAPES[get_shape(code)], "centre", get_colour(code), tooltip, code)
        plot.add_pin(Pin(position, symbol, "scale(5.5)", get_level_url(canvas, plane, code)), 6)
        labels.append(Label(names[code], position, -np.pi / 2, 6, "bold", overlap_cost=0.08))
    return labels
