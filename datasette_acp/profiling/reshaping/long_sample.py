"""Rows from across a table, and the dependencies between its columns."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...scan.strategies import build_truncated_sql
from ...sources.dataset import Dataset

# Runs of consecutive rows, since a long table is usually sorted by entity or by measure.
WINDOW_COUNT = 31


class SpreadSample:
    def __init__(self, dataset: Dataset, columns: Sequence[str], max_row_count: int) -> None:
        rows = dataset.rows
        selected = ", ".join([rows.rowid, *(build_truncated_sql(rows.columns[n]) for n in columns)])

        def fetch_window(first_rowid: int, row_count: int) -> list[Any]:
            from_clause = rows.build_from_clause(f"{rows.rowid} >= {first_rowid}")
            return dataset.fetch_rows(f"select {selected} {from_clause} limit {row_count}")

        first_rowid = dataset.rowid_range[0]
        self.is_complete = not dataset.fetch_rows(
            f"select 1 {rows.build_from_clause()} limit 1 offset {max_row_count}"
        )
        window_count = 1 if self.is_complete else WINDOW_COUNT
        by_rowid = {
            row[0]: row[1:]
            for index in range(window_count)
            for row in fetch_window(
                first_rowid + index * dataset.max_row_count // window_count,
                max_row_count // window_count,
            )
        }
        self._columns = columns
        self._set_rows(by_rowid.values())

    def _set_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        cells = list(zip(*rows, strict=True)) or [()] * len(self._columns)
        self.cells: dict[str, Sequence[Any]] = dict(zip(self._columns, cells, strict=True))
        self.row_count = len(cells[0])
        self._distinct_counts: dict[frozenset[str], int] = {}

    def drop_non_data_rows(self) -> None:
        """Footnotes fill one cell at most, and a repeated header holds the column names."""
        self._set_rows(
            row
            for row in zip(*self.cells.values(), strict=True)
            if len(row) - row.count(None) - row.count("") > 1 and list(row) != self._columns
        )

    def count_distinct(self, *names: str) -> int:
        key = frozenset(names)
        if key not in self._distinct_counts:
            combinations = set(zip(*(self.cells[name] for name in key), strict=True))
            self._distinct_counts[key] = max(len(combinations), 1)
        return self._distinct_counts[key]

    def has_dependency(self, name: str, dependent: str) -> bool:
        """Whether each value of `name` occurs with a single value of `dependent`."""
        return self.count_distinct(name, dependent) == self.count_distinct(name)
