"""How much of each axis every column explains: η² for a category, r² for a number."""

import numpy as np

from ..analysis.titles import get_full_text
from ..messages import _
from .canvas import END, MARGIN, Canvas, Figure, Path, format_rectangle
from .frame import format_axis_title
from .levels import require_levels
from .palette import BLUE, LIGHT_BLUE
from .text import measure_width, normalize_whitespace

MAX_BARS = 8
ROW_HEIGHT = 18
MAX_INLINE_WIDTH = 220  # a wider title goes on its own line, above its bar
VALUE_WIDTH = 34


def draw_associations(canvas: Canvas) -> Figure:
    require_levels(canvas)
    analysis, number = canvas.analysis, canvas.translator.format_number
    titles = [analysis.get_title(name) for name in analysis.features.column_names]
    title_width = max(map(measure_width, titles))
    is_inline = title_width <= MAX_INLINE_WIDTH
    left, thickness = (MARGIN + title_width + 8, 12) if is_inline else (MARGIN, 6)
    full_length = canvas.width - MARGIN - VALUE_WIDTH - left
    for axis in (axis for axis in canvas.plane_axes if axis < analysis.model.rank):
        canvas.add_text(format_axis_title(canvas, axis), MARGIN, canvas.bottom + 14, css="bold")
        canvas.bottom += 24
        values = analysis.categories.associations[:, axis]
        for index in np.argsort(-values, kind="stable")[:MAX_BARS]:
            y, value = canvas.bottom + ROW_HEIGHT / 2, number(values[index], ".2f")
            if is_inline:
                canvas.add_text(titles[index], left - 8, y, END)
            else:
                canvas.add_text(titles[index], left, y, max_width=full_length)
            top = y - 6 if is_inline else y + 8
            tooltip = f"{normalize_whitespace(get_full_text(titles[index]))}\n{value}"
            bar = format_rectangle(left, top, full_length * values[index], thickness)
            canvas.paths += [
                Path(
                    format_rectangle(left, top, full_length, thickness),
                    "area poor",
                    LIGHT_BLUE,
                    tooltip,
                ),
                Path(bar, "area", BLUE, tooltip),
            ]
            canvas.add_text(value, canvas.width - MARGIN, y, END, "faint")
            canvas.bottom += ROW_HEIGHT if is_inline else ROW_HEIGHT + 9
    canvas.caption.append(
        _("Each bar is the share of an axis's variance that lies between a column's levels (η²).")
    )
    if analysis.features.method == "famd":
        canvas.caption.append(_("For a numeric column, it is the squared correlation."))
    if len(titles) > MAX_BARS:
        canvas.caption.append(_("Only the {count} strongest columns are drawn.", count=MAX_BARS))
    return canvas.build_figure(_("The columns behind each axis"))
