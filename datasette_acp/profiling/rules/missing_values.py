"""Rows with no observed value, and columns whose missing values would cost too many rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...messages import ngettext
from ...scan.column_store import ColumnStatistics
from ..decisions import Adjustment, Decision
from ..profile import Profile
from ..validation import ExcludedColumn

NO_VALUES = "no_values"
SPARSE_SHARE = 0.5


def is_sparse(column: ColumnStatistics, empty_row_count: int = 0) -> bool:
    return column.missing_count - empty_row_count > SPARSE_SHARE * (
        column.row_count - empty_row_count
    )


def exclude_incomplete_columns(profile: Profile) -> Iterator[Decision]:
    """Rows with no observed value count against no column."""
    names = [column.name for column in profile.default_columns]
    reasons = _find_incomplete_columns(profile, names, 0)
    if reasons and not (profile.vector or profile.is_disabled(NO_VALUES)):
        adjusted = _find_incomplete_columns(profile, names, count_empty_rows(profile, names))
        kept_columns = [name for name in names if name not in adjusted]
        if adjusted.keys() != reasons.keys() and len(kept_columns) >= 2:
            reasons = adjusted
            yield from _drop_empty_rows(profile, kept_columns)
    yield Decision(excluded=[ExcludedColumn.from_reason(*item) for item in reasons.items()])


def drop_empty_rows(profile: Profile) -> Iterator[Decision]:
    """Imputation would put such a row at the centre of the map."""
    names = profile.numeric_columns
    if (
        profile.options.missing != "drop"
        and not profile.drops_empty_rows
        and names == profile.active
    ):
        yield from _drop_empty_rows(profile, names)


def _drop_empty_rows(profile: Profile, names: Sequence[str]) -> Iterator[Decision]:
    if count := count_empty_rows(profile, names):
        message = ngettext(
            "{count} row has no value in any analysed column and was left out.",
            "{count} rows have no value in any analysed column and were left out.",
            count,
        )
        yield Decision(Adjustment(NO_VALUES, NO_VALUES, (), count, message), drops_empty_rows=True)
    else:
        # A later row may be empty.
        yield Decision(drops_empty_rows=not profile.is_disabled(NO_VALUES))


def restore_columns(profile: Profile) -> Iterator[Decision]:
    """With fewer than two columns, restore counters and flags, then the fullest sparse columns."""
    if profile.is_explicit or profile.vector or len(profile.active) >= 2:
        return
    yield Decision(restored=profile.list_excluded("counter", "flag"))
    kept_columns, sparse = profile.numeric_columns, profile.list_excluded("sparse")
    if len(profile.active) < 2 and sparse:
        sparse = _sort_by_missing_count(profile, sparse)
        complete_counts = _count_complete_rows(profile, kept_columns + sparse)[len(kept_columns) :]
        restored_count = int(
            (complete_counts > profile.statistics[sparse[0]].observed_count / 2).sum()
        )
        yield Decision(restored=sparse[:restored_count])


def _find_incomplete_columns(
    profile: Profile, names: Sequence[str], empty_row_count: int
) -> dict[str, str]:
    """Sparse columns, then the least filled until half of the rows are complete or two remain."""
    statistics = profile.statistics
    reasons = {name: "sparse" for name in names if is_sparse(statistics[name], empty_row_count)}
    order = _sort_by_missing_count(profile, [name for name in names if name not in reasons])
    required_rows = (profile.scan_result.column_store.row_count - empty_row_count) / 2
    missing_count = sum(statistics[name].missing_count - empty_row_count for name in order)
    if profile.options.missing == "drop" and not profile.vector and missing_count > required_rows:
        kept_count = int((_count_complete_rows(profile, order) >= required_rows).sum())
        reasons |= dict.fromkeys(order[max(kept_count, 2) :], "gappy")
    return reasons


def _sort_by_missing_count(profile: Profile, names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: (profile.statistics[name].missing_count, name))


def count_empty_rows(profile: Profile, names: Sequence[str]) -> int:
    if not names or not all(profile.statistics[name].missing_count for name in names):
        return 0
    blocks = profile.scan_result.column_store.iter_blocks()
    return sum(int(np.isnan(block.read_numbers(names)).all(axis=1).sum()) for block in blocks)


def _count_complete_rows(profile: Profile, order: Sequence[str]) -> np.ndarray:
    """How many rows have no missing value in the first 1, 2, 3… of these columns."""
    counts = np.zeros(len(order), dtype=int)
    for block in profile.scan_result.column_store.iter_blocks():
        is_complete = np.ones(block.row_count, dtype=bool)
        for index, column in enumerate(block.read_numbers(order).T):
            is_complete &= ~np.isnan(column)
            counts[index] += np.count_nonzero(is_complete)
    return counts
