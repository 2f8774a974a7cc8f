"""The map of the active levels, as FAMD and MCA draw it."""

from collections import Counter

import numpy as np

from ..analysis.result import select_axes
from ..analysis.titles import Title, get_full_text
from ..decomposition import Array
from ..errors import AcpError
from ..messages import _
from .canvas import Canvas, Figure, LegendEntry, Path
from .frame import Frame, format_axis_name, format_axis_title
from .labels import Label
from .palette import GREY, SHAPES, get_colour, get_shape
from .scatter import Pin, ScatterPlot
from .text import measure_width, normalize_whitespace

MAX_COLOURED_COLUMNS = 8
MAX_LABELS, MAX_TOTAL_LABEL_WIDTH = 24, 1300
MAX_LABEL_WIDTH = 190
# A narrower column title fits in a label, beside the level.
SHORT_TITLE_WIDTH = 70


def require_levels(canvas: Canvas) -> None:
    if not canvas.analysis.features.levels:
        message = _("This figure needs categorical columns among those analysed.")
        raise AcpError("bad_option", message)


def draw_levels(canvas: Canvas) -> Figure:
    require_levels(canvas)
    analysis, axes = canvas.analysis, canvas.plane_axes
    levels = analysis.features.levels
    coordinates = select_axes(analysis.categories.coord, axes)
    importance = (select_axes(analysis.model.variable_coord, axes) ** 2).sum(axis=1)
    order = sorted(levels, key=lambda index: -importance[index])
    column_codes = _assign_colour_codes(canvas)
    plot = ScatterPlot(canvas, _build_frame(canvas, coordinates[order]))
    plot.frame.draw_axes(canvas, [format_axis_title(canvas, axis) for axis in axes])
    plot.add_crosshair(0, 0, "zero")
    pixels = {index: plot.to_pixels(*coordinates[index]) for index in order}
    coloured = [index for index in order if levels[index].column in column_codes]
    for index in reversed(dict.fromkeys([*coloured, *order])):  # the last is on top
        tooltip = _format_tooltip(canvas, index, coordinates[index])
        if (code := column_codes.get(levels[index].column)) is None:
            symbol = Path(SHAPES[0], "area", GREY, tooltip)
            plot.add_pin(Pin(pixels[index], symbol, "scale(2.2)"), 2.5, is_primary=False)
        else:
            symbol = Path(SHAPES[get_shape(code)], "area", get_colour(code), tooltip, code)
            plot.add_pin(Pin(pixels[index], symbol, "scale(4.4)"), 4)
    texts = _make_labels(canvas)
    labels = [
        Label(
            texts[index],
            pixels[index],
            plot.get_outward_angle(pixels[index]),
            offset=5,
            max_leader_length=30,
            max_width=MAX_LABEL_WIDTH,
        )
        for index in _select_labelled(coloured, texts)
    ]
    label_count = sum(map(plot.labels.add_label, labels))
    _add_legend(canvas, column_codes)
    _add_caption(canvas, is_complete=label_count == len(order))
    return plot.build_figure(_("Map of the levels"))


def _assign_colour_codes(canvas: Canvas) -> dict[str, int]:
    """The columns most associated with either axis, taken from each in turn."""
    eta2 = canvas.analysis.categories.eta2
    strengths = select_axes(np.array(list(eta2.values())), canvas.plane_axes)
    ranked = np.argsort(-strengths, axis=0, kind="stable").ravel().tolist()
    names = [list(eta2)[index] for index in dict.fromkeys(ranked)]
    return {name: code for code, name in enumerate(names[:MAX_COLOURED_COLUMNS])}


def _build_frame(canvas: Canvas, coordinates: Array) -> Frame:
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    margin = 0.12 * (high - low).max() or 1
    xs, ys = zip((low - margin).tolist(), (high + margin).tolist(), strict=True)
    return Frame.from_ranges(canvas, xs, ys, has_equal_units=True)


def _make_labels(canvas: Canvas) -> dict[int, str]:
    """A level that several columns have, or that is a number, needs its column's title."""
    analysis = canvas.analysis
    names = analysis.level_names
    counts = Counter(names.values())
    labels: dict[int, str] = {}
    for index, (column, level) in analysis.features.levels.items():
        name, title = names[index], analysis.titles[index]
        has_word = level.value is not None and any(map(str.isalpha, name))
        is_ambiguous = counts[name] > 1 or not has_word
        fits = measure_width(analysis.get_title(column)) <= SHORT_TITLE_WIDTH
        labels[index] = title if is_ambiguous and fits else Title(name, get_full_text(title))
    return labels


def _select_labelled(order: list[int], labels: dict[int, str]) -> list[int]:
    """The first of `order`: fewer where the labels are sentences."""
    widths = np.cumsum([min(measure_width(labels[index]), MAX_LABEL_WIDTH) for index in order])
    return order[: min(MAX_LABELS, int((widths <= MAX_TOTAL_LABEL_WIDTH).sum()))]


def _format_tooltip(canvas: Canvas, index: int, coordinates: Array) -> str:
    analysis, translator, axes = canvas.analysis, canvas.translator, canvas.plane_axes
    cos2 = select_axes(analysis.categories.cos2[index], axes).sum()
    names = [translator.translate(format_axis_name(axis, analysis.model)) for axis in axes]
    positions = [
        f"{name} = {translator.format_number(value, '.2f')}"
        for name, value in zip(names, coordinates.tolist(), strict=True)
    ]
    lines = [
        normalize_whitespace(get_full_text(analysis.titles[index])),
        translator.translate(_("{share:%} of the rows", share=100 * analysis.model.mean[index])),
        *positions,
        f"cos² = {translator.format_number(cos2, '.2f')}",
    ]
    return "\n".join(lines)


def _add_legend(canvas: Canvas, column_codes: dict[str, int]) -> None:
    analysis = canvas.analysis
    entries = [
        LegendEntry(analysis.get_title(name), get_shape(code), "", get_colour(code), code)
        for name, code in column_codes.items()
    ]
    if len(column_codes) < len(analysis.features.level_indices):
        entries.append(LegendEntry(_("Other columns"), 0, "", GREY))
    canvas.add_legend(entries, max_width=canvas.width)


def _add_caption(canvas: Canvas, is_complete: bool) -> None:
    canvas.caption.append(
        _(
            "Each point is a level, on the side where its rows lie. Levels in the same direction "
            "from the centre tend to occur in the same rows, and rare ones lie further out."
        )
    )
    if not is_complete:
        canvas.caption.append(_("Those that contribute most are labelled: point at any other."))
