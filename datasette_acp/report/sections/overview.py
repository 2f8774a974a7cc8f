"""The first page: what the data shows, how many axes matter, and what was left out."""

import numpy as np

from ... import figures
from ...analysis.data import Statistic, on_plane
from ...analysis.result import Analysis
from ...analysis.statistics.bootstrap import Intervals, compute_intervals
from ...analysis.statistics.model import Retention, compute_retention
from ...analysis.statistics.variable_order import find_variable_order
from ...figures.intervals import describe_resampling
from ...figures.text import shorten_text
from ...messages import Message, Translator, _
from .. import categories, sentences
from ..tables import (
    MAX_AXES,
    Column,
    Table,
    describe_hidden_axes,
    make_aligned_column,
    make_axis_name_column,
)
from ..view import Context, ReportView
from . import headline, vector_sizes

FORMULA_TERMS = 12
NAMED_COLUMNS = 30


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [
        compute_retention,
        *on_plane(headline.list_statistics(analysis)),
        *figures.list_statistics("rows", "timeline", "circle", "scree"),
        *vector_sizes.list_statistics(analysis),
    ]


def build_context(view: ReportView) -> Context:
    analysis, retention = view.analysis, view.results[compute_retention]
    intervals = view.results[compute_intervals]
    return {
        "headline": headline.build_context(view.on_plane),
        "row_map": view.draw_figure("rows"),
        "circle": view.draw_figure("circle") if _has_circle(analysis) else None,
        "active_categories": _describe_categories(view) if analysis.features.levels else None,
        "category_offer": _build_category_suggestion(view)
        if analysis.category_candidates
        else None,
        "timeline": view.draw_timeline(),
        "loadings": view.draw_figure("loadings") if find_variable_order(analysis) else None,
        "scree": view.draw_figure("scree"),
        "rules": _build_retention_table(retention, analysis),
        "truncation": sentences.describe_truncation(analysis),
        "close_axes": sentences.describe_close_axes(retention),
        "eigenvalues": build_eigenvalue_table(analysis, intervals),
        "resampling": intervals and describe_resampling(intervals),
        "variables": _build_variable_table(view.on_plane),
        "formulas": [
            _list_formula_terms(analysis, axis, view.translator)
            for axis in range(min(analysis.components, MAX_AXES))
        ],
        "scores_urls": {each: view.get_scores_url(each) for each in ("csv", "json")},
        "hidden_axes": describe_hidden_axes(analysis.components),
        "vector_sizes": vector_sizes.build_vector_sizes(view),
        "matched": analysis.row_counts.matched,
        "dropped": analysis.list_dropped_rows(),
        "excluded_columns": _group_by_reason(analysis, view.translator),
    }


def _has_circle(analysis: Analysis) -> bool:
    features = analysis.features
    has_arrows = features.numeric_indices or analysis.options.sup_column
    return features.has_named_features and bool(has_arrows)


def _describe_categories(view: ReportView) -> Context:
    plane = view.on_plane
    return {
        "level_map": view.draw_figure("levels"),
        "associations": view.draw_figure("associations"),
        "tables": [
            categories.build_association_table(plane, plane.shown_axes),
            categories.build_plane_level_table(plane),
        ],
    }


def _build_category_suggestion(view: ReportView) -> Context | None:
    if view.urls is None:
        return None
    analysis, names = view.analysis, view.analysis.category_candidates
    groups = view.options.group and ([n for n in view.options.group if n not in names] or [""])
    url = view.urls.build_url(
        column=analysis.options.column,
        categorical=names,
        group=groups or None,
        # A publisher's default may be 0, which categories cannot take.
        scale=None if analysis.model.scale else 1,
    )
    titles = [shorten_text(analysis.get_title(name), sentences.NAME_WIDTH) for name in names]
    shown_titles = titles if len(titles) <= sentences.MAX_NAMED_COLUMNS else titles[:2]
    return {
        "url": url,
        "count": len(names),
        "columns": [_("{name:q}", name=t) for t in shown_titles]
        + ([_("{count} others", count=len(names) - 2)] if shown_titles != titles else []),
    }


def build_eigenvalue_table(analysis: Analysis, intervals: Intervals | None = None) -> Table:
    model = analysis.model
    title, values = _("Eigenvalue"), model.eigenvalues
    columns = [
        make_axis_name_column(model.component_count),
        # Unscaled, they can differ by many powers of ten.
        make_aligned_column(title, values, 5) if model.scale else Column(title, values, ""),
        Column(_("Share"), model.percent, "%"),
        Column(_("Cumulative"), model.cumulative_percent, "%"),
    ]
    if intervals and intervals.has_enough_units:
        ranges = [
            "" if np.isnan(low) else _("{low:%} to {high:%}", low=low, high=high)
            for low, high in intervals.percent.tolist()
        ]
        columns.insert(3, Column(_("95% interval"), ranges))
    return Table(_("Eigenvalues"), columns).truncate_rows(model.eigenvalues)


def _build_retention_table(retention: Retention, analysis: Analysis) -> Table:
    rules = [
        (_("Reach 80% of the variance"), retention.eighty_percent),
        (_("Kaiser: above the mean eigenvalue"), retention.kaiser),
        (_("Broken stick: above a random split"), retention.broken_stick),
        (_("Parallel analysis: above random data"), retention.parallel_analysis),
    ]
    if analysis.features.levels:
        del rules[-1]
    if (corrected := analysis.categories.corrected_percent) is not None:
        count = int((corrected.cumsum() < 80).sum()) + 1
        rules.append((_("Reach 80% after Benzécri's correction"), count))
    columns = [
        Column(_("Rule"), [name for name, _count in rules]),
        Column(_("Axes"), [np.nan if count is None else count for _name, count in rules], ".0f"),
    ]
    return Table(_("Rules, which often disagree"), columns)


def _build_variable_table(view: ReportView) -> Table:
    model, axes = view.analysis.model, view.shown_axes
    columns = [view.variable_names]
    for axis in axes:
        number, cor = model.format_axis(axis), model.variable_cor[:, axis]
        columns += [
            Column(_("Correlation {axis}", axis=number), cor, ".2f", 0.5, bars=True),
            Column(_("cos² {axis}", axis=number), model.variable_cos2[:, axis], ".2f"),
            Column(_("Contribution {axis}", axis=number), model.variable_contrib[:, axis], "%"),
        ]
    numeric = view.analysis.features.numeric_indices
    table = Table(_("Variables on this plane"), columns).select_rows(numeric)
    return table.truncate_rows(model.variable_cos2[:, axes].sum(axis=1)[numeric])


def _list_formula_terms(
    analysis: Analysis, axis: int, translator: Translator
) -> list[tuple[str, str]]:
    """The largest terms, as (signed coefficient, variable)."""
    weights = analysis.model.eigenvectors[:, axis]
    largest = np.sort(np.argsort(-np.abs(weights), kind="stable")[:FORMULA_TERMS])
    terms = []
    for index in largest:
        sign = "−" if weights[index] < 0 else "+"
        magnitude = translator.format_number(abs(weights[index]), ".3f")
        terms.append((f"{sign} {magnitude}", analysis.titles[index]))
    terms[0] = (terms[0][0].removeprefix("+ "), terms[0][1])
    return terms + [("+ …", "")] * (len(weights) > FORMULA_TERMS)


def _group_by_reason(analysis: Analysis, translator: Translator) -> list[Message]:
    columns: dict[str, list[str]] = {}
    for decision in analysis.excluded_columns:
        name = analysis.describe_column(decision.column)
        columns.setdefault(translator.translate(decision.message), []).append(name)
    return [
        _("{columns:q} — {why}.", columns=names, why=reason_text)
        if len(names) <= NAMED_COLUMNS
        else _(
            "{count} columns, such as {columns:q} — {why}.",
            count=len(names),
            columns=names[:3],
            why=reason_text,
        )
        for reason_text, names in columns.items()
    ]
