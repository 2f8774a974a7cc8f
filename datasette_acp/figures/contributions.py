"""What each variable contributes to the two axes, as signed bars."""

import numpy as np

from ..analysis.titles import get_full_text
from ..messages import _
from .canvas import (
    BOX_SYMBOL,
    END,
    LINE_SYMBOL,
    MARGIN,
    MIDDLE,
    Canvas,
    Figure,
    LegendEntry,
    Path,
    format_rectangle,
)
from .frame import Scale, add_tick_label, format_axis_title
from .palette import BLUE, FOREGROUND, RED
from .text import measure_width, normalize_whitespace

MAX_BARS = 12
ROW_HEIGHT = 18
MAX_NAME_WIDTH = 150
VALUE_WIDTH = 42


def draw_contributions(canvas: Canvas) -> Figure:
    analysis, model = canvas.analysis, canvas.analysis.model
    axes = [axis for axis in canvas.plane_axes if axis < model.rank]
    top_variables = {
        a: np.argsort(-model.variable_contrib[:, a], kind="stable")[:MAX_BARS] for a in axes
    }
    name_width = max(
        measure_width(analysis.titles[index])
        for indices in top_variables.values()
        for index in indices
    )
    max_share = float(model.variable_contrib[:, axes].max()) * 1.05
    scale = Scale(
        -max_share,
        max_share,
        MARGIN + min(name_width, MAX_NAME_WIDTH) + 8,
        canvas.width - VALUE_WIDTH,
    )
    for axis, indices in top_variables.items():
        _draw_panel(canvas, scale, axis, indices.tolist())
    canvas.add_text(_("Contribution (%)"), scale(0), canvas.bottom + 4, MIDDLE)
    canvas.bottom += 14
    equal_share = _("Equal shares: 1/{count}", count=len(analysis.titles))
    canvas.add_legend(
        [
            LegendEntry(_("Rises along the axis"), BOX_SYMBOL, "area", BLUE),
            LegendEntry(_("Falls along the axis"), BOX_SYMBOL, "area", RED),
            LegendEntry(equal_share, LINE_SYMBOL, "limit", FOREGROUND),
        ]
    )
    canvas.caption.append(
        _(
            "Each bar is the part of an axis that a variable makes, on the side where the variable "
            "is high. Those that pass the dashed line give more than an equal share."
        )
    )
    if len(analysis.titles) > MAX_BARS:
        message = _("Only the {count} variables that contribute most are drawn.", count=MAX_BARS)
        canvas.caption.append(message)
    return canvas.build_figure(_("Contributions of the variables"))


def _draw_panel(canvas: Canvas, scale: Scale, axis: int, indices: list[int]) -> None:
    analysis, translator = canvas.analysis, canvas.translator
    canvas.add_text(format_axis_title(canvas, axis), scale(0), canvas.bottom + 13, MIDDLE, "bold")
    top = canvas.bottom + 24
    bottom, equal_share = top + ROW_HEIGHT * len(indices), 100 / len(analysis.titles)

    def format_vertical_lines(*xs: float) -> str:
        return "".join(f"M{x:.1f} {top}V{bottom}" for x in xs)

    ticks = scale.list_ticks(translator, 36)
    canvas.paths.append(Path(format_vertical_lines(*(x for x, _text in ticks)), "grid"))
    for x, text in ticks:
        add_tick_label(canvas, text.lstrip("−"), x, bottom)
    for row, index in enumerate(indices):
        y, name = top + ROW_HEIGHT * (row + 0.5), analysis.titles[index]
        share = analysis.model.variable_contrib[index, axis]
        is_positive = analysis.model.variable_coord[index, axis] >= 0
        bar = format_rectangle(scale(0), y - 6, (share if is_positive else -share) * scale.unit, 12)
        tooltip = (
            f"{normalize_whitespace(get_full_text(name))}\n{translator.format_number(share, '%')}"
        )
        canvas.paths.append(Path(bar, "area", BLUE if is_positive else RED, tooltip))
        canvas.add_text(name, scale.start - 8, y, END, max_width=MAX_NAME_WIDTH)
        canvas.add_text(
            translator.format_number(share, ".1f"), canvas.width - MARGIN, y, END, "faint"
        )
    canvas.paths.append(
        Path(format_vertical_lines(scale(-equal_share), scale(equal_share)), "limit", FOREGROUND)
    )
    canvas.paths.append(Path(format_vertical_lines(scale(0)), "circle"))
    canvas.bottom = bottom + 24
