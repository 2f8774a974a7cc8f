"""The part of the variables page about rotated components and the reliability of their items."""

import numpy as np

from ...analysis.data import Statistic, on_rotation
from ...analysis.result import Analysis
from ...analysis.statistics import reliability
from ...analysis.statistics.reliability import Scale, Scales, compute_shown_reliability
from ...messages import Message, _
from .. import sentences
from ..tables import MAX_AXES, Column, Table
from ..view import Context, ReportView

NAMED_ITEMS = 8


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [compute_shown_reliability, *on_rotation(sentences.list_statistics(analysis))]


def build_context(view: ReportView) -> Context:
    analysis, scales = view.analysis, view.results[compute_shown_reliability]
    return {
        "rotation": _describe_rotation(view) if analysis.options.rotate else None,
        "reliability": scales and _describe_reliability(analysis, scales),
        "offers_reliability": _has_items(analysis),
    }


def _has_items(analysis: Analysis) -> bool:
    return analysis.features.has_named_features and reliability.supports_reliability(analysis)


def _describe_rotation(view: ReportView) -> Context:
    analysis, rotated = view.analysis, view.on_rotation.results
    model, axes = analysis.rotated_model, range(min(analysis.components, MAX_AXES))
    names = [model.format_axis(axis) for axis in axes]
    correlations = [
        Column(name, model.rotation.correlation[axes, axis], ".2f")
        for axis, name in enumerate(names)
    ]
    return {
        "sentences": [sentences.describe_axis(rotated, axis) for axis in axes],
        "loadings": _build_loadings_table(analysis),
        "correlations": Table(
            _("Correlations between the rotated axes"), [Column(_("Axis"), names), *correlations]
        ),
    }


def _build_loadings_table(analysis: Analysis) -> Table:
    loadings = reliability.compute_standardised_loadings(analysis)
    largest = np.abs(loadings).max(axis=1)
    order = np.lexsort([-largest, reliability.assign_items(loadings)])
    columns = [
        Column(
            _("RC{axis} ({share:%})", axis=axis + 1, share=analysis.rotated_model.percent[axis]),
            values,
            ".2f",
            sentences.STRONG_CORRELATION,
            faded_below=reliability.MIN_LOADING,
        )
        for axis, values in enumerate(loadings[order].T[:MAX_AXES])
    ]
    names = Column(_("Variable"), [analysis.titles[index] for index in order])
    return Table(_("Rotated loadings"), [names, *columns]).truncate_rows(largest[order])


def _describe_reliability(analysis: Analysis, scales: Scales) -> Context:
    overall_scale, shown_scales = scales.overall, scales.by_component
    by_component = [
        Column(_("Axis"), [scale.name.upper() for scale in shown_scales]),
        Column("α", [scale.reliability.alpha for scale in shown_scales], ".2f", 0.7),
        Column(_("Items"), [_list_items(analysis, scale) for scale in shown_scales]),
    ]
    if_dropped = overall_scale.reliability.alpha_if_dropped
    by_item = [
        Column(_("Variable"), _list_item_names(analysis, overall_scale)),
        Column(_("α without it"), if_dropped, ".3f", overall_scale.reliability.alpha),
    ]
    return {
        "alpha": overall_scale.reliability.alpha,
        "by_component": Table(_("Each axis's items as a scale"), by_component),
        "by_item": Table(_("α without each variable"), by_item).truncate_rows(if_dropped),
    }


def _list_item_names(analysis: Analysis, scale: Scale) -> list[Message | str]:
    return [
        _("{name} (reversed)", name=analysis.titles[item]) if is_reversed else analysis.titles[item]
        for item, is_reversed in zip(scale.items, scale.reliability.is_reversed, strict=True)
    ]


def _list_items(analysis: Analysis, scale: Scale) -> Message:
    names = _list_item_names(analysis, scale)
    if len(names) > NAMED_ITEMS + 1:
        names[NAMED_ITEMS:] = [_("{count} others", count=len(names) - NAMED_ITEMS)]
    return _("{columns}", columns=names) if names else _("None")
