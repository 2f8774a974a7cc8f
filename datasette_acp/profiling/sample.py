"""A sample of the first rows: which columns to read, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import AcpError
from ..messages import _
from ..parsing.columns import parse_cells
from ..parsing.format_counts import NumberFormatCounts
from ..parsing.numbers import is_missing
from ..parsing.vectors import VectorParser, infer_vector_length
from ..scan.strategies import ReadStrategy, build_truncated_sql, choose_strategy
from ..sources.dataset import MAX_SELECTED_COLUMNS, Dataset
from ..sqlite.syntax import format_literal
from .spec import ColumnSpec

MAX_DEFAULT_LEVELS = 12
INITIAL_SAMPLE_ROWS = 40
MAX_SAMPLE_ROWS = 1000
VECTOR_SAMPLE_ROWS = 30


@dataclass(frozen=True)
class ColumnSample:
    cells: Sequence[Any]
    numbers: Sequence[float]
    formats: NumberFormatCounts

    @classmethod
    def from_cells(cls, cells: Sequence[Any]) -> ColumnSample:
        values, formats = parse_cells(cells)
        return cls(cells, values[np.isfinite(values)].tolist(), formats)

    @property
    def has_number(self) -> bool:
        return bool(self.numbers or self.formats.other_mark_count)

    @property
    def has_blob(self) -> bool:
        return bytes in map(type, self.distinct_cells)

    @property
    def read_strategy(self) -> ReadStrategy:
        return choose_strategy(self.cells, self.formats)

    @cached_property
    def distinct_cells(self) -> set[Any]:
        return set(self.cells) - {None, ""}

    @property
    def distinct_count(self) -> int:
        return len(self.distinct_cells)

    @property
    def has_few_levels(self) -> bool:
        return self.distinct_count <= MAX_DEFAULT_LEVELS + 1  # a repeated header adds one

    @property
    def is_mostly_text(self) -> bool:
        return self.formats.unreadable_count > max(1, len(self.cells) / 20)


class TableSample:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._lengths: dict[str, int | None] = {}
        self.columns = self._sample_columns(dataset.schema.columns, INITIAL_SAMPLE_ROWS)
        undecided = [
            n
            for n, sample in self.columns.items()
            if not sample.has_number or sample.has_few_levels
        ]
        self.columns.update(self._sample_columns(undecided, MAX_SAMPLE_ROWS))
        # Columns that are certainly not numeric, and need no scan.
        self.non_numeric = {name for name in undecided if self._has_no_number(name)}

    def _sample_columns(
        self, names: Sequence[str], limit: int, condition: str = "1"
    ) -> dict[str, ColumnSample]:
        if not names:
            return {}
        if len(names) > MAX_SELECTED_COLUMNS:
            head = self._sample_columns(names[:MAX_SELECTED_COLUMNS], limit, condition)
            return head | self._sample_columns(names[MAX_SELECTED_COLUMNS:], limit, condition)
        rows = self._dataset.rows
        selected = ", ".join(build_truncated_sql(rows.columns[name]) for name in names)
        fetched_rows = self._dataset.fetch_rows(
            f"select {selected} {rows.build_from_clause(condition)} limit {limit}"
        )
        columns = list(zip(*fetched_rows, strict=True)) or [()] * len(names)
        return {
            name: ColumnSample.from_cells(cells) for name, cells in zip(names, columns, strict=True)
        }

    def _has_no_number(self, name: str) -> bool:
        sample = self.columns[name]
        if (
            len(sample.cells) == MAX_SAMPLE_ROWS > sample.formats.unreadable_count > 0
            and not sample.has_number
        ):
            missing = ", ".join(map(format_literal, {"", *sample.formats.missing_markers}))
            is_observed = f"{self._dataset.rows.columns[name]} not in ({missing})"
            sample = self._sample_columns([name], MAX_SAMPLE_ROWS, is_observed)[name]
        whole_column = len(sample.cells) < MAX_SAMPLE_ROWS and sample.formats.unreadable_count > 0
        return not sample.has_number and (
            whole_column or sample.formats.unreadable_count == MAX_SAMPLE_ROWS
        )

    def make_vector_spec(self, name: str) -> ColumnSpec:
        if length := self._infer_vector_length(name):
            return ColumnSpec(name, "vector", parser=VectorParser(length))
        raise AcpError(
            "not_a_vector",
            _(
                "Column {column:q} does not hold vectors: they must be BLOBs of float32 values, "
                "or JSON arrays of numbers.",
                column=name,
            ),
        )

    def _infer_vector_length(self, name: str) -> int | None:
        if name not in self._lengths:
            rows = self._dataset.rows
            sql = rows.columns[name]
            usable = rows.build_from_clause(f"length({sql}) > 0")
            fetched_rows = self._dataset.fetch_rows(
                f"select iif(length({sql}) < 1e6, {sql}, 0) {usable} limit {VECTOR_SAMPLE_ROWS}"
            )
            self._lengths[name] = infer_vector_length(
                [cell for (cell,) in fetched_rows if not is_missing(cell)]
            )
        return self._lengths[name]

    @cached_property
    def vectors(self) -> list[str]:
        def is_vector_candidate(cell: Any) -> bool:
            return isinstance(cell, bytes) or (isinstance(cell, str) and cell.startswith("["))

        return [
            name
            for name, sample in self.columns.items()
            if sample.formats.unreadable_count
            and any(map(is_vector_candidate, sample.distinct_cells))
            and self._infer_vector_length(name)
        ]
