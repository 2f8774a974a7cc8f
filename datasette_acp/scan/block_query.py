"""The queries that fetch one range of rowids.

Making Python objects is nearly all the cost of a scan. So numbers go straight into struct.pack,
registered as an SQL function, and one aggregate row brings back the whole block.
"""

import itertools
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..decomposition import Array
from ..sources.rows import RowSelection, SourceChanged
from .plan import RowidRange, ScanPlan

MAX_RESULT_COLUMNS = 1500  # of SQLite's 2,000; the rest is left for packed numbers
TRANSPOSED_CELLS = 2**14  # what a transposition can keep in the processor's cache


@dataclass(frozen=True)
class Driver:
    """All that a block needs of a connection."""

    fetch_rows: Callable[[str, Any], list[Any]]
    define_function: Callable[[str, Callable[..., Any]], None]
    max_arguments: int = 127  # of an SQL function, before SQLite 3.48
    has_text_functions: bool = True  # mod is a compile-time option, and concat needs SQLite 3.44


class BlockQuery:
    def __init__(self, driver: Driver, rows: RowSelection, plan: ScanPlan, span: RowidRange):
        self.driver, self.rows, self._plan, self._span = driver, rows, plan, span
        condition = f"{rows.rowid} between {span[0]} and {span[1]}"
        if plan.skipped_rowids:
            condition += f" and not {rows.build_rowid_test(plan.skipped_rowids)}"
        self._from_clause = rows.build_from_clause(condition)
        self._function_ids = itertools.count()

    def define_function(self, function: Callable[..., Any]) -> str:
        """Returns its name in SQL."""
        name = f"acp_scan{next(self._function_ids)}"
        self.driver.define_function(name, function)
        return name

    def fetch_columns(self, expressions: Sequence[str]) -> list[Sequence[Any]]:
        sql = f"select {', '.join(expressions)} {self._from_clause}"
        rows = self.driver.fetch_rows(sql, self.rows.get_params())
        return list(zip(*rows, strict=True)) or [()] * len(expressions)

    def allocate_matrix(self, rowids: Sequence[int] | Array) -> Array:
        matrix = np.empty((self._plan.stored_column_count, len(rowids)))
        matrix[0].view(np.int64)[:] = rowids
        return matrix

    def fetch_packed(
        self, numbers: Mapping[int, str], aggregates: Sequence[str]
    ) -> tuple[Array, list[Any]]:
        """The block's matrix with `numbers` at their indices, and the values of `aggregates`.

        Raises struct.error if an expression in `numbers` gives anything but a number.
        """
        if not numbers and aggregates and self.rows.is_table and self.rows.where == "1":
            row_count, *results = (v for (v,) in self.fetch_columns(["count(*)", *aggregates]))
            return self._allocate_by_count(row_count), results
        chunk_size = self.driver.max_arguments - 1
        chunks = list(map(list, itertools.batched(numbers, chunk_size, strict=False))) or [[]]
        packed = []
        for chunk in chunks:
            pack = self.define_function(struct.Struct(f"q{len(chunk)}d").pack)
            arguments = ", ".join([self.rows.rowid, *map(numbers.__getitem__, chunk)])
            packed.append(f"cast(group_concat({pack}({arguments}), '') as blob)")
        results = [value for (value,) in self.fetch_columns([*packed, *aggregates])]
        records = [
            np.frombuffer(blob or b"").reshape(-1, 1 + len(chunk))
            for chunk, blob in zip(chunks, results, strict=False)
        ]
        matrix = self.allocate_matrix(records[0][:, 0].view(np.int64))
        for chunk, values in zip(chunks, records, strict=True):
            store_transposed(matrix, chunk, values[:, 1:])
        return matrix, results[len(chunks) :]

    def _allocate_by_count(self, row_count: int) -> Array:
        """Consecutive rowids need not be fetched, which spares each row a call into Python."""
        first, last = self._span
        if row_count == last - first + 1:
            return self.allocate_matrix(first + np.arange(row_count))
        matrix, _results = self.fetch_packed({}, [])
        if matrix.shape[1] != row_count:
            raise SourceChanged
        return matrix


def store_transposed(matrix: Array, indices: list[int], values: Array) -> None:
    """matrix[indices] = values.T"""
    step = TRANSPOSED_CELLS // (1 + len(indices))
    for start in range(0, len(values), step):
        matrix[indices, start : start + step] = values[start : start + step].T
