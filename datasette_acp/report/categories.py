"""The sentences and tables of an analysis whose categories shape the axes."""

import numpy as np

from ..analysis.result import Analysis
from ..analysis.statistics.classes import SIGNIFICANT_V_TEST
from ..decomposition import Array
from ..messages import Message, _, ngettext
from .tables import Column, Table, make_axis_columns
from .view import ReportView

NAMED_LEVELS = 3
MAX_END_CHARACTERS = 150  # past this, one level fewer is named
# A level describes an axis from this fraction of the axis's strongest correlation.
NOTABLE_FRACTION = 0.5


def describe_method(analysis: Analysis) -> Message:
    features, rows = analysis.features, analysis.row_counts.used
    if features.method == "mca":
        return _(
            "{rows} rows and {count} categorical columns were analysed, by multiple "
            "correspondence analysis (MCA).",
            rows=rows,
            count=len(features.column_names),
        )
    return ngettext(
        "{rows} rows and {columns} columns, {count} of them categorical, were analysed by factor "
        "analysis of mixed data (FAMD).",
        "{rows} rows and {columns} columns, {count} of them categorical, were analysed by factor "
        "analysis of mixed data (FAMD).",
        len(features.level_indices),
        rows=rows,
        columns=len(features.column_names),
    )


def explain_percentages(analysis: Analysis, axes: list[int]) -> list[Message]:
    if analysis.features.method != "mca":
        return []
    model = analysis.model
    message = _(
        "An MCA's percentages are low by construction: its {levels} levels spread the variance "
        "over {dimensions} dimensions, and no axis could hold more than {most:%}.",
        levels=len(analysis.variables),
        dimensions=analysis.features.dimension_count,
        most=100 / model.trace,
    )
    if model.trace < 2:  # with binary columns the bound is uninformative
        message = _(
            "An MCA's percentages tend to be low: its {levels} levels spread the variance over "
            "{dimensions} dimensions.",
            levels=len(analysis.variables),
            dimensions=analysis.features.dimension_count,
        )
    if (corrected := analysis.categories.corrected_percent) is None:
        return [message]
    correction = _(
        "Benzécri's correction, which errs on the high side, gives this plane {share:%}.",
        share=corrected[axes].sum(),
    )
    return [message, correction]


def list_end_levels(analysis: Analysis, axis: int) -> tuple[list[int], list[int]]:
    """The levels that contribute most to the positive end of an axis, and to the negative one."""
    model, levels = analysis.model, analysis.features.levels
    cor = model.variable_cor[:, axis]
    order = sorted(levels, key=lambda index: -model.variable_contrib[index, axis])

    def list_side(sign: int) -> list[int]:
        # In an MCA nothing else describes an end, so each is evaluated separately.
        strongest = (sign * cor).max() if analysis.features.method == "mca" else np.abs(cor).max()
        notable_indices = [
            index for index in order if sign * cor[index] >= NOTABLE_FRACTION * strongest
        ]
        length = sum(len(analysis.titles[index]) for index in notable_indices[:NAMED_LEVELS])
        return notable_indices[: NAMED_LEVELS - (length > MAX_END_CHARACTERS)]

    return (list_side(1), list_side(-1)) if levels else ([], [])


def describe_ends(analysis: Analysis, axis: int) -> list[list[tuple[str, str]]]:
    """For the negative end, then the positive one: each level's column title and its own name."""
    levels = analysis.features.levels
    return [
        [(analysis.get_title(levels[i].column), analysis.level_names[i]) for i in indices]
        for indices in reversed(list_end_levels(analysis, axis))
    ]


def build_association_table(view: ReportView, axes: list[int]) -> Table:
    analysis = view.analysis
    values = analysis.categories.associations[:, axes]
    columns = [Column(_("Column"), analysis.column_titles)] + [
        Column(_("Axis {axis}", axis=analysis.model.format_axis(axis)), column, ".2f", 0.25)
        for axis, column in zip(axes, values.T, strict=True)
    ]
    caption = _("η² of each column")
    if analysis.features.method == "famd":
        caption = _("η² of each categorical column, and r² of each numeric one")
    return Table(caption, columns).truncate_rows(values.sum(axis=1))


def build_plane_level_table(view: ReportView) -> Table:
    analysis, axes = view.analysis, view.shown_axes
    categories, indices = analysis.categories, list(analysis.features.levels)
    columns = _list_level_columns(analysis)
    for axis in axes:
        label = analysis.model.format_axis(axis)
        coord, contrib, v_test = (
            matrix[indices, axis]
            for matrix in (categories.coord, categories.contrib, categories.v_test)
        )
        columns += [
            Column(_("Coordinate {axis}", axis=label), coord, ".2f"),
            Column(_("Contribution {axis}", axis=label), contrib, "%"),
            Column(_("v-test {axis}", axis=label), v_test, ".1f", SIGNIFICANT_V_TEST),
        ]
    importance = categories.contrib[indices][:, axes].sum(axis=1)
    return Table(_("Levels on this plane"), columns).truncate_rows(importance)


def list_level_tables(analysis: Analysis) -> list[Table]:
    """One table for each measure, over the kept axes."""
    categories, indices = analysis.categories, list(analysis.features.levels)
    importance = categories.contrib[indices, : analysis.components].sum(axis=1)

    def build_table(caption: Message, matrix: Array, spec: str, bold_from: float) -> Table:
        axes = make_axis_columns(matrix[indices, : analysis.components], spec, bold_from)
        return Table(caption, [*_list_level_columns(analysis), *axes]).truncate_rows(importance)

    even_share = 100 / len(analysis.variables)
    return [
        build_table(_("Coordinates of the levels"), categories.coord, ".2f", np.inf),
        build_table(_("Contributions of the levels"), categories.contrib, "%", even_share),
        build_table(_("Quality of the levels (cos²)"), categories.cos2, ".2f", 0.5),
        build_table(_("v-tests of the levels"), categories.v_test, ".1f", SIGNIFICANT_V_TEST),
    ]


def _list_level_columns(analysis: Analysis) -> list[Column]:
    indices = list(analysis.features.levels)
    return [
        Column(_("Level"), [analysis.titles[index] for index in indices]),
        Column(_("Share of rows"), 100 * analysis.model.mean[indices], "%"),
    ]
