"""Reading a long table block by block, with its index and column values replaced by codes."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from ...decomposition import Array
from ...errors import AcpError
from ...progress import get_progress
from ...sqlite.connection import decode_exact, use_text_factory
from ..dataset import Dataset
from ..rows import MARK
from .cell_buffer import Cells, to_cell_array
from .json_labels import Labels, decode_labels
from .wide import format_variable_name

BLOCK_ROWS = 2**15


class _NonDataRow(Exception):
    """The block may hold a row that the condition excludes."""


class ColumnCodes(dict[Any, int]):
    """A code for each stored value. Values with the same name, such as 1 and '1 ', share one."""

    def __init__(self, header: str) -> None:
        self.by_name: dict[str, int] = {}
        self.non_data_cells: set[Any] = {None, "", header}

    def __missing__(self, cell: Any) -> int:
        if cell in self.non_data_cells:
            raise _NonDataRow
        self[cell] = self.by_name.setdefault(format_variable_name(cell), len(self.by_name))
        return self[cell]


class LongTableReader:
    """`index`, `column`, `value` and `condition` are SQL. Codes follow first appearance.

    `condition` may exclude only rows whose `column` is NULL, empty or `header`. It takes a sixth
    of the query's time, so it is tested only once such a row has been seen.
    """

    def __init__(
        self,
        dataset: Dataset,
        index: Sequence[str],
        column: str,
        value: str,
        condition: str,
        header: str,
    ) -> None:
        self._dataset, self._value, self._condition = dataset, value, condition
        self._mark = dataset.rows.columns.get(MARK, "0")
        self._index, self._column = index, column
        self._uses_json = True
        # Keyed by a tuple if there are several index columns.
        self.row_codes: dict[Any, int] = defaultdict(count().__next__)
        self.column_codes = ColumnCodes(header)
        self.marked_rows: set[int] = set()

    def iter_blocks(self) -> Iterator[Cells]:
        dataset, row_count = self._dataset, 0
        ranges = dataset.split_rowid_ranges(BLOCK_ROWS)
        for block_count, (first, last) in enumerate(ranges, 1):
            in_range = f"{dataset.rows.rowid} between {first} and {last}"
            try:
                cells = self._read_block(in_range)
            except _NonDataRow:
                self.column_codes.non_data_cells.clear()
                cells = self._read_block(in_range)
            dataset.require_unchanged()
            row_count += len(cells.values)
            get_progress().advance(row_count, block_count / len(ranges))
            yield cells

    def _read_block(self, condition: str) -> Cells:
        if not self.column_codes.non_data_cells:
            condition += f" and {self._condition}"
        from_clause = self._dataset.rows.build_from_clause(condition)
        if self._uses_json:
            try:
                return self._read_as_json(from_clause)
            except (AcpError, TypeError, ValueError) as error:
                if isinstance(error, AcpError) and error.code != "sql_error":
                    raise
                self._uses_json = False  # a BLOB, a REAL label, or text that is not UTF-8
        selected = [self._value, self._mark, self._column, *self._index]
        with use_text_factory(self._dataset.connection, decode_exact):
            rows = self._dataset.fetch_rows(f"select {', '.join(selected)} {from_clause}")
        values, marks, column, *index = list(zip(*rows, strict=True)) or [()] * len(selected)
        every_row = slice(None)
        return self._encode_cells(
            values, marks, Labels([column], every_row), Labels(index, every_row)
        )

    def _read_as_json(self, from_clause: str) -> Cells:
        """One result row for the whole block: three times as fast as a cursor over its rows."""
        dataset, values = self._dataset, list[Any]()
        dataset.connection.create_function("acp_pivot_value", 1, values.append)
        marks = f"json_group_array({self._mark})" if dataset.source.mark else "'[]'"
        labels = ", ".join(f"json_group_array({sql})" for sql in [self._column, *self._index])
        with use_text_factory(dataset.connection, bytes):
            ((_count, mark_array, column, *index),) = dataset.fetch_rows(
                f"select count(acp_pivot_value({self._value})), {marks}, {labels} {from_clause}"
            )
        return self._encode_cells(
            values,
            json.loads(mark_array),
            decode_labels([column], len(values)),
            decode_labels(index, len(values)),
        )

    def _encode_cells(
        self, values: Sequence[Any], marks: Sequence[int], column: Labels, index: Labels
    ) -> Cells:
        column_indices = _look_up_codes(self.column_codes, column)
        row_indices = _look_up_codes(self.row_codes, index)
        self.marked_rows.update(row_indices[np.flatnonzero(marks)].tolist())
        return Cells(row_indices, column_indices, to_cell_array(values))


def _look_up_codes(codes: dict[Any, int], labels: Labels) -> Array:
    columns = labels.distinct
    keys = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
    return np.fromiter(map(codes.__getitem__, keys), np.int32, len(columns[0]))[labels.positions]
