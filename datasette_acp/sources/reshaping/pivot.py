"""Long to wide: one row for each value of the index, one column for each value of a column."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ...decomposition import Array
from ...errors import AcpError, Remedy
from ...messages import _
from ...parsing.number_format import NumberFormat
from ...parsing.number_sql import build_number_sql
from ...parsing.numbers import parse_number
from ...settings import Settings
from ...sqlite.errors import translate_errors
from ...sqlite.syntax import format_literal, quote_identifier
from ..dataset import Dataset
from ..source import make_no_rows_error
from .cell_buffer import CellBuffer, Cells
from .long_reader import ColumnCodes, LongTableReader
from .wide import (
    WideDataset,
    deduplicate_names,
    format_variable_name,
    require_size_within_limits,
    reserve_reshaping,
)

# The share of rows that must follow one sequence of columns for that sequence to be kept.
MIN_ORDERED_SHARE = 0.9
MAX_EXAMPLE_LENGTH = 60

type ColumnSql = Callable[[str], str]


@dataclass(frozen=True)
class Pivot:
    index: tuple[str, ...]
    column: str
    value: str | None  # None counts rows
    aggregate: str | None = None
    # How `aggregate` reads the values. Without one, values are copied as they are stored.
    number_format: NumberFormat | None = None

    def build_index_sql(self, get_sql: ColumnSql) -> list[str]:
        """NULL and '' are one index value, stored as '', since a key cannot hold NULL."""
        return [f"ifnull({get_sql(name)}, '')" for name in self.index]

    def build_value_sql(self, get_sql: ColumnSql) -> str:
        if self.value is None:
            return "1"
        cell = get_sql(self.value)
        if self.number_format:
            return build_number_sql(cell, self.number_format)
        return f"iif({cell} != '', 1, null)" if self.aggregate else cell

    def build_condition_sql(self, get_sql: ColumnSql) -> str:
        """Excludes rows that name no column, such as footnotes, and repeated headers."""
        column, index = get_sql(self.column), self.index[0]
        return (
            f"{column} != '' and ({column} != {format_literal(self.column)} "
            f"or {get_sql(index)} is not {format_literal(index)})"
        )


class PivotDataset(WideDataset):
    def __init__(
        self, base: Dataset, pivot: Pivot, stored_values: dict[str, list[Any]], buffer: CellBuffer
    ) -> None:
        super().__init__(base, "pivot", pivot.index, list(stored_values), buffer.has_text)
        self.pivot, self.source_row_count = pivot, buffer.cell_count
        self._stored_values = stored_values  # of `pivot.column`, for each variable

    def build_relation_sql(self, mark_alias: str) -> str:
        pivot = self.pivot

        def get_sql(name: str) -> str:
            return f"s.{quote_identifier(name)}"

        index, value = pivot.build_index_sql(get_sql), pivot.build_value_sql(get_sql)
        selected = dict(zip(map(quote_identifier, pivot.index), index, strict=True))
        for name in self.variables:
            literals = ", ".join(map(format_literal, self._stored_values[name]))
            rows = f"filter (where {get_sql(pivot.column)} collate binary in ({literals}))"
            selected[quote_identifier(name)] = {
                # A pair that is duplicated later has no value, and not an arbitrary one.
                None: f"iif(count(*) {rows} = 1, max({value}) {rows}, null)",
                "mean": f"avg({value}) {rows}",
                "sum": f"iif(count(*) {rows}, sum({value}) {rows}, 0)",
                "count": f"count({value}) {rows}",
            }[pivot.aggregate]
        if self.source.mark:
            selected[mark_alias] = f"max(s.{mark_alias})"
        return (
            "(select\n  "
            + ",\n  ".join(f"{sql} as {alias}" for alias, sql in selected.items())
            + f"\nfrom {self.base.build_relation_sql(mark_alias)} as s"
            + f"\nwhere {pivot.build_condition_sql(get_sql)}\ngroup by {', '.join(index)})"
        )


def pivot_dataset(base: Dataset, pivot: Pivot, settings: Settings) -> PivotDataset:
    get_sql = base.rows.columns.__getitem__
    reader = LongTableReader(
        base,
        pivot.build_index_sql(get_sql),
        get_sql(pivot.column),
        pivot.build_value_sql(get_sql),
        pivot.build_condition_sql(get_sql),
        header=pivot.column,
    )
    source_row_count = base.count_rows()
    reserve_reshaping(source_row_count, 0, 0)
    with translate_errors(base.connection), closing(CellBuffer()) as buffer:
        ordered_count = 0
        for cells in reader.iter_blocks():
            row_count, column_count = len(reader.row_codes), len(reader.column_codes.by_name)
            require_size_within_limits(row_count, column_count, settings)
            reserve_reshaping(source_row_count, row_count, column_count)
            ordered_count += _count_ordered_cells(cells.column_indices)
            buffer.add_cells(cells)
        if not buffer.cell_count:
            raise make_no_rows_error()
        is_ordered = ordered_count >= MIN_ORDERED_SHARE * buffer.cell_count
        stored_values, positions = _order_variables(reader.column_codes, pivot, is_ordered)
        dataset = PivotDataset(base, pivot, stored_values, buffer)
        with dataset.drop_table_on_error():
            remaining_keys = iter(reader.row_codes)
            for rows, cells in buffer.iter_row_ranges(row_count, column_count):
                keys = list(islice(remaining_keys, len(rows)))
                key_columns = [keys] if len(pivot.index) == 1 else list(zip(*keys, strict=True))
                offsets = (cells.row_indices - rows.start) * column_count
                offsets += positions[cells.column_indices]
                counts = np.bincount(offsets, minlength=len(rows) * column_count)
                if pivot.aggregate is None and counts.max() > 1:
                    raise _make_duplicate_error(dataset, key_columns, counts)
                matrix = _aggregate_cells(pivot.aggregate, offsets, cells, counts)
                marks = list(map(reader.marked_rows.__contains__, rows))
                dataset.insert_rows(key_columns, marks, matrix.reshape(len(rows), column_count))
    return dataset


def _count_ordered_cells(codes: Array) -> int:
    """Cells whose column is the first, or is the previous cell's or the one after it."""
    steps = np.diff(codes, prepend=codes[:1])
    return int(np.count_nonzero((steps == 0) | (steps == 1) | (codes == 0)))


def _order_variables(
    codes: ColumnCodes, pivot: Pivot, is_ordered: bool
) -> tuple[dict[str, list[Any]], Array]:
    """Each variable's stored values, in column order, and the position of each code.

    The source's order is kept if it has one (January, February...). Otherwise names are sorted.
    """
    names = list(codes.by_name)
    numbers = np.array([parse_number(name) for name in names])
    if np.isfinite(numbers).all():
        order = np.argsort(numbers, kind="stable").tolist()
    else:
        order = sorted(range(len(names)), key=lambda code: "" if is_ordered else names[code])
    stored_values: list[list[Any]] = [[] for _name in names]
    for cell, code in codes.items():
        stored_values[code].append(cell)
    variables = deduplicate_names((names[code] for code in order), pivot.index)
    return dict(zip(variables, (stored_values[c] for c in order), strict=True)), np.argsort(order)


def _aggregate_cells(aggregate: str | None, offsets: Array, cells: Cells, counts: Array) -> Array:
    """The flattened matrix, with NaN for a missing value. `counts` has each pair's row count."""
    if aggregate is None:
        matrix = np.full(len(counts), np.nan, cells.values.dtype)
        matrix[offsets] = cells.values
        return matrix
    is_observed = ~np.isnan(cells.values)
    offsets = offsets[is_observed]
    observed_counts = np.bincount(offsets, minlength=len(counts))
    if aggregate == "count":
        return observed_counts.astype(float)
    sums = np.bincount(offsets, cells.values[is_observed], minlength=len(counts))
    if aggregate == "sum":
        return np.where((counts > 0) & (observed_counts == 0), np.nan, sums)
    return sums / np.where(observed_counts, observed_counts, np.nan)


def _make_duplicate_error(
    dataset: PivotDataset, key_columns: Sequence[Sequence[Any]], counts: Array
) -> AcpError:
    offset, pivot = int(np.argmax(counts > 1)), dataset.pivot
    row, column = divmod(offset, len(dataset.variables))
    values = [*(format_variable_name(keys[row]) for keys in key_columns), dataset.variables[column]]
    example = [
        _("{column} = {value:q}", column=name, value=value[:MAX_EXAMPLE_LENGTH])
        for name, value in zip([*pivot.index, pivot.column], values, strict=True)
    ]
    message = _(
        "{count} rows have {example}, but a pivot needs one value for each pair. Add the column "
        "that distinguishes them to _pivot_index, filter the rows, or combine them with "
        "_pivot_aggregate.",
        count=int(counts[offset]),
        example=example,
    )
    remedies = [
        Remedy(_("Take their mean"), {"pivot_aggregate": "mean"}),
        Remedy(_("Take their sum"), {"pivot_aggregate": "sum"}),
    ]
    return AcpError("duplicate_pairs", message, remedies=remedies)
