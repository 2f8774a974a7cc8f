"""The rows of a scatter plot, as linked marks over a density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import escape

from ..analysis.statistics.scatter import ScatterData
from ..decomposition import Array
from ..messages import Message, _
from .canvas import BOX_SYMBOL, LegendEntry
from .density import build_density_layer
from .frame import choose_number_format
from .geometry import Point
from .labels import Label
from .palette import FOREGROUND, LIGHT_BLUE
from .scatter import KEY_PLACEHOLDER, Mark, MarkerStyle, ScatterPlot
from .text import normalize_whitespace

MAX_FULLY_LABELLED_ROWS = 50
PARTIAL_LABEL_COUNT = 8
MAX_LARGE_MARKS = 500
MAX_LEADER_LENGTH = 62
# Every link repeats the query string. Past this total, the script builds links from keys.
MAX_LINK_BYTES = 160_000
RING = "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"


@dataclass
class PointStyles:
    """`codes`, by point, and `cell_codes`, by density cell, index `styles`."""

    styles: Sequence[MarkerStyle]
    codes: Array
    cell_codes: Array | None
    tooltip_suffixes: Sequence[str] = ()
    min_quality: float = 0  # a point of lower quality is faded
    found_rowids: Sequence[int] = ()


def make_plain_styles(scatter: ScatterData) -> PointStyles:
    cell_codes = np.zeros(scatter.density.counts.shape, dtype=int) if scatter.density else None
    return PointStyles([MarkerStyle()], np.zeros(len(scatter.names), dtype=int), cell_codes)


def count_labels(scatter: ScatterData) -> int:
    return scatter.count if scatter.count <= MAX_FULLY_LABELLED_ROWS else PARTIAL_LABEL_COUNT


def _choose_labelled_points(scatter: ScatterData, label_count: int) -> Sequence[int]:
    """The first points. In a panel, an entity's other periods would take most of the labels."""
    if scatter.entities is None or label_count >= scatter.count:
        return range(min(label_count, len(scatter.names)))
    first_indices: dict[object, int] = {}
    for index, entity in enumerate(scatter.entities):
        first_indices.setdefault(entity, index)
    return list(first_indices.values())[:label_count]


def list_legend_entries(scatter: ScatterData) -> list[LegendEntry]:
    by_flag = {
        "supplementary": LegendEntry(_("Supplementary row"), 0, "hollow", FOREGROUND),
        "imputed": LegendEntry(_("Row with imputed values"), RING, "imputed"),
    }
    entries = [entry for flag, entry in by_flag.items() if scatter.points[flag].any()]
    label = _("Density of all {count} rows", count=scatter.count)
    return (
        [LegendEntry(label, BOX_SYMBOL, "area", LIGHT_BLUE), *entries]
        if scatter.density
        else entries
    )


class RowMarks:
    """Create it before the plot's first label, so that every label avoids the marks."""

    def __init__(
        self, plot: ScatterPlot, scatter: ScatterData, styles: PointStyles, label_count: int
    ) -> None:
        """The found rows are labelled, then the first `label_count` others."""
        self._plot, self._scatter, self._styles = plot, scatter, styles
        self._is_fully_labelled = label_count >= scatter.count
        points, is_small = scatter.points, scatter.count <= MAX_FULLY_LABELLED_ROWS
        plot.mark_radius = 4.0 if is_small else 2.3 if len(scatter.names) > MAX_LARGE_MARKS else 3.0
        xs, ys = plot.frame.x(points["x"]).round(2), plot.frame.y(points["y"]).round(2)
        self._positions: list[Point] = list(zip(xs.tolist(), ys.tolist(), strict=True))
        self._is_found = np.isin(points["rowid"], styles.found_rowids)
        self._is_faded = (points["quality"] < styles.min_quality) & ~self._is_found
        self._label_indices: list[int] = [
            *np.flatnonzero(self._is_found).tolist(),
            *(i for i in _choose_labelled_points(scatter, label_count) if not self._is_found[i]),
        ]
        plot.labels.add_markers(self._positions, plot.mark_radius, is_primary=False)
        primary = [self._positions[index] for index in self._label_indices]
        plot.labels.add_markers(primary, plot.mark_radius, is_primary=True)

    def add_to_plot(self, axis_names: Sequence[Message | str]) -> None:
        plot, scatter, styles = self._plot, self._scatter, self._styles
        points, labelled = scatter.points, set(filter(self._add_label, self._label_indices))
        classes = np.select([points["supplementary"], self._is_faded], ["hollow", "poor"], "")
        rings = np.select([self._is_found, points["imputed"]], ["found", "imputed"], "")
        tooltips, hrefs = self._format_tooltips(axis_names), self._build_hrefs()
        marks: dict[int, list[Mark]] = {}
        rows = zip(styles.codes.tolist(), classes.tolist(), rings.tolist(), strict=True)
        for index, (code, css, ring_css) in reversed(list(enumerate(rows))):
            is_labelled, key = index in labelled, scatter.names[index].key
            # Among many points, an outline shows which one a label names.
            css = css or ("named" if is_labelled and not self._is_fully_labelled else "")
            x, y = self._positions[index]
            mark = Mark(x, y, tooltips[index], key, hrefs.get(index), css, ring_css, is_labelled)
            marks.setdefault(code, []).append(mark)
        # Small groups are drawn last, on top.
        codes = sorted(marks, key=lambda code: -len(marks[code]))
        plot.mark_groups = [(styles.styles[code], marks[code]) for code in codes]
        if scatter.density is not None and styles.cell_codes is not None:
            colours = [(style.colour, style.level) for style in styles.styles]
            plot.density = build_density_layer(
                plot.frame, scatter.density, styles.cell_codes, colours
            )

    def _add_label(self, index: int) -> bool:
        plot, position, is_found = self._plot, self._positions[index], self._is_found[index]
        has_ring = is_found or self._scatter.points["imputed"][index]
        label = Label(
            self._scatter.names[index].label,
            position,
            plot.get_outward_angle(position),
            offset=plot.mark_radius + (4 if has_ring else 0),
            css="bold" if is_found else "faint" if self._is_faded[index] else "",
            max_leader_length=math.inf if is_found else MAX_LEADER_LENGTH,
        )
        return plot.labels.add_label(label)

    def _format_tooltips(self, axis_names: Sequence[Message | str]) -> list[str]:
        translator, frame = self._plot.canvas.translator, self._plot.frame
        columns: list[Sequence[str]] = [
            [normalize_whitespace(name.label) for name in self._scatter.names]
        ]
        for name, axis, scale in zip(axis_names, "xy", (frame.x, frame.y), strict=True):
            prefix = f"\n{translator.translate(name)} = "
            spec = choose_number_format((scale.high - scale.low) / 500)
            values = self._scatter.points[axis].tolist()
            columns.append([prefix + translator.format_number(value, spec) for value in values])
        if suffixes := self._styles.tooltip_suffixes:
            columns.append(suffixes)
        return list(map("".join, zip(*columns, strict=True)))

    def _build_hrefs(self) -> dict[int, str | None]:
        canvas, names = self._plot.canvas, self._scatter.names
        if not (template := canvas.links.row(KEY_PLACEHOLDER)):
            return {}
        max_count = max(MAX_LINK_BYTES // len(escape(template)), 1)
        indices = list(dict.fromkeys([*self._label_indices, *range(len(names))]))
        if len(indices) > max_count:
            self._plot.row_url_template = template
            message = _(
                "Without JavaScript, only the {count} most extreme rows are links.", count=max_count
            )
            canvas.caption.append(message)
        return {index: canvas.links.row(names[index].key) for index in indices[:max_count]}


def describe_density(scatter: ScatterData) -> list[Message]:
    if scatter.density is None:
        return []
    message = _(
        "The shading counts all {count} rows: the darker a cell, the more it holds (up to "
        "{most}). {points} rows, the most extreme among them, are also drawn as points.",
        count=scatter.count,
        most=int(scatter.density.counts.max()),
        points=len(scatter.names),
    )
    return [message]
