"""The first lines of the report: how much the map shows, and what lies at each of its sides."""

from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.supplementary import compute_groups, compute_sup_columns
from ...analysis.titles import format_group_level
from ...figures.frame import format_axis_name
from ...figures.text import shorten_text
from ...messages import Message, _
from .. import categories, sentences
from ..fit_options import describe_fit_options
from ..tables import join_sentences
from ..view import Context, ReportView

# The negative and positive sides of the horizontal axis, then of the vertical one.
SIDES = [[("←", _("Left")), ("→", _("Right"))], [("↓", _("Bottom")), ("↑", _("Top"))]]


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [compute_groups, compute_sup_columns, *sentences.list_statistics(analysis)]


def build_context(view: ReportView) -> Context:
    analysis, model = view.analysis, view.analysis.model
    share = model.percent[view.shown_axes].sum()
    first_sentence = _("The map below shows {share:%} of the variance.", share=share)
    noise = sentences.describe_noise(view.results)
    cautions = [sentences.describe_slight_axis(analysis, axis) for axis in view.shown_axes]
    return {
        "lead": sentences.ONE_LINE if model.rank == 1 else join_sentences(first_sentence, noise),
        "recommended_count": analysis.recommended_components
        if model.rank > 1 and analysis.features.method != "mca" and not noise
        else None,
        "notes": [
            *categories.explain_percentages(analysis, view.shown_axes),
            *filter(None, cautions),
        ],
        "size": join_sentences(
            sentences.describe_size(analysis), *describe_fit_options(view.results)
        ),
        "axes": [
            {
                "name": format_axis_name(axis, model),
                "share": model.percent[axis],
                "ends": list(
                    zip(
                        sides,
                        describe_ends(view, axis),
                        categories.describe_ends(analysis, axis),
                        _describe_supplementary(view, axis),
                        strict=True,
                    )
                ),
            }
            for axis, sides in zip(view.plane_axes, SIDES, strict=True)
            if axis < model.rank
        ],
    }


def describe_ends(view: ReportView, axis: int) -> list[Message | str]:
    analysis = view.analysis
    if not analysis.features.has_named_features:
        if axis >= analysis.components:
            return ["", ""]
        top, bottom = sentences.get_extreme_rows(view.results, axis)
        high, low = sentences.get_axis_terms(view.results, axis)
        return [
            _("Texts with {terms}, like {row:q}", terms=terms, row=row)
            if terms
            else _("Rows like {row:q}", row=row)
            for terms, row in ((low, bottom), (high, top))
        ]
    positive_names, negative_names = sentences.list_correlated(analysis, axis)
    if not (positive_names or negative_names):
        return ["", ""]
    if sentences.describe_slight_axis(analysis, axis):
        return [
            _describe_contrast(negative_names, positive_names),
            _describe_contrast(positive_names, negative_names),
        ]
    return [
        _("High {columns}", columns=_truncate_names(high_names))
        if high_names
        else _("Low {columns}", columns=_truncate_names(low_names))
        for high_names, low_names in (
            (negative_names, positive_names),
            (positive_names, negative_names),
        )
    ]


def _describe_contrast(high: list[str], low: list[str]) -> Message:
    if not high:
        return _("Slightly low {columns}", columns=_truncate_names(low))
    if not low:
        return _("Slightly high {columns}", columns=_truncate_names(high))
    return _("High {high} relative to {low}", high=_truncate_names(high), low=_truncate_names(low))


def _truncate_names(names: list[str]) -> list[Message | str]:
    hidden_count = len(names) - sentences.MAX_NAMED_COLUMNS
    shown_names = [
        shorten_text(name, sentences.NAME_WIDTH)
        for name in names[: sentences.MAX_NAMED_COLUMNS + 1]
    ]
    if hidden_count <= 1:
        return [*shown_names]
    return [*shown_names[:-1], _("{count} others", count=hidden_count)]


def _describe_supplementary(view: ReportView, axis: int) -> list[list[Message]]:
    """What lies at each end without shaping the axis: categories and supplementary columns."""
    analysis = view.analysis
    low: list[Message] = []
    high: list[Message] = []
    # The category that colours the map comes first.
    for group in sorted(
        view.results[compute_groups], key=lambda group: group.name != view.options.color
    ):
        for messages, levels in zip(
            (high, low), sentences.list_notable_levels(analysis, group, axis), strict=True
        ):
            if levels:
                messages.append(format_group_level(analysis.get_title(group.name), levels))
        if low or high:
            break
    sup_columns = view.results[compute_sup_columns]
    for messages, sign in ((low, -1), (high, 1)):
        correlated_columns = [
            c for c in sup_columns if sign * c.cor[axis] >= sentences.STRONG_CORRELATION
        ]
        if names := [analysis.get_title(column.name) for column in correlated_columns]:
            messages.append(_("supplementary: high {columns}", columns=_truncate_names(names)))
    return [low, high]
