"""One row explained."""

from itertools import compress

import numpy as np

from ...analysis.result import MAX_LABEL, Analysis
from ...analysis.statistics.row import ProjectedRow, RowExplanation
from ...decomposition import Array
from ...figures import HighlightedRow
from ...messages import Message, _, choose_distinct_format
from ..tables import (
    MAX_ROWS,
    Column,
    Table,
    describe_hidden_axes,
    make_aligned_column,
    make_axis_name_column,
    truncate_names,
)
from ..view import Context, ReportView

NAMED_PULLS = 3
# Below this fraction of the terms in its direction, a coordinate is mostly cancellation.
MIN_NET_PULL = 1 / 3


def build_context(view: ReportView, explanation: RowExplanation) -> Context:
    plane, row, other = view.on_plane, explanation.row, explanation.other
    axes, model = plane.shown_axes, plane.analysis.model
    on_plane = row.split_coordinates(model)[:, axes]
    has_names = view.analysis.features.has_named_features
    highlights = [
        HighlightedRow(shown_row.name.label, model.project(shown_row.standardised))
        for shown_row in (row, other)
        if shown_row
    ]
    return {
        "row": row,
        "row_map": view.draw_figure("rows", highlights),
        "timeline": view.draw_timeline(),
        "other_cells": _build_other_cell_table(explanation),
        "period": explanation.period,
        **_describe_distances(explanation),
        "plane_cos2": 100 * model.compute_row_quality(row.standardised[None], axes)[0],
        "positions": [
            _describe_position(plane.analysis, row, axis, on_plane[:, index])
            for index, axis in enumerate(axes)
        ],
        "values": _build_value_table(plane, row, on_plane) if has_names else None,
        "coordinates": _build_coordinate_table(view, row),
        "neighbours": _build_neighbour_table(view, explanation),
        "other": other,
        "comparison": _build_comparison_table(view, row, other, explanation.d2_terms)
        if other and has_names
        else None,
        "d2": other and explanation.d2_terms.sum(),
    }


def _describe_distances(explanation: RowExplanation) -> Context:
    measures, (t2_limit, residual_limit) = explanation.row.measures, explanation.limits
    t2, residual, messages = measures["t2"], measures["residual"], []
    if np.isfinite(t2_limit):
        spec = choose_distinct_format(t2, t2_limit, 3, "g")
        message = _(
            "Its T² is {t2:{spec}}, for a limit of {limit:{spec}}.",
            t2=t2,
            limit=t2_limit,
            spec=spec,
        )
        messages.append(message)
    if np.isfinite(residual_limit):
        message = _(
            "Its residual is {residual:{spec}}, for a limit of {limit:{spec}}.",
            residual=residual,
            limit=residual_limit,
            spec=choose_distinct_format(residual, residual_limit, 3, "g"),
        )
        messages.append(message)
    return {"is_outlier": t2 > t2_limit or residual > residual_limit, "distances": messages}


def _describe_position(analysis: Analysis, row: ProjectedRow, axis: int, parts: Array) -> Message:
    coord = parts.sum()
    fields = {"coord": coord, "axis": analysis.model.format_axis(axis)}
    if not coord:
        return _("It is at the centre of axis {axis}.", **fields)
    if not analysis.features.has_named_features:
        return _(
            "It is at {coord:.3g} on axis {axis}, where the standard deviation is {sd:.3g}.",
            sd=np.sqrt(analysis.model.inertia[axis]),
            **fields,
        )
    signed_terms = analysis.features.sum_by_column(parts) * np.sign(coord)
    fields["causes"] = _list_causes(analysis, row, signed_terms)
    if abs(coord) < MIN_NET_PULL * signed_terms[signed_terms > 0].sum():
        return _(
            "It is at {coord:.3g} on axis {axis}: the pull of {causes} is largely offset by "
            "{opposed}.",
            opposed=_list_causes(analysis, row, -signed_terms),
            **fields,
        )
    return _("It is at {coord:.3g} on axis {axis}, mainly because of {causes}.", **fields)


def _list_causes(analysis: Analysis, row: ProjectedRow, signed_terms: Array) -> list[Message]:
    """The levels and values with the largest positive `signed_terms` (one per column)."""
    own_features, titles = analysis.features.list_own_features(row.values), analysis.titles
    levels: list[str] = []
    high: list[str] = []
    low: list[str] = []
    imputed: list[str] = []
    for column in np.argsort(-signed_terms, kind="stable")[:NAMED_PULLS]:
        index = own_features[column]
        if signed_terms[column] <= 0.2 * signed_terms.max():
            break
        if index in analysis.features.levels:
            levels.append(titles[index])
        elif row.missing[index]:
            imputed.append(titles[index])
        else:
            (high if row.standardised[index] > 0 else low).append(titles[index])
    return [
        *(_("{name:q}", name=level) for level in levels),
        *([_("high values of {columns:q}", columns=high)] if high else []),
        *([_("low values of {columns:q}", columns=low)] if low else []),
        *([_("imputed values of {columns:q}", columns=imputed)] if imputed else []),
    ]


def _format_values(view: ReportView, row: ProjectedRow) -> list[Message | str]:
    """For each column: the row's level, or its number."""
    analysis = view.analysis

    def format_value(index: int) -> Message | str:
        if row.missing[index]:
            return _("missing, imputed")
        if index not in analysis.features.levels:
            return view.translator.format_number(row.values[index], ".7g")
        cell = row.stored[index]
        name = _("(missing)") if cell in (None, "") else str(cell)[:MAX_LABEL]
        if row.values[index] != 1:
            return _("{level} (unseen in the fit)", level=name)
        return name if analysis.features.levels[index].level.pooled else analysis.level_names[index]

    return list(map(format_value, analysis.features.list_own_features(row.values)))


def _build_level_value_table(view: ReportView, row: ProjectedRow, on_plane: Array) -> Table:
    analysis = view.analysis
    signed_terms = analysis.features.sum_by_column(on_plane)
    columns = [
        Column(_("Column"), analysis.column_titles),
        Column(_("Value"), _format_values(view, row)),
        *(
            make_aligned_column(
                _("Pull on axis {axis}", axis=analysis.model.format_axis(axis)), axis_terms
            )
            for axis, axis_terms in zip(view.shown_axes, signed_terms.T, strict=True)
        ),
    ]
    return Table(_("Its values"), columns).truncate_rows(np.abs(signed_terms).sum(axis=1))


def _build_value_table(view: ReportView, row: ProjectedRow, on_plane: Array) -> Table:
    if view.analysis.features.levels:
        return _build_level_value_table(view, row, on_plane)
    model = view.analysis.model
    stored = [
        _("missing, imputed") if is_missing else str(cell)[:40]
        for cell, is_missing in zip(row.stored, row.missing, strict=False)
    ]
    is_transformed = view.analysis.features.titles != view.analysis.variables or row.missing.any()
    columns = [
        view.variable_names,
        *([Column(_("In the table"), stored)] if is_transformed else []),
        Column(_("As analysed") if is_transformed else _("Value"), row.values, ".7g"),
        Column(_("Mean"), model.mean, ""),
        make_aligned_column(_("Standardised") if model.scale else _("Centred"), row.standardised),
        *(
            make_aligned_column(
                _("Pull on axis {axis}", axis=model.format_axis(axis)), on_plane[:, index]
            )
            for index, axis in enumerate(view.shown_axes)
        ),
    ]
    return Table(_("Its values"), columns).truncate_rows(np.abs(row.standardised))


def _build_other_cell_table(explanation: RowExplanation) -> Table:
    cells = explanation.other_cells
    return Table(
        _("Its other columns"),
        [Column(_("Column"), list(cells)), Column(_("Value"), list(cells.values()))],
    )


def _build_coordinate_table(view: ReportView, row: ProjectedRow) -> Table:
    model = view.analysis.model
    count = min(MAX_ROWS, model.component_count)
    columns = [
        make_axis_name_column(count),
        make_aligned_column(_("Coordinate"), row.coord[:count]),
        Column("cos²", row.cos2[:count], ".3f", 0.5),
        make_aligned_column(_("Contribution (%)"), row.contrib[:count]),
    ]
    return Table(_("Its place on each axis"), columns, describe_hidden_axes(model.rank, count))


def _build_neighbour_table(view: ReportView, explanation: RowExplanation) -> Table:
    assert view.urls is not None
    row, neighbours = explanation.row, explanation.neighbours
    links = [
        view.urls.build_url(f"/row/{row.name.key}", compare=name.key) for name, _d2 in neighbours
    ]
    columns = [
        view.make_row_column([name for name, _d2 in neighbours]),
        make_aligned_column("d²", [d2 for _name, d2 in neighbours], 4),
        Column(_("Comparison"), [_("Compare")] * len(neighbours), links=links),
    ]
    return Table(_("Its nearest neighbours"), columns)


def _build_comparison_table(
    view: ReportView, row: ProjectedRow, other: ProjectedRow, terms: Array
) -> Table:
    if view.analysis.features.levels:
        terms = view.analysis.features.sum_by_column(terms)
        value_columns = [
            Column(_("Column"), view.analysis.column_titles),
            *(Column(each.name.label, _format_values(view, each)) for each in (row, other)),
            make_aligned_column(_("Squared difference"), terms, 4),
        ]
        return Table(_("Their values"), value_columns).truncate_rows(terms)
    columns = [
        view.variable_names,
        make_aligned_column(row.name.label, row.standardised, 4),
        make_aligned_column(other.name.label, other.standardised, 4),
        make_aligned_column(_("Squared difference"), terms, 4),
    ]
    is_scaled = view.analysis.model.scale
    caption = _("Their standardised values") if is_scaled else _("Their centred values")
    imputed = list(compress(view.analysis.titles, row.missing | other.missing))
    note = _("Imputed in one of these rows: {columns}.", columns=truncate_names(imputed))
    return Table(caption, columns, note if imputed else None).truncate_rows(terms)
