"""Totals that no label announces: it is blank, as ROLLUP writes it, unknown or absent."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...messages import _, ngettext
from ..decisions import Decision
from ..profile import Profile
from ..row_exclusions import RowCondition
from ..text_columns import MAX_UNPROBED_ROWS, contains_labels
from .summary_checks import MIN_ROWS_FOR_ONE_MATCH
from .summary_labels import SummaryLabel
from .summary_rows import (
    KIND,
    TOTAL_KIND,
    build_conditions,
    confirm_summary_labels,
    find_sum_of_all_rows,
    has_dominant_value,
    identify_row,
    list_summed_columns,
    read_labelled_rows,
)

BLANK_CELLS = (None, "", " ")
MAX_LABEL_COLUMNS = 4
# In sparse counts, an ordinary row often equals the sum of one or two others.
MAX_SPARSE_COUNT = 5
MIN_EXACT_COLUMNS = 3


def exclude_unlabelled_totals(profile: Profile) -> Iterator[Decision]:
    """A blank cell is weak evidence, so only sums count, in two columns or more."""
    names = _list_evidence_columns(profile)
    is_large = profile.dataset.max_row_count > MAX_UNPROBED_ROWS
    if len(names) < 2 or (is_large and not has_dominant_value(profile, names, min_columns=2)):
        return
    if not (labels := _find_blank_labels(profile, names)):
        return
    with np.errstate(all="ignore"):
        groups, rows, trailing = read_labelled_rows(profile, names, labels)
        confirmed = confirm_summary_labels(groups, rows, trailing, known_labels=set())
        total = find_sum_of_all_rows(groups, rows)
    if sum(not confirmed.isdisjoint(row.labels) for row in rows) > 1:
        ordered = [label for label in labels if label in confirmed]
        conditions = build_conditions(ordered)
        count = profile.count_rows(conditions)
        message = ngettext(
            "{count} row with a blank {column:q} adds up other rows and was left out.",
            "{count} rows with a blank {column:q} add up other rows and were left out.",
            count,
            column=ordered[-1].column,
        )
        if count:
            yield Decision.exclude_rows(KIND, count, message, conditions)
    elif total and (count := profile.count_rows(conditions := identify_row(profile, total, names))):
        message = _(
            "The row with a blank {column:q} is the sum of the others and was left out.",
            column=total.labels[0].column,
        )
        yield Decision.exclude_rows(TOTAL_KIND, count, message, conditions)


def exclude_exact_total(profile: Profile) -> Iterator[Decision]:
    """Whatever its label, a row that is exactly the sum of the others in half of the columns."""
    if profile.is_disabled(TOTAL_KIND):
        return
    columns = [profile.statistics[name] for name in _list_evidence_columns(profile)]
    maxima = {
        column.name: column.maximum
        for column in columns
        if column.observed_count > MIN_ROWS_FOR_ONE_MATCH
        and math.isclose(2 * column.maximum, column.total)
    }
    if len(maxima) < max(MIN_EXACT_COLUMNS, len(columns) / 2):
        return
    names = list(maxima)
    rowids = [
        rowid
        for block in profile.scan_result.column_store.iter_blocks()
        for rowid in block.rowids[
            (block.read_numbers(names) == [*maxima.values()]).all(axis=1)
        ].tolist()
    ]
    if len(rowids) != 1:
        return
    ((first, second),) = profile.dataset.fetch_cells(rowids, names[:2])
    conditions = (RowCondition(names[0], (first,), within=RowCondition(names[1], (second,))),)
    if count := profile.count_rows(conditions):
        message = _(
            "One row is exactly the sum of the others in columns such as {columns:q}, and was "
            "left out.",
            columns=names[:MIN_EXACT_COLUMNS],
        )
        yield Decision.exclude_rows(KIND, count, message, conditions)


def _list_evidence_columns(profile: Profile) -> list[str]:
    return [
        name
        for name in list_summed_columns(profile)
        if not (
            (column := profile.statistics[name]).is_integer
            and column.is_within(0, MAX_SPARSE_COUNT)
        )
    ]


def _find_blank_labels(profile: Profile, names: Sequence[str]) -> list[SummaryLabel]:
    """The blank cells of the first columns of text or integers, where most cells are filled."""
    columns = [
        name
        for name, sample in profile.sample.columns.items()
        if contains_labels(sample) and (name not in names or profile.statistics[name].is_integer)
    ][:MAX_LABEL_COLUMNS]
    labels = [
        SummaryLabel(column, cell, "sum", is_bare=False)
        for column in columns
        for cell in BLANK_CELLS
    ]
    if not labels:
        return []
    rows = profile.dataset.rows
    tests = [RowCondition(x.column, (x.text,)).to_sql(rows.columns.__getitem__) for x in labels]
    counts = ", ".join(f"total({test})" for test in tests)
    ((row_count, *blank_counts),) = profile.dataset.fetch_rows(
        f"select count(*), {counts} {rows.build_from_clause()}"
    )
    return [
        label
        for label, count in zip(labels, blank_counts, strict=True)
        if 0 < count < row_count / 2
    ]
