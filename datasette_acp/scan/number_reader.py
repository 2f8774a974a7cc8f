"""Reading a block's numeric columns, each by the cheapest strategy that its cells allow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from ..decomposition import Array
from ..parsing.columns import parse_cells, parse_distinct_cells, parse_joined, parse_json_numbers
from ..parsing.format_counts import NO_TEXT, NumberFormatCounts
from . import strategies
from .block_query import MAX_RESULT_COLUMNS, BlockQuery, store_transposed
from .level_codes import LevelCodes
from .plan import BlockSummary, ScanHints, ScanPlan
from .strategies import ReadStrategy

MAX_JSON_COLUMNS = 60  # with their separators, they are the arguments of one SQL function


class NumberReader:
    """One attempt: it builds the SQL, then completes the matrix that the query returned."""

    def __init__(
        self,
        query: BlockQuery,
        plan: ScanPlan,
        hints: ScanHints,
        summary: BlockSummary,
        level_codes: Mapping[str, LevelCodes] = frozendict(),
        allows_json: bool = True,
    ) -> None:
        self._query, self._plan, self._hints, self._summary = query, plan, hints, summary
        self._strategies = {name: self._choose_strategy(name) for name in plan.numbers}
        groups = self._group_json_columns()
        self._json_groups, self._failed_groups = (groups, []) if allows_json else ([], groups)
        joined = [n for n, each in self._strategies.items() if each is ReadStrategy.JOINED]
        self._joined = joined[: MAX_RESULT_COLUMNS - len(self._json_groups)]
        self._deferred_cells: dict[str, list[Any]] = {}
        # Labels that are also read as levels share their codes.
        self._label_codes = {
            name: level_codes.get(name, LevelCodes())
            for name, strategy in self._strategies.items()
            if strategy is ReadStrategy.LABELS
        }

    def _get_known_formats(self, name: str) -> NumberFormatCounts:
        return self._hints.format_counts.get(name, NO_TEXT)

    def _get_expected_markers(self, name: str) -> tuple[str, ...]:
        return self._get_known_formats(name).missing_markers or ("",)

    def _choose_strategy(self, name: str) -> ReadStrategy:
        number_format = self._plan.get_format(name)
        if number_format.labels_only:
            return ReadStrategy.LABELS
        strategy = self._hints.strategies.get(name, ReadStrategy.STORED)
        if len(number_format.suffixes) == 1 and strategy is ReadStrategy.JOINED:
            return strategy  # a unit in every cell would defeat SQLite's parser
        known_counts = self._get_known_formats(name)
        is_plain_decimal = (
            known_counts.point
            and not known_counts.decorated
            and name not in self._plan.decimal_comma_columns
        )
        if strategy is ReadStrategy.STORED or not self._query.driver.has_text_functions:
            return strategy
        return ReadStrategy.PARSED if is_plain_decimal else strategy

    def _group_json_columns(self) -> list[tuple[str, ...]]:
        """PARSED columns of text are faster still as JSON, if they share their missing markers."""
        groups: dict[frozenset[str], list[str]] = defaultdict(list)
        for name, strategy in self._strategies.items():
            known_counts = self._get_known_formats(name)
            if (
                strategy is ReadStrategy.PARSED
                and self._hints.strategies[name] is ReadStrategy.JOINED
                and name in self._query.rows.text_only
                and not (
                    known_counts.unreadable_count
                    or known_counts.converted_count
                    or known_counts.other_mark_count
                )
            ):
                groups[frozenset(self._get_expected_markers(name))].append(name)
        # Last column first: SQLite then decodes each row's header in one go.
        chunks = (batched(g[::-1], MAX_JSON_COLUMNS, strict=False) for g in groups.values())
        return [names for group in chunks for names in group][:MAX_RESULT_COLUMNS]

    def build_packed_sql(self) -> dict[int, str]:
        """By index in the matrix. Cells that SQL cannot convert are deferred to the full parser."""
        expressions, aggregated = {}, set(self._joined).union(*self._json_groups)
        for name in reversed(self._plan.numbers):
            index, sql = self._plan.number_indices[name], self._query.rows.columns[name]
            if name in self._label_codes:
                if name not in self._plan.level_indices:
                    expressions[index] = self._label_codes[name].build_sql(self._query, sql)
            elif name not in aggregated:
                define_collector = partial(self._define_collector, name)
                expressions[index] = strategies.build_packed_sql(
                    sql, self._strategies[name], self._summary.type_check, define_collector
                )
        return expressions

    def _define_collector(self, name: str) -> str:
        return self._query.define_function(self._deferred_cells.setdefault(name, []).append)

    def build_aggregate_sql(self) -> list[str]:
        rows = self._query.rows
        return [
            *(strategies.build_json_sql([rows.columns[n] for n in g]) for g in self._json_groups),
            *(
                strategies.build_joined_sql(rows.columns[name], name in rows.text_only)
                for name in self._joined
            ),
        ]

    def store_json_columns(self, matrix: Array, aggregates: Sequence[Any]) -> bool:
        """False if a cell is neither a JSON number nor an expected marker."""
        for names, text in zip(self._json_groups, aggregates, strict=False):
            markers = self._get_expected_markers(names[0])
            values = parse_json_numbers(text or "", markers) if matrix.shape[1] else np.empty(0)
            if values is None or len(values) != matrix.shape[1] * len(names):
                return False
            indices = [self._plan.number_indices[name] for name in names]
            store_transposed(matrix, indices, values.reshape(-1, len(names)))
            for name, index in zip(names, indices, strict=True):
                missing = markers if np.isnan(matrix[index]).any() else ()
                self._summary.format_counts[name] = NumberFormatCounts(missing_markers=missing)
        return True

    def store_other_columns(self, matrix: Array, aggregates: Sequence[Any]) -> None:
        indices = self._plan.number_indices
        for name, cells in self._deferred_cells.items():
            if cells:
                values = matrix[indices[name]]
                values[values == np.inf] = self._parse_cells(name, cells, len(cells) == len(values))
        failed = [name for names in self._failed_groups for name in names]
        if not any(map(self._deferred_cells.get, failed)):
            # The cause was no new marker but a notation such as .5, which would fail again.
            self._summary.strategies |= dict.fromkeys(failed, ReadStrategy.MIXED)
        unread = [n for n in self._label_codes if not self._store_labels(matrix, n)]
        for name, text in zip(self._joined, aggregates[len(self._json_groups) :], strict=False):
            number_format, known_counts = self._plan.get_format(name), self._get_known_formats(name)
            values, formats = parse_joined(text or "", number_format, known_counts)
            if len(values) == matrix.shape[1]:
                matrix[indices[name]], self._summary.format_counts[name] = values, formats
            else:
                unread.append(name)
        self.read_through_cursor(matrix, unread)

    def _store_labels(self, matrix: Array, name: str) -> bool:
        """False if the column has too many distinct cells for codes."""
        index = self._plan.number_indices[name]
        codes = matrix[self._plan.level_indices.get(name, index)]
        if (counts := self._label_codes[name].count_cells(codes)) is None:
            return False
        values, formats = parse_distinct_cells(counts, self._plan.get_format(name))
        matrix[index], self._summary.format_counts[name] = values[codes.astype(int)], formats
        return True

    def read_through_cursor(self, matrix: Array, names: Sequence[str]) -> None:
        sql = self._query.rows.columns
        for chunk in batched(names, MAX_RESULT_COLUMNS, strict=False):
            expressions = [strategies.build_truncated_sql(sql[name]) for name in chunk]
            for name, cells in zip(chunk, self._query.fetch_columns(expressions), strict=True):
                matrix[self._plan.number_indices[name]] = self._parse_cells(name, cells, True)

    def _parse_cells(self, name: str, cells: Sequence[Any], is_entire_column: bool) -> Array:
        values, formats = parse_cells(cells, self._plan.get_format(name))
        self._summary.format_counts[name] = formats
        if is_entire_column:
            self._summary.strategies[name] = strategies.choose_strategy(cells, formats)
        elif name not in self._query.rows.text_only:
            self._summary.strategies[name] = ReadStrategy.MIXED
        return values
