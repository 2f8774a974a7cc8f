"""The rows in the order of one axis: a composite index."""

import numpy as np

from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.bootstrap import compute_intervals
from ...analysis.statistics.ranking import RankedRow, Ranking, compute_ranking
from ...figures.intervals import describe_resampling
from ...messages import Message, _
from .. import categories, sentences
from ..tables import Column, Table, make_aligned_column
from ..view import Context, ReportView
from . import headline


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [compute_ranking, compute_intervals, *sentences.list_statistics(analysis)]


def build_context(view: ReportView) -> Context:
    ranking, analysis = view.results[compute_ranking], view.analysis
    form = view.form.with_choices("periods", reversed(ranking.periods))
    return {
        "ranking": ranking,
        "share": analysis.model.percent[ranking.axis],
        "top": _describe_top(view, ranking.axis),
        "caution": sentences.describe_noise(view.results)
        or sentences.describe_slight_axis(analysis, ranking.axis),
        "table": _build_table(view, ranking),
        "interval_notes": _describe_intervals(view, ranking),
        "form": form.with_values(period=ranking.period, orient=analysis.options.orient),
    }


def _describe_top(view: ReportView, axis: int) -> str:
    levels, _low_levels = categories.list_end_levels(view.analysis, axis)
    parts = [headline.describe_ends(view, axis)[1], *(view.analysis.titles[i] for i in levels)]
    return " · ".join(map(view.translator.translate, filter(None, parts)))


def _describe_intervals(view: ReportView, ranking: Ranking) -> list[Message]:
    if isinstance(ranking.intervals, Message):
        return [ranking.intervals]
    if not (intervals := view.results[compute_intervals]):
        return []
    meaning = _(
        "An interval shows how far a rank moves when the axis is refitted on each resample."
    )
    return [describe_resampling(intervals), *([meaning] if intervals.has_enough_units else [])]


def _build_table(view: ReportView, ranking: Ranking) -> Table:
    analysis, rows = view.analysis, ranking.rows
    columns = [
        view.make_row_column([row.name for row in rows]),
        Column(_("Rank"), [row.rank for row in rows], "d"),
        make_aligned_column(_("Score"), [row.score for row in rows], 4),
        Column(_("Percentile"), np.array([row.percentile for row in rows]), ".1f"),
    ]
    if isinstance(bounds := ranking.intervals, np.ndarray) and np.isfinite(bounds).any():
        ranges = [_("{low} to {high}", low=a, high=b) for a, b in bounds.astype(int).tolist()]
        columns.insert(2, Column(_("95% interval"), ranges))
    if analysis.features.has_named_features:
        columns.append(Column(_("Main drivers"), [_describe_drivers(view, row) for row in rows]))
    if len({row.is_supplementary for row in rows}) > 1:
        flags = [_("Yes") if row.is_supplementary else "" for row in rows]
        columns.append(Column(_("Supplementary"), flags))
    caption = _("{count} rows, highest score first", count=ranking.row_count)
    if ranking.period is not None:
        caption = _(
            "{count} rows in {period}, highest score first",
            count=ranking.row_count,
            period=ranking.period,
        )
    return Table(caption, columns)


def _describe_drivers(view: ReportView, row: RankedRow) -> str:
    def describe_driver(variable: int, is_above_mean: bool) -> Message | str:
        title = view.analysis.titles[variable]
        if variable in view.analysis.features.levels:
            return title
        return (
            _("high {column}", column=title) if is_above_mean else _("low {column}", column=title)
        )

    # A level's name may have commas.
    separator = " · " if view.analysis.features.levels else ", "
    return separator.join(view.translator.translate(describe_driver(*each)) for each in row.drivers)
