"""The method, step by step, with the analysed data."""

from dataclasses import replace

import numpy as np

from ... import figures
from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.model import FIRST_VARIABLES, compute_first_moments
from ...analysis.statistics.row import project_first_rows
from ...decomposition import Array, Model
from ...messages import Message, _
from ..fit_options import describe_imputation
from ..tables import (
    MAX_AXES,
    Column,
    Table,
    describe_hidden_axes,
    make_aligned_column,
    make_axis_columns,
)
from ..view import Context, ReportView
from .overview import build_eigenvalue_table


def list_statistics(analysis: Analysis) -> list[Statistic]:
    pair_statistics = figures.list_statistics("cloud") if len(analysis.variables) == 2 else []
    return [project_first_rows, compute_first_moments, *pair_statistics]


def build_context(view: ReportView) -> Context:
    analysis = view.analysis
    model, rows = analysis.model, view.results[project_first_rows]
    has_all_rows = len(rows) == analysis.row_counts.used
    titles = analysis.titles[:FIRST_VARIABLES]
    is_imputed = np.array([row.missing[:FIRST_VARIABLES] for row in rows])

    def build_grid(
        caption: Message, names: Column, matrix: Array, spec: str | None = None
    ) -> Table:
        columns = [
            make_aligned_column(title, values, 4) if spec is None else Column(title, values, spec)
            for title, values in zip(titles, matrix.T, strict=False)
        ]
        return Table(caption, [names, *columns])

    names, variables = (
        view.make_row_column([row.name for row in rows]),
        Column(_("Variable"), titles),
    )
    statistics = Column(_("Statistic"), [_("Mean"), _("Standard deviation")])
    moments = view.results[compute_first_moments]
    matrix = moments.correlation() if model.scale else moments.covariance(model.ddof)
    matrix_name = _("Correlation matrix") if model.scale else _("Covariance matrix")
    standardised_title = _("Centred and reduced") if model.scale else _("Centred")
    if analysis.features.levels:
        unit = model.unit[: len(titles)]
        matrix = moments.covariance(model.ddof) / unit / unit[:, None]
        matrix_name, standardised_title = _("Covariance matrix"), _("Centred and weighted")
    products = rows[0].split_coordinates(model)[:, 0]
    projection = [
        view.variable_names,
        make_aligned_column(standardised_title, rows[0].standardised, 5),
        Column(_("Eigenvector 1"), model.eigenvectors[:, 0], ".4f"),
        make_aligned_column(_("Product"), products, 5),
    ]
    row_caption = _("The rows") if has_all_rows else _("The first rows")
    is_pair = len(analysis.variables) == 2
    values = build_grid(row_caption, names, np.array([row.values for row in rows]), "")
    standardised = build_grid(
        standardised_title, names, np.array([row.standardised for row in rows])
    )
    return {
        "shown_columns": len(titles),
        "means": build_grid(_("Each column"), statistics, np.array([model.mean, model.sd]), ""),
        "imputation": describe_imputation(analysis),
        "values": _mark_imputed(view, values, is_imputed),
        "standardised": _mark_imputed(view, standardised, is_imputed),
        "matrix": build_grid(matrix_name, variables, matrix, ".3f" if model.scale else ".6g"),
        "eigenvalues": build_eigenvalue_table(analysis),
        "eigenvectors": Table(
            _("Eigenvectors"),
            [variables, *make_axis_columns(model.eigenvectors[: len(titles)], ".4f")],
            describe_hidden_axes(model.rank, min(model.component_count, MAX_AXES)),
        ),
        "row": rows[0],
        "projection": Table(
            _("Row {row:q} on axis 1", row=rows[0].name.label), projection
        ).truncate_rows(np.abs(products)),
        "closed_form": _describe_two_by_two(model, matrix) if is_pair else None,
        "cloud": view.draw_figure("cloud") if is_pair else None,
    }


def _mark_imputed(view: ReportView, table: Table, is_imputed: Array) -> Table:
    """`is_imputed` has the shape of the table without its column of row names."""

    def mark_column(column: Column, flags: Array) -> Column:
        texts = [view.translator.format_number(value, column.spec or "") for value in column.values]
        cells = [
            _("{value} (imputed)", value=text) if flag else text
            for text, flag in zip(texts, flags, strict=True)
        ]
        return Column(column.title, cells) if flags.any() else column

    names, *columns = table.columns
    return replace(table, columns=[names, *map(mark_column, columns, is_imputed.T, strict=True)])


def _describe_two_by_two(model: Model, matrix: Array) -> Context:
    (a, b), (_b, d) = matrix
    first, second = [*model.eigenvalues, 0.0][:2]
    return {
        "a": a,
        "b": b,
        "d": d,
        "trace": a + d,
        "determinant": first * second,  # a·d − b², without its cancellation
        "first": first,
        "second": second,
        "unit": model.eigenvectors[:, 0],
    }
