"""The variable that colours the rows of a map, and its legend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..analysis.result import MAX_LABEL
from ..analysis.statistics.plane import Plane
from ..decomposition import Array
from ..messages import Message, _
from ..parsing.json_objects import format_json_object
from ..scan.column_store import Level
from .canvas import Canvas, LegendEntry
from .marks import PointStyles, make_plain_styles
from .palette import GREY, RAMP, get_colour, get_shape
from .scatter import MarkerStyle
from .text import normalize_whitespace


def format_level(level: Level, labels: Mapping[Any, str]) -> Message | str:
    value = labels.get(level.value, level.value)
    if value is None:
        return _("(missing)")
    text = value.hex() if isinstance(value, bytes) else format_json_object(str(value))
    return normalize_whitespace(text)[:MAX_LABEL]


def list_level_names(canvas: Canvas, plane: Plane) -> list[str]:
    colouring, translate = plane.colouring, canvas.translator.translate
    if colouring.kind == "cluster":
        return [
            f"{level.value}: {terms}"
            if (terms := colouring.labels.get(level.value))
            else translate(_("Cluster {number}", number=level.value))
            for level in colouring.levels
        ]
    return [translate(format_level(level, colouring.labels)) for level in colouring.levels]


def get_level_url(canvas: Canvas, plane: Plane, code: int) -> str | None:
    colouring = plane.colouring
    if colouring.kind != "group":
        return None
    return canvas.links.level(colouring.name, colouring.levels[code])


def assign_colours(canvas: Canvas, plane: Plane) -> PointStyles:
    if plane.colouring.levels:
        return _assign_level_colours(canvas, plane)
    return (
        make_plain_styles(plane.scatter)
        if plane.colouring.kind == "none"
        else _assign_value_colours(canvas, plane)
    )


def _assign_level_colours(canvas: Canvas, plane: Plane) -> PointStyles:
    scatter, names = plane.scatter, list_level_names(canvas, plane)
    styles = [MarkerStyle(get_colour(code), get_shape(code), code) for code in range(len(names))]
    codes = scatter.points["colour"].astype(int)
    cell_levels = (
        scatter.density.colour_values[scatter.density.counts > 0].tolist()
        if scatter.density
        else []
    )
    entries = [
        LegendEntry(
            names[code],
            styles[code].shape,
            "",
            styles[code].colour,
            code,
            get_level_url(canvas, plane, code),
        )
        for code in sorted({*codes.tolist(), *cell_levels})
    ]
    canvas.add_legend(entries, canvas.analysis.get_title(plane.colouring.name))
    cell_codes = None if scatter.density is None else scatter.density.colour_values
    return PointStyles(styles, codes, cell_codes, [f"\n{names[code]}" for code in codes.tolist()])


def _assign_value_colours(canvas: Canvas, plane: Plane) -> PointStyles:
    scatter, number = plane.scatter, canvas.translator.format_number
    colour_values, is_quality = scatter.points["colour"], plane.colouring.kind == "cos2"
    name = (
        "cos²"
        if is_quality
        else normalize_whitespace(canvas.analysis.get_title(plane.colouring.name))
    )
    low, high = (0.0, 1.0) if is_quality else scatter.colour_range

    def quantise_values(values: Array) -> Array:
        step = np.clip((values - low) / (high - low or 1) * len(RAMP), 0, len(RAMP) - 1)
        return np.nan_to_num(step, nan=len(RAMP)).astype(int)

    canvas.add_colour_ramp(name, RAMP, number(low), number(high))
    cell_codes = None if scatter.density is None else quantise_values(scatter.density.colour_values)
    if np.isnan(colour_values).any():
        canvas.add_legend([LegendEntry(_("No value"), get_shape(6), "", GREY)])
    tooltip_suffixes = (
        []
        if is_quality
        else [f"\n{name} = {number(colour_value)}" for colour_value in colour_values.tolist()]
    )
    return PointStyles(
        [*map(MarkerStyle, RAMP), MarkerStyle(GREY, get_shape(6))],
        quantise_values(colour_values),
        cell_codes,
        tooltip_suffixes,
    )
