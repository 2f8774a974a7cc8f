"""What the analysis shows, in words."""

import numpy as np

from ..analysis.data import Statistic
from ..analysis.result import Analysis, Results
from ..analysis.statistics.classes import SIGNIFICANT_V_TEST
from ..analysis.statistics.description import describe_axes
from ..analysis.statistics.model import Retention, compute_retention
from ..analysis.statistics.supplementary import Group, compute_groups
from ..analysis.statistics.terms import compute_axis_terms
from ..decomposition import Array
from ..figures.colouring import format_level
from ..figures.text import shorten_text
from ..messages import Message, _, ngettext
from .categories import describe_method, list_end_levels
from .fit_options import describe_fit_options
from .tables import join_sentences

MAX_NAMED_COLUMNS, MAX_NAMED_TERMS = 3, 4
STRONG_CORRELATION = 0.5
# Fractions of an axis's largest correlation, or of a slight axis's largest weight, that are named.
NOTABLE_FRACTION, CONTRAST_FRACTION = 0.7, 0.4
# With many rows every category is significant, so require this offset too, in deviations.
NOTABLE_OFFSET = 0.4
NAME_WIDTH = 260  # in a figure's pixels: about 40 letters
ONE_LINE = _("The rows lie on one line: a single axis holds all the variance.")


def list_statistics(analysis: Analysis) -> list[Statistic]:
    """What `describe_axis` and `describe_noise` need."""
    if analysis.features.has_named_features:
        return [compute_retention]
    return [compute_retention, describe_axes, compute_axis_terms]


def describe_size(analysis: Analysis) -> Message:
    rows, width = analysis.row_counts.used, len(analysis.variables)
    if analysis.features.levels:
        return describe_method(analysis)
    if not analysis.features.has_named_features:
        return _("{rows} vectors of {count} dimensions were analysed.", rows=rows, count=width)
    return _("{rows} rows and {count} columns were analysed.", rows=rows, count=width)


def describe_truncation(analysis: Analysis) -> Message | None:
    model = analysis.model
    message = _(
        "Only the first {count} axes were computed, to save time. They hold {share:%} of the "
        "variance, and a rule that needs more axes gives no count.",
        count=model.component_count,
        share=model.cumulative_percent[-1],
    )
    return message if model.is_truncated else None


def describe_noise(results: Results) -> Message | None:
    """A caution if parallel analysis keeps no axis."""
    if results.analysis.model.rank == 1 or results[compute_retention].parallel_analysis != 0:
        return None
    return _(
        "No axis stands out from noise: with this many rows, random data would be as correlated."
    )


def describe_result(results: Results) -> list[Message]:
    """The headline for a terminal, which has no map."""
    analysis, model = results.analysis, results.analysis.model
    fit = [describe_size(analysis), *describe_fit_options(results)]
    if periods := analysis.options.fit_period:
        message = _(
            "The axes are fitted on {periods} alone, and the other periods are projected on them.",
            periods=periods,
        )
        fit.append(message)
    if model.rank == 1:
        return [*fit, ONE_LINE, describe_axis(results, 0)]
    share = model.cumulative_percent[1]
    shares = _("The first plane holds {share:%} of the variance.", share=share)
    if noise := describe_noise(results):
        shares = join_sentences(shares, noise)
    elif (count := analysis.recommended_components) and analysis.features.method != "mca":
        shares = ngettext(
            "The first plane holds {share:%} of the variance, and {count} axis reaches 80%.",
            "The first plane holds {share:%} of the variance, and {count} axes reach 80%.",
            count,
            share=share,
        )
    return [*fit, shares, describe_axis(results, 0), describe_axis(results, 1)]


def describe_axis(results: Results, axis: int) -> Message:
    """The variables at each end of an axis; for a vector, whose dimensions are unnamed, rows."""
    analysis = results.analysis
    values = {"axis": analysis.model.format_axis(axis), "share": analysis.model.percent[axis]}
    if not analysis.features.has_named_features:
        if axis >= analysis.components:
            return _("Axis {axis} holds {share:%} of the variance.", **values)
        top, bottom = get_extreme_rows(results, axis)
        high_terms, low_terms = get_axis_terms(results, axis)
        if high_terms and low_terms:
            return _(
                "Axis {axis} ({share:%}) runs from texts with {low} to texts with {high}.",
                low=low_terms,
                high=high_terms,
                **values,
            )
        return _(
            "Axis {axis} ({share:%}) runs from {low:q} to {high:q}.",
            low=bottom,
            high=top,
            **values,
        )
    high, low = (names[:MAX_NAMED_COLUMNS] for names in list_correlated(analysis, axis))
    if any(levels := list_end_levels(analysis, axis)):
        return _(
            "Axis {axis} ({share:%}) is high for {high}. It is low for {low}.",
            high=_list_traits([analysis.titles[index] for index in levels[0]], high, low),
            low=_list_traits([analysis.titles[index] for index in levels[1]], low, high),
            **values,
        )
    caution = describe_slight_axis(analysis, axis)
    values |= {"high": high, "low": low}
    if high and low and caution:
        message = _("Axis {axis} ({share:%}) sets {high:q} (high) against {low:q} (low).", **values)
    elif high and low:
        message = _(
            "Axis {axis} ({share:%}) rises with {high:q}, and falls with {low:q}.", **values
        )
    elif high:
        message = _("Axis {axis} ({share:%}) rises with {high:q}.", **values)
    else:
        message = _("Axis {axis} ({share:%}) falls with {low:q}.", **values)
    return join_sentences(message, caution)


def describe_slight_axis(analysis: Analysis, axis: int) -> Message | None:
    """A caution if no column follows the axis, and it explains less than one column in all."""
    cor, features = analysis.model.variable_cor[:, axis], analysis.features
    strongest = np.abs(cor).max()
    is_slight = strongest < STRONG_CORRELATION and (cor**2).sum() < 1
    if features.levels or not features.has_named_features or not is_slight:
        return None
    return _(
        "Axis {axis} is slight: its strongest correlation with a column is {cor:.2g}.",
        axis=analysis.model.format_axis(axis),
        cor=strongest,
    )


def get_axis_terms(results: Results, axis: int) -> list[list[Message]]:
    """The distinctive words of the axis's high end, then those of its low end."""
    extreme_terms = results[compute_axis_terms][axis]
    return [
        [_("{name:q}", name=term) for term in terms[:MAX_NAMED_TERMS]] for terms in extreme_terms
    ]


def _list_traits(levels: list[str], high: list[str], low: list[str]) -> list[Message]:
    """The levels at one end of an axis, and the numeric columns that are high or low there."""
    traits = [_("{name:q}", name=level) for level in levels]
    if high:
        traits.append(_("high values of {columns:q}", columns=high))
    elif low:
        traits.append(_("low values of {columns:q}", columns=low))
    return traits or [_("the other levels")]


def get_extreme_rows(results: Results, axis: int) -> list[str]:
    extreme_terms = results[describe_axes][axis]
    return [
        shorten_text(rows[0][0].label, NAME_WIDTH)
        for rows in (extreme_terms.high_rows, extreme_terms.low_rows)
    ]


def list_correlated(analysis: Analysis, axis: int) -> tuple[list[str], list[str]]:
    """Every variable that rises with an axis, and every one that falls, strongest first."""
    model = analysis.model
    strengths = model.variable_cor[:, axis]
    threshold = min(STRONG_CORRELATION, NOTABLE_FRACTION * np.abs(strengths).max())
    if describe_slight_axis(analysis, axis):
        # Such an axis is a contrast between columns: read its weights on the standardised columns.
        strengths = model.eigenvectors[:, axis] * model.sd / model.unit
        threshold = CONTRAST_FRACTION * np.abs(strengths).max()
    strengths = _mask_levels(analysis, strengths)
    return _split_by_sign(analysis.titles, strengths, threshold, limit=len(strengths))


def _mask_levels(analysis: Analysis, strengths: Array) -> Array:
    masked = strengths.copy()
    masked[list(analysis.features.levels)] = 0
    return masked


def list_notable_levels(analysis: Analysis, group: Group, axis: int) -> tuple[list, list]:
    categories = group.categories
    offsets = categories.coord[:, axis] / np.sqrt(analysis.model.inertia[axis])
    significant = np.abs(categories.v_test[:, axis]) >= SIGNIFICANT_V_TEST
    return _split_by_sign(
        list_level_names(group), np.where(significant, offsets, 0), NOTABLE_OFFSET
    )


def describe_categories(results: Results, axis: int) -> list[Message]:
    analysis, messages = results.analysis, []
    for group in results[compute_groups]:
        high, low = list_notable_levels(analysis, group, axis)
        names = {"group": analysis.get_title(group.name), "high": high, "low": low}
        if high and low:
            messages.append(_("In {group:q}, it sets {high} (high) against {low} (low).", **names))
        elif high:
            messages.append(_("In {group:q}, it is high for {high}.", **names))
        elif low:
            messages.append(_("In {group:q}, it is low for {low}.", **names))
    return messages


def describe_close_axes(retention: Retention) -> list[Message]:
    pairs = retention.close_axes
    if not pairs:
        return []
    message = _(
        "Too close to tell apart: axes {pairs}. Read each such pair as one plane, since "
        "another sample could turn one axis into the other.",
        pairs=[f"{axis + 1}–{axis + 2}" for axis in pairs],
    )
    return [message]


def list_level_names(group: Group) -> list[Message | str]:
    return [format_level(level, group.labels) for level in group.levels]


def _split_by_sign(
    names: list, strengths: Array, threshold: float, limit: int = MAX_NAMED_COLUMNS
) -> tuple[list, list]:
    """The first few names at the positive end, and at the negative one."""
    order = np.argsort(-np.abs(strengths), kind="stable")
    high, low = (order[sign * strengths[order] >= threshold][:limit] for sign in (1, -1))
    return [names[index] for index in high], [names[index] for index in low]
