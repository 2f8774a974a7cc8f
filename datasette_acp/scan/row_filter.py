"""Which rows of an unfiltered column store a dataset's filter selects."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..decomposition import Array
from ..sources.dataset import Dataset
from ..sources.row_mask import SELECTED, select_row_mask
from ..sqlite.authorizer import get_statement_usage
from ..sqlite.syntax import fold_identifier_case
from ..sqlite.timeouts import enforce_timeout
from .column_store import Block, ColumnStore

MAX_EXACT_INTEGER = 2**53
# A column filter such as "depth" > :p0, as Datasette writes it.
_COMPARISON = re.compile(r'(?:"(?P<quoted>[^"]+)"|\[(?P<bracketed>[^]]+)]) (?:[<>]=?|!?=) :(\w+)')
_NUMERIC_TYPE = re.compile("INT|REAL|FLOA|DOUB|NUM|BOOL", re.IGNORECASE)

type GetFlags = Callable[[Block], Array]  # a RowMask flag for each row


def make_row_filter(dataset: Dataset, store: ColumnStore) -> GetFlags | None:
    """None if the table's rowids are too sparse for a mask."""
    rows = dataset.rows
    if rows.mask is None and (column_filter := _parse_column_filter(dataset, store)):
        return column_filter.get_flags
    mask = rows.mask or select_row_mask(
        dataset.database, dataset.connection, dataset.source, rows.rowid, dataset.rowid_range
    )
    return (lambda block: mask.get_flags(block.rowids)) if mask else None


def has_exact_levels(dataset: Dataset, store: ColumnStore, name: str) -> bool:
    """Whether rows with one level code hold identical cells.

    Codes merge 1 with 1.0, which only an untyped column can hold together, and invalid texts.
    """
    if name not in store.plan.levels or (levels := store.get_levels(name)) is None:
        return False
    is_typed = bool(_NUMERIC_TYPE.search(dataset.schema.types[name]))
    return all(
        "\ufffd" not in cell if isinstance(cell, str) else is_typed or cell is None
        for level in levels
        for cell in level.stored
    )


@dataclass(frozen=True)
class _ColumnFilter:
    """Groups the rows that the filter cannot distinguish. SQLite then tests one row of each group.

    The table is not scanned, yet affinities and collations remain SQLite's.
    """

    dataset: Dataset
    level_columns: list[str]
    thresholds: list[tuple[str, float]]  # a numeric column, and a value that it is compared with

    def get_flags(self, block: Block) -> Array:
        groups = self._group_rows(block)
        representatives = np.full(groups.max() + 1, -1)
        representatives[groups] = np.arange(block.row_count)
        is_present = representatives >= 0
        rowids, rows = block.rowids[representatives[is_present]], self.dataset.rows
        from_clause = rows.build_from_clause(rows.build_rowid_test(rowids.tolist()))
        matches = self.dataset.fetch_rows(f"select {rows.rowid} {from_clause}")
        flags = np.zeros(len(representatives), np.uint8)
        flags[is_present] = SELECTED * np.isin(rowids, np.array(matches, np.int64))
        return flags[groups]

    def _group_rows(self, block: Block) -> Array:
        keys = [block.read_level_codes(name) for name in self.level_columns]
        is_unknown = np.zeros(block.row_count, bool)
        for name, threshold in self.thresholds:
            values = block.read_numbers([name])[:, 0]
            keys.append((values >= threshold).astype(int) + (values > threshold))
            is_unknown |= np.isnan(values)  # NULL, or an infinity
        groups = np.zeros(block.row_count, int)
        for key in keys:
            groups = groups * (key.max() + 1) + key
            if groups.max() > block.row_count:
                groups = np.unique(groups, return_inverse=True)[1]
        groups[is_unknown] = groups.max() + 1 + np.arange(is_unknown.sum())
        return groups


def _parse_column_filter(dataset: Dataset, store: ColumnStore) -> _ColumnFilter | None:
    """None unless the filter depends only on level codes and on comparisons of stored numbers."""
    source = dataset.source
    if dataset.schema.kind != "table" or not source.plain_where:
        return None
    thresholds, other_clauses = [], []
    for clause in source.where.split(" and "):
        match = _COMPARISON.fullmatch(clause)
        if match and _has_exact_numbers(store, name := match["quoted"] or match["bracketed"]):
            ((threshold,),) = dataset.fetch_rows(f"select cast(:{match[3]} as real)")
            thresholds.append((name, threshold or 0.0))
        else:
            other_clauses.append(clause)
    sql = f"select 1 from {source.relation} where {' and '.join(other_clauses) or 1}"
    with enforce_timeout(dataset.connection):
        columns = get_statement_usage(dataset.connection, sql, source.params).columns
    table = fold_identifier_case(source.table or "")
    level_columns = {
        (table, fold_identifier_case(name)): name
        for name in store.plan.levels
        if has_exact_levels(dataset, store, name)
    }
    if not columns <= level_columns.keys():
        return None
    return _ColumnFilter(dataset, [level_columns[column] for column in columns], thresholds)


def _has_exact_numbers(store: ColumnStore, name: str) -> bool:
    """Whether each finite value in `store` is the very number that SQLite holds."""
    # A column has format counts once any of its cells has reached the parser.
    if name not in store.plan.number_indices or name in store.format_counts:
        return False
    return store.statistics[name].is_within(-MAX_EXACT_INTEGER + 1, MAX_EXACT_INTEGER - 1)
