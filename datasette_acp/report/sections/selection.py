"""A box of the map: what its rows have in common, and the rows themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...analysis.result import Analysis
from ...analysis.statistics.classes import SIGNIFICANT_V_TEST
from ...analysis.statistics.selection import INSIDE, SelectedRow, Selection
from ...figures.text import shorten_text
from ...messages import _
from ..class_traits import describe_class, format_category, serialize_traits
from ..json_values import to_json_value
from ..tables import Column, Table, make_aligned_column
from ..view import Context, ReportView

TEXT_WIDTH = 700  # in a figure's pixels: about 120 letters


def build_context(view: ReportView, selection: Selection, rows: Sequence[SelectedRow]) -> Context:
    analysis, is_comparable = view.analysis, 0 < selection.count < selection.total_count
    tables = []
    if is_comparable and analysis.features.has_named_features and analysis.features.numeric_indices:
        tables.append(_build_variable_table(analysis, selection))
    if is_comparable and selection.traits.levels:
        tables.append(_build_category_table(analysis, selection))
    return {
        "selection": selection,
        "sentences": describe_class(analysis, selection.v_tests, selection.traits, INSIDE)
        if is_comparable
        else [],
        "tables": tables,
        "rows": _build_row_table(view, rows),
    }


def build_document(analysis: Analysis, selection: Selection) -> dict[str, Any]:
    variables = [
        {
            "name": analysis.variables[index],
            "mean": selection.means[index],
            "v_test": selection.v_tests[index],
        }
        for index in _sort_variables(analysis, selection)
    ]
    traits = serialize_traits(selection.traits, INSIDE)
    return to_json_value({"count": selection.count, "variables": variables, **traits})


def _sort_variables(analysis: Analysis, selection: Selection) -> list[int]:
    """The numeric ones: levels are among the categories."""
    order = np.argsort(-np.abs(selection.v_tests), kind="stable").tolist()
    return [index for index in order if index not in analysis.features.levels]


def _build_variable_table(analysis: Analysis, selection: Selection) -> Table:
    order = _sort_variables(analysis, selection)
    columns = [
        Column(_("Variable"), [analysis.titles[index] for index in order]),
        Column(_("Mean in the box"), selection.means[order], ""),
        Column(_("Overall mean"), selection.overall_means[order], ""),
        Column(_("v-test"), selection.v_tests[order], ".1f", SIGNIFICANT_V_TEST),
    ]
    return Table(_("Variables"), columns).truncate_rows(-np.arange(len(order)))


def _build_category_table(analysis: Analysis, selection: Selection) -> Table:
    levels = sorted(selection.traits.levels, key=lambda each: -np.nan_to_num(each.v_tests[INSIDE]))
    v_tests = np.array([each.v_tests[INSIDE] for each in levels])
    columns = [
        Column(_("Category"), [format_category(analysis, each) for each in levels]),
        Column(_("In the box"), [each.shares[INSIDE] for each in levels], "%"),
        Column(_("Overall"), [each.overall_share for each in levels], "%"),
        Column(_("v-test"), v_tests, ".1f", SIGNIFICANT_V_TEST),
    ]
    return Table(_("Categories"), columns).truncate_rows(np.abs(v_tests), is_in_json=False)


def _build_row_table(view: ReportView, rows: Sequence[SelectedRow]) -> Table:
    plane = view.on_plane
    columns = [view.make_row_column([row.name for row in rows])]
    for index, axis in enumerate(plane.plane_axes):
        title = _("Axis {axis}", axis=plane.analysis.model.format_axis(axis))
        columns.append(make_aligned_column(title, [row.coordinates[index] for row in rows]))
    if any(row.text and not row.text.startswith(row.name.label.rstrip("…")) for row in rows):
        columns.append(Column(_("Text"), [shorten_text(row.text, TEXT_WIDTH) for row in rows]))
    return Table(_("The rows"), columns)
