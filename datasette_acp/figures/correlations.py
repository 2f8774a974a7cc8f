"""The correlation matrix as a heatmap, with related variables side by side."""

import math
from dataclasses import replace

import numpy as np

from ..analysis.statistics.model import compute_ordered_correlations
from ..decomposition import Array
from ..messages import _
from .canvas import END, MARGIN, MIDDLE, WIDTH, Canvas, Figure, Path, format_rectangle
from .density import CellPath, DensityLayer, build_cell_transform, encode_runs
from .palette import DIVERGING
from .text import LINE_HEIGHT, measure_width, normalize_whitespace

MAX_LABELLED_VARIABLES = 32
MAX_NAME_WIDTH = 120
MAX_CELL_SIZE = 56
MIN_NUMBERED_CELL_SIZE = 29


def draw_correlations(canvas: Canvas) -> Figure:
    analysis, translator = canvas.analysis, canvas.translator
    ordered = canvas.results[compute_ordered_correlations]
    matrix, count = ordered.matrix, len(ordered.variables)
    names = [analysis.titles[index] for index in ordered.variables]
    name_width = min(max(map(measure_width, names)), MAX_NAME_WIDTH)
    left = MARGIN + name_width + 5
    cell_size = min((canvas.width - MARGIN - left) / count, MAX_CELL_SIZE)
    if cell_size < LINE_HEIGHT and count <= MAX_LABELLED_VARIABLES:
        cell_size, canvas.width = LINE_HEIGHT, math.ceil(left + LINE_HEIGHT * count + MARGIN)
    left += (canvas.width - MARGIN - left - cell_size * count) / 2
    bottom, stride = MARGIN + cell_size * count, math.ceil(LINE_HEIGHT / cell_size - 1e-9)
    for index in range(stride // 2, count - (stride - 1) // 2, stride):
        middle = (index + 0.5) * cell_size
        canvas.add_text(names[index], left - 5, MARGIN + middle, END, max_width=MAX_NAME_WIDTH)
        canvas.add_text(
            names[index],
            left + middle,
            bottom + 5,
            END,
            max_width=MAX_NAME_WIDTH,
            is_horizontal=False,
        )
    steps = np.rint((matrix + 1) / 2 * (len(DIVERGING) - 1)).astype(int)
    layer = None
    if count <= MAX_LABELLED_VARIABLES:
        _add_cells(canvas, matrix, steps, names, left, cell_size)
    else:
        cell_paths = [CellPath(d, DIVERGING[step]) for step, d in encode_runs(steps).items()]
        layer = DensityLayer(build_cell_transform(left, MARGIN, cell_size, cell_size), cell_paths)
        for index, name in enumerate(names):
            band = format_rectangle(left, MARGIN + index * cell_size, cell_size * count, cell_size)
            canvas.paths.append(Path(band, "band", tooltip=normalize_whitespace(name)))
    canvas.bottom = bottom + name_width + 10
    canvas.add_colour_ramp(
        _("Correlation"), DIVERGING, translator.format_number(-1), translator.format_number(1)
    )
    _add_caption(canvas, count, stride)
    figure = canvas.build_figure(_("Correlations between the variables"), layer=layer)
    return replace(figure, is_wide=canvas.width > WIDTH)


def _add_cells(
    canvas: Canvas, matrix: Array, steps: Array, names: list[str], left: float, cell_size: float
) -> None:
    short_names = [normalize_whitespace(name)[:40] for name in names]
    for (row, column), r in np.ndenumerate(matrix):
        x, y, value = (
            left + column * cell_size,
            MARGIN + row * cell_size,
            canvas.translator.format_number(r, ".2f"),
        )
        tooltip = f"{short_names[row]} × {short_names[column]}\nr = {value}"
        square = format_rectangle(x, y, cell_size - 1, cell_size - 1)
        canvas.paths.append(Path(square, "area", DIVERGING[steps[row, column]], tooltip))
        if cell_size >= MIN_NUMBERED_CELL_SIZE and row != column:
            css = "value light" if abs(r) > 0.7 else "value"
            canvas.add_text(value, x + (cell_size - 1) / 2, y + cell_size / 2, MIDDLE, css)
            if canvas.texts[-1].width > cell_size - 3:
                canvas.texts[-1] = canvas.texts[-1]._replace(
                    x=round(x + 1, 1), width=round(cell_size - 3, 1)
                )


def _add_caption(canvas: Canvas, count: int, stride: int) -> None:
    canvas.caption.append(
        _(
            "A blue cell joins two variables that rise together, and a red one two that move "
            "against each other. Families of related variables show as blocks along the diagonal."
        )
    )
    if count < len(canvas.analysis.titles):
        message = _(
            "Only the {count} variables that the kept axes represent best are drawn.", count=count
        )
        canvas.caption.append(message)
    if stride > 1:
        message = _(
            "One name in {count} is written: point at a line to read its own.", count=stride
        )
        canvas.caption.append(message)
