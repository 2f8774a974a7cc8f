"""The outliers page."""

from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.outliers import Outlier, compute_outliers
from ...messages import Message, _
from ..tables import Column, Table, make_aligned_column
from ..view import Context, ReportView


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [compute_outliers]


def build_context(view: ReportView) -> Context:
    analysis, urls, outliers = view.analysis, view.urls, view.results[compute_outliers]
    worst = outliers.most_extreme
    columns = [
        view.make_row_column([row.name for row in worst]),
        Column("T²", [row.t2 for row in worst], ".1f", outliers.t2_limit),
    ]
    explanations = [
        Column(_("Behind T²"), [_format_shares(analysis, row, row.t2_columns) for row in worst])
    ]
    if outliers.has_residual:
        residuals = [row.residual for row in worst]
        columns.append(
            make_aligned_column(_("Residual"), residuals, bold_from=outliers.residual_limit)
        )
        explanations.append(
            Column(
                _("Behind the residual"),
                [_format_shares(analysis, row, row.residual_columns) for row in worst],
            )
        )
    if analysis.features.has_named_features:
        columns += explanations
    if urls:
        actions = [_("Set aside") if not row.is_supplementary else _("Not fitted") for row in worst]
        links = [
            None
            if row.is_supplementary
            else urls.get_sup_row_url(analysis, row.name.key, "/outliers")
            for row in worst
        ]
        columns.append(Column(_("Refit"), actions, links=links))
    return {
        "outliers": outliers,
        "plot": view.draw_figure("outliers"),
        "worst": Table(_("The most unusual rows"), columns),
    }


def _format_shares(analysis: Analysis, row: Outlier, columns: list[tuple[str, float]]) -> Message:
    parts = [
        _("{column} (imputed, {share:.0f}%)", column=analysis.get_title(name), share=share)
        if name in row.imputed_columns
        else _("{column} ({share:.0f}%)", column=analysis.get_title(name), share=share)
        for name, share in columns
    ]
    return _("{columns}", columns=parts)
