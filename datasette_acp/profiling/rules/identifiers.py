"""Keys and row counters."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...parsing.columns import parse_cells
from ...scan.column_store import ColumnStatistics
from ...sources.dataset import Dataset
from ..decisions import Decision
from ..profile import Profile
from ..roles import get_key_role

MIN_COUNTER_ROWS = 5


def exclude_keys(profile: Profile) -> Iterator[Decision]:
    for column in profile.default_columns:
        if role := get_key_role(column.name, profile.dataset.schema):
            yield Decision.from_exclusions([column.name], role)


def exclude_counters(profile: Profile) -> Iterator[Decision]:
    integer_columns = [column for column in profile.default_columns if column.is_integer]
    for name, role in _find_identifiers(profile.dataset, integer_columns).items():
        yield Decision.from_exclusions([name], role)


def _find_identifiers(dataset: Dataset, columns: list[ColumnStatistics]) -> dict[str, str]:
    """Counters, and codes whose leading zeros a filter hides. A filter makes neither a variable."""
    filtered, has_rowid = bool(dataset.source.where), bool(dataset.schema.rowid)
    increasing = [
        c for c in columns if c.increasing_run and (c.increasing_run.follows_rowid or not has_rowid)
    ]
    if not (increasing or (filtered and columns)):
        return {}
    names = [column.name for column in columns]
    head_values, codes = {}, {}
    for name, cells in zip(names, zip(*dataset.fetch_head_cells(names), strict=True), strict=True):
        numbers, formats = parse_cells(cells)
        head_values[name] = numbers[np.isfinite(numbers)].tolist()
        if formats.is_zero_padded:
            codes[name] = "code"
    counters = {
        column.name
        for column in increasing
        if (has_rowid and column.observed_count >= MIN_COUNTER_ROWS)
        or _is_row_counter(head_values[column.name])
    }
    # A table sorted by one judge's ranking has others beside it; an id has none.
    last_rank = max([dataset.rowid_range[1], *map(len, head_values.values())])
    rankings = {c.name for c in columns if _is_ranking(c, head_values[c.name], last_rank)}
    if rankings - counters:
        counters -= rankings
    return {**dict.fromkeys(counters, "counter"), **codes}


def _is_row_counter(numbers: Sequence[float]) -> bool:
    """Enough numbers, which rise with every row and nearly fill their range."""
    if len(numbers) < MIN_COUNTER_ROWS or any(a >= b for a, b in pairwise(numbers)):
        return False
    return len(numbers) >= 0.8 * (numbers[-1] - numbers[0] + 1)


def _is_ranking(column: ColumnStatistics, head_values: Sequence[float], last_rank: float) -> bool:
    """Nearly distinct ranks, no larger than the table (give or take some deleted rows)."""
    if not head_values or len(set(head_values)) < 0.9 * len(head_values):
        return False
    # In a long table the first rows of any amount pass that test, but only ranks have their sum.
    rank_sum = column.observed_count * (column.observed_count + 1) / 2
    is_conclusive = (
        len(head_values) >= last_rank / 2 or abs(column.total - rank_sum) < rank_sum / 1000
    )
    return is_conclusive and min(head_values) >= 1 and max(head_values) <= 1.25 * last_rank
