"""The variables: what they contribute, how they correlate, and their rotation."""

import numpy as np

from ... import figures
from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.model import compute_adequacy
from ...analysis.statistics.supplementary import compute_sup_columns
from ...decomposition import Array, inference
from ...messages import Message, _
from .. import categories
from ..sentences import STRONG_CORRELATION
from ..tables import MAX_AXES, Column, Table, describe_hidden_axes, make_axis_columns
from ..view import Context, ReportView
from . import rotation

FIGURES = ("contributions", "biplot", "correlations")
CATEGORY_FIGURES = ("associations", "levels")
# Near-collinearity inflates the partial correlations, which lowers KMO whatever the factors.
COLLINEAR_EIGENVALUE = 0.01


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [
        compute_sup_columns,
        compute_adequacy,
        *rotation.list_statistics(analysis),
        *figures.list_statistics(*_list_figures(analysis)),
    ]


def _list_figures(analysis: Analysis) -> tuple[str, ...]:
    return CATEGORY_FIGURES if analysis.features.levels else FIGURES


def build_context(view: ReportView) -> Context:
    analysis = view.analysis
    model, kept_count = analysis.model, analysis.components
    numeric = analysis.features.numeric_indices
    importance = model.variable_cos2[:, :kept_count].sum(axis=1)

    def build_table(caption: Message, matrix: Array, spec: str, bold_from: float) -> Table:
        columns = [view.variable_names, *make_axis_columns(matrix[:, :kept_count], spec, bold_from)]
        return Table(caption, columns).select_rows(numeric).truncate_rows(importance[numeric])

    tables = [
        build_table(_("Correlations with the axes"), model.variable_cor, ".2f", STRONG_CORRELATION),
        build_table(_("Quality of representation (cos²)"), model.variable_cos2, ".2f", 0.5),
        build_table(_("Contributions"), model.variable_contrib, "%", 100 / len(importance)),
    ]
    tables = tables if numeric else []
    if analysis.features.levels:
        tables = categories.list_level_tables(analysis) + tables
    if sup_columns := view.results[compute_sup_columns]:
        columns = [
            Column(_("Variable"), [analysis.get_title(column.name) for column in sup_columns]),
            *make_axis_columns(
                np.array([column.cor[:kept_count] for column in sup_columns]),
                bold_from=STRONG_CORRELATION,
            ),
        ]
        tables.append(Table(_("Correlations of the supplementary columns"), columns))
    adequacy = view.results[compute_adequacy]
    return {
        "figures": {name: view.draw_figure(name) for name in _list_figures(analysis)},
        "associations": categories.build_association_table(
            view, list(range(min(kept_count, MAX_AXES)))
        )
        if analysis.features.levels
        else None,
        "tables": tables,
        "hidden_axes": describe_hidden_axes(kept_count),
        "adequacy": adequacy,
        "is_collinear": adequacy and model.correlation_eigenvalues[-1] < COLLINEAR_EIGENVALUE,
        "kmo": adequacy and _build_kmo_table(view, adequacy),
        **rotation.build_context(view),
    }


def _build_kmo_table(view: ReportView, adequacy: inference.Adequacy) -> Table:
    columns = [view.variable_names, Column(_("KMO"), adequacy.kmo_by_variable, ".2f")]
    return Table(_("KMO of each variable"), columns).truncate_rows(-adequacy.kmo_by_variable)
