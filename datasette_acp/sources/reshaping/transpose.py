"""Columns become rows, and row labels become variables."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...settings import Settings
from ...sqlite.connection import decode_exact, use_text_factory
from ...sqlite.errors import translate_errors
from ...sqlite.syntax import format_literal, quote_identifier
from ..dataset import Dataset
from ..source import make_no_rows_error
from .cell_buffer import CellBuffer, Cells, to_cell_array
from .wide import (
    WideDataset,
    deduplicate_names,
    format_variable_name,
    require_size_within_limits,
    reserve_reshaping,
)

KEY_COLUMN = "column"
BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Transpose:
    columns: tuple[str, ...]  # each becomes a row
    label: str | None  # the column that names the variables; without one, they are numbered


class TransposedDataset(WideDataset):
    def __init__(
        self, base: Dataset, transpose: Transpose, labels: Sequence[Any], has_text: bool
    ) -> None:
        names = [format_variable_name(cell) or f"row {n}" for n, cell in enumerate(labels, 1)]
        variables = deduplicate_names(names, [KEY_COLUMN, *base.schema.columns])
        super().__init__(base, "transpose", [KEY_COLUMN], variables, has_text)
        self.transpose, self._labels = transpose, dict(zip(variables, labels, strict=True))

    @property
    def label_cells(self) -> dict[str, list[Any]]:
        """The source's cells that now name variables, by column."""
        # Invalid UTF-8 and BLOBs, which JSON cannot hold, are not shown as they are stored either.
        cells = [cell for cell in self._labels.values() if type(cell) in (str, int)]
        return {} if self.transpose.label is None else {self.transpose.label: cells}

    def build_relation_sql(self, mark_alias: str) -> str:
        """A variable whose label is missing or repeated is NULL, since SQL cannot identify it."""
        columns, label = self.transpose.columns, self.transpose.label
        names = ", ".join(f"({format_literal(name)})" for name in columns)
        branches = " ".join(
            f"when {format_literal(name)} then s.{quote_identifier(name)}" for name in columns
        )
        label_sql = "null" if label is None else f"s.{quote_identifier(label)}"
        selected = [f"name as {quote_identifier(KEY_COLUMN)}"]
        for name in self.variables:
            rows = f"filter (where label collate binary = {format_literal(self._labels[name])})"
            value = f"iif(count(*) {rows} = 1, max(value) {rows}, null)"
            selected.append(f"{value} as {quote_identifier(name)}")
        return (
            "(select\n  " + ",\n  ".join(selected) + "\nfrom (\n"
            f"  select k.column1 as name, {label_sql} as label,\n"
            f"    case k.column1 {branches} end as value\n"
            f"  from {self.base.build_relation_sql(mark_alias)} as s, (values {names}) as k\n"
            ")\ngroup by name)"
        )


def transpose_dataset(base: Dataset, transpose: Transpose, settings: Settings) -> TransposedDataset:
    columns = transpose.columns
    variable_count = base.count_rows()
    require_size_within_limits(len(columns), variable_count, settings)
    reserve_reshaping(len(columns) * variable_count, len(columns), variable_count)
    labels: list[Any] = []
    with translate_errors(base.connection), closing(CellBuffer()) as buffer:
        for block in _iter_blocks(base, transpose):
            column_indices, row_indices = np.indices((len(block), len(columns)), np.int32)
            values = to_cell_array([cell for row in block for cell in row[1:]])
            buffer.add_cells(
                Cells(row_indices.ravel(), column_indices.ravel() + len(labels), values)
            )
            labels += (row[0] for row in block)
        if not labels:
            raise make_no_rows_error()
        dataset = TransposedDataset(base, transpose, labels, buffer.has_text)
        with dataset.drop_table_on_error():
            for rows, cells in buffer.iter_row_ranges(len(columns), len(labels)):
                matrix = np.empty((len(rows), len(labels)), cells.values.dtype)
                matrix[cells.row_indices - rows.start, cells.column_indices] = cells.values
                dataset.insert_rows([columns[rows.start : rows.stop]], [], matrix)
    return dataset


def _iter_blocks(base: Dataset, transpose: Transpose) -> Iterator[list[Any]]:
    """Rows that hold a label, then a cell of each transposed column."""
    rows = base.rows
    label = "null" if transpose.label is None else rows.columns[transpose.label]
    selected = ", ".join([label, *(rows.columns[name] for name in transpose.columns)])
    for first, last in base.split_rowid_ranges(max(BLOCK_CELLS // len(transpose.columns), 1)):
        condition = f"{rows.rowid} between {first} and {last}"
        with use_text_factory(base.connection, decode_exact):
            block = base.fetch_rows(f"select {selected} {rows.build_from_clause(condition)}")
        base.require_unchanged()
        yield block
