"""Each axis in words, with the tests behind them."""

from typing import Any

import numpy as np

from ...analysis.data import Statistic, on_rotation
from ...analysis.result import Analysis
from ...analysis.statistics.description import AxisDescription, describe_axes
from ...analysis.statistics.supplementary import compute_groups
from ...analysis.titles import format_group_level
from ...messages import Message, _
from .. import sentences
from ..tables import MAX_AXES, Column, Table, describe_hidden_axes
from ..view import Context, ReportView


def list_statistics(analysis: Analysis) -> list[Statistic]:
    statistics = [describe_axes, compute_groups, *sentences.list_statistics(analysis)]
    return [*statistics, *on_rotation(statistics)]


def build_context(view: ReportView) -> Context:
    return {
        "axes": _describe_axes(view),
        "hidden_axes": describe_hidden_axes(view.analysis.components),
        "rotated_axes": _describe_axes(view.on_rotation) if view.analysis.options.rotate else [],
    }


def _describe_axes(view: ReportView) -> list[Context]:
    return [_describe_axis(view, axis) for axis in view.results[describe_axes][:MAX_AXES]]


def _describe_axis(view: ReportView, described: AxisDescription) -> Context:
    analysis, axis = view.analysis, described.axis
    tables = []
    if (
        analysis.features.has_named_features and described.variables
    ) or analysis.options.sup_column:
        tables.append(_build_correlation_table(view, described))
    if described.categories:
        tables.append(_build_category_table(view, described))
    return {
        "number": axis + 1,
        "label": analysis.model.format_axis(axis),
        "sentences": [
            sentences.describe_axis(view.results, axis),
            *sentences.describe_categories(view.results, axis),
        ],
        "high": view.make_row_column([row for row, _coord in described.high_rows]),
        "low": view.make_row_column([row for row, _coord in described.low_rows]),
        "tables": tables,
        "flipped": sorted({*analysis.options.flip} ^ {axis + 1}) or [""],
    }


def _build_correlation_table(view: ReportView, described: AxisDescription) -> Table:
    get_title, has_names = view.analysis.get_title, view.analysis.features.has_named_features
    links = [link for link in described.variables if has_names or link.supplementary]
    names = [
        _("{name} (supplementary)", name=get_title(link.name))
        if link.supplementary
        else get_title(link.name)
        for link in links
    ]
    cor = np.array([link.cor for link in links])
    columns = [
        Column(_("Variable"), names),
        Column(_("Correlation"), cor, ".2f", sentences.STRONG_CORRELATION, bars=True),
        Column(_("p-value"), [link.p_value for link in links], "p"),
    ]
    caption = _(
        "Correlations with axis {axis}", axis=view.analysis.model.format_axis(described.axis)
    )
    return Table(caption, columns).truncate_rows(np.abs(cor))


def _build_category_table(view: ReportView, described: AxisDescription) -> Table:
    links, analysis = described.categories, view.analysis
    names: dict[tuple[str, Any], Message | str] = {
        (group.name, level.value): format_group_level(analysis.get_title(group.name), name)
        for group in view.results[compute_groups]
        for level, name in zip(group.levels, sentences.list_level_names(group), strict=True)
    }
    for index, (column, active) in analysis.features.levels.items():
        names[column, active.value] = analysis.titles[index]
    v_tests = np.array([link.v_test for link in links])
    columns = [
        Column(_("Category"), [names[link.group, link.value] for link in links]),
        Column(_("v-test"), v_tests, ".1f", sentences.SIGNIFICANT_V_TEST),
        Column(_("p-value"), [link.p_value for link in links], "p"),
    ]
    caption = _("Categories on axis {axis}", axis=view.analysis.model.format_axis(described.axis))
    return Table(caption, columns).truncate_rows(np.abs(v_tests))
