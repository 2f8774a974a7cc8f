"""Reading one range of rowids into arrays. Worker processes and the server both run this."""

import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..decomposition import Array, Moments
from ..parsing.numbers import PADDING
from ..sources.rows import MARK, RowSelection, SourceChanged, build_non_data_row_sql
from .block_query import BlockQuery, Driver
from .level_codes import LevelCodes
from .number_reader import NumberReader
from .numeric_summary import NumericSummary
from .plan import BlockSummary, RowidRange, ScanHints, ScanPlan
from .strategies import TypeCheckLevel

MAX_SCANNED_MOMENTS = 1024  # wider cross-products cost more to send than to compute later


@dataclass(frozen=True)
class _BlockCells:
    matrix: Array
    level_codes: dict[str, LevelCodes]
    unparsed: dict[str, Sequence[Any]]  # the cells of each column that has a parser of its own


def read_block(
    driver: Driver, rows: RowSelection, plan: ScanPlan, hints: ScanHints, span: RowidRange
) -> tuple[BlockSummary, list[Array]]:
    """The arrays are the matrix that ScanPlan describes, then the output of each of its parsers."""
    summary = BlockSummary(type_check=hints.type_check)
    cells = _fetch_cells(BlockQuery(driver, rows, plan, span), plan, hints, summary)
    summary.row_count = cells.matrix.shape[1]
    if not summary.row_count:
        return summary, []
    arrays = [cells.matrix]
    for name, parser in plan.parsers.items():
        values, summary.parsed[name] = parser.parse_cells(
            cells.unparsed.pop(name), parser.width <= MAX_SCANNED_MOMENTS
        )
        summary.parsed_dtypes[name] = values.dtype
        arrays.append(values)
    if non_data := _find_non_data_rows(driver, rows, plan, arrays, cells.level_codes):
        plan = replace(plan, skipped_rowids=(*plan.skipped_rowids, *non_data))
        hints = replace(hints, type_check=summary.type_check)
        summary, arrays = read_block(driver, rows, plan, hints, span)
        summary.non_data_counts += Counter(non_data.values())
        return summary, arrays
    rowids = cells.matrix[0].view(np.int64)
    if (rowids[1:] <= rowids[:-1]).any():
        raise SourceChanged  # a view that SQLite chose to read in another order
    for name, codes in cells.level_codes.items():
        summary.levels[name] = codes.count_cells(cells.matrix[plan.level_indices[name]])
    summarize_numbers(summary, plan, cells.matrix)
    return summary, arrays


def summarize_numbers(summary: BlockSummary, plan: ScanPlan, matrix: Array) -> None:
    """Fill in `summary` from a block's matrix, which has at least one row."""
    rowids, numbers = matrix[0].view(np.int64), matrix[1 : 1 + len(plan.numbers)]
    summary.first_rowid, summary.last_rowid = int(rowids[0]), int(rowids[-1])
    summary.numbers = NumericSummary.from_columns(rowids, numbers)
    complete_count = (summary.numbers.observed_counts == summary.row_count).sum()
    if complete_count >= 2 and len(plan.numbers) <= MAX_SCANNED_MOMENTS:
        # NaN affects only the entries of incomplete columns; the others stay valid.
        summary.moments = Moments.of(numbers.T)


def _fetch_cells(
    query: BlockQuery, plan: ScanPlan, hints: ScanHints, summary: BlockSummary
) -> _BlockCells:
    """Each failed attempt is followed by one that assumes less of the cells."""
    allows_json = True
    while summary.type_check < TypeCheckLevel.CURSOR:
        level_codes = {name: LevelCodes() for name in plan.levels}
        numbers = NumberReader(query, plan, hints, summary, level_codes, allows_json)
        try:
            cells, aggregates = _fetch_as_aggregates(query, plan, numbers, level_codes)
        except struct.error:
            summary.type_check = TypeCheckLevel(summary.type_check + 1)
            continue
        if allows_json := numbers.store_json_columns(cells.matrix, aggregates):
            numbers.store_other_columns(cells.matrix, aggregates)
            return cells
    cells = _fetch_through_cursor(query, plan)
    NumberReader(query, plan, hints, summary).read_through_cursor(cells.matrix, plan.numbers)
    return cells


def _fetch_as_aggregates(
    query: BlockQuery, plan: ScanPlan, numbers: NumberReader, level_codes: dict[str, LevelCodes]
) -> tuple[_BlockCells, list[Any]]:
    sql = query.rows.columns
    packed = {
        plan.level_indices[name]: codes.build_sql(query, sql[name])
        for name, codes in level_codes.items()
    }
    collected: dict[str, list[Any]] = {name: [] for name in plan.parsers}
    collectors = [
        f"count({query.define_function(cells.append)}({sql[name]}))"
        for name, cells in collected.items()
    ]
    try:
        matrix, aggregates = query.fetch_packed(
            packed | numbers.build_packed_sql(), numbers.build_aggregate_sql() + collectors
        )
        unparsed: dict[str, Sequence[Any]] = {name: tuple(collected[name]) for name in collected}
    finally:
        for cells in collected.values():
            cells.clear()  # the connection keeps its functions, and they would keep the cells
    return _BlockCells(matrix, level_codes, unparsed), aggregates


def _fetch_through_cursor(query: BlockQuery, plan: ScanPlan) -> _BlockCells:
    """Everything but the numbers."""
    rows, names = query.rows, [*plan.levels, *plan.parsers]
    rowids, *columns = query.fetch_columns([rows.rowid, *map(rows.columns.__getitem__, names)])
    matrix, cells = query.allocate_matrix(rowids), dict(zip(names, columns, strict=True))
    level_codes = {name: LevelCodes() for name in plan.levels}
    for name, codes in level_codes.items():
        matrix[plan.level_indices[name]] = list(map(codes.__getitem__, cells[name]))
    return _BlockCells(matrix, level_codes, {name: cells[name] for name in plan.parsers})


def _find_non_data_rows(
    driver: Driver,
    rows: RowSelection,
    plan: ScanPlan,
    arrays: Sequence[Array],
    level_codes: dict[str, LevelCodes],
) -> dict[int, str]:
    """Blank rows and repeated headers. SQLite is only queried for rows that `arrays` allow."""
    matrix, *parsed = arrays
    candidates = np.arange(matrix.shape[1])
    for name, index in plan.number_indices.items():
        if name != MARK and name not in rows.bookkeeping and len(candidates):
            values = matrix[index, candidates]
            header_value = plan.get_format(name).parse(name)
            candidates = candidates[~np.isfinite(values) | (values == header_value)]
    for name, codes in level_codes.items():
        if name not in rows.bookkeeping and len(candidates):
            # The last entry is for OVERFLOW, whose cells are unknown.
            is_data = np.array([*(_is_data_cell(cell, name) for cell in codes), False])
            row_codes = matrix[plan.level_indices[name], candidates].astype(int)
            candidates = candidates[~is_data[row_codes]]
    for values in parsed:
        candidates = candidates[np.isnan(values[candidates, 0])]
    if not len(candidates):
        return {}
    kind = build_non_data_row_sql(rows.columns, rows.bookkeeping)
    rowids = matrix[0].view(np.int64)[candidates].tolist()
    from_clause = rows.build_from_clause(rows.build_rowid_test(rowids))
    sql = f"select {rows.rowid}, {kind} {from_clause} and {kind} is not null"
    return dict(driver.fetch_rows(sql, rows.get_params()))


def _is_data_cell(cell: Any, column_name: str) -> bool:
    """True only for text that is neither blank nor the column's name."""
    return isinstance(cell, str) and cell.strip(PADDING) not in ("", column_name.strip(PADDING))
