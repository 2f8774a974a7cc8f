"""Reading a dataset into a ColumnStore, with another scan only when the plan changes."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..errors import AcpError
from ..messages import _
from ..parsing.cell_parser import CellParser
from ..parsing.decimal_marks import COMMA, choose_decimal_marks, is_undecided
from ..parsing.format_counts import NumberFormatCounts
from ..parsing.number_format import PLAIN_FORMAT, NumberFormat
from ..scan.column_store import ColumnStore, MissingValueMask
from ..scan.plan import ScanHints, ScanPlan
from ..scan.pool import WorkerPool
from ..scan.scanner import find_limit_error, scan_dataset
from ..scan.strategies import ReadStrategy, TypeCheckLevel
from ..settings import Settings
from ..sources.dataset import Dataset
from ..sources.reshaping.wide import WideDataset
from ..sources.rows import MARK
from ..sources.source import make_no_rows_error
from .reshaping.long_format import InferredPivot, infer_pivot
from .roles import has_too_many_unreadable
from .sample import TableSample

MAX_GUESSED_GROUPS = 16
# The first, and one for each correction: columns, marks, parsers.
MAX_SCANS = 8
# So small a table is read whole, whichever columns are requested.
SMALL_CELLS = 2**18

type FindStore = Callable[[], ColumnStore | None]


@dataclass(frozen=True)
class ScanResult:
    dataset: Dataset
    sample: TableSample
    column_store: ColumnStore
    marks: dict[str, str]  # the decimal mark of each column that is numeric
    unmasked_store: ColumnStore  # without the formats' sentinels and missing markers
    number_columns: frozenset[str]  # those that were requested as numbers, and scanned


class TableReader:
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        workers: WorkerPool | None,
        find_unfiltered_store: FindStore = lambda: None,
    ) -> None:
        self._find_unfiltered_store = find_unfiltered_store
        self.dataset, self._settings, self._workers = dataset, settings, workers
        self.sample = TableSample(dataset)
        self.column_store: ColumnStore | None = None
        self._child: tuple[str, TableReader] | None = None
        self._reshaped: tuple[object, WideDataset, TableReader] | None = None

    def exclude_rows(self, condition: str) -> TableReader:
        """A reader of the rows where the SQL `condition` is false. The last one is cached."""
        if self._child is None or self._child[0] != condition:
            dataset, rows = copy.copy(self.dataset), self.dataset.rows
            dataset.rows = replace(rows, where=f"{rows.where} and not ({condition})")
            self._child = condition, TableReader(dataset, self._settings, self._workers)
        return self._child[1]

    def get_reshaped_reader(
        self, cache_key: object, reshape: Callable[[Settings], WideDataset]
    ) -> TableReader:
        """A reader of the dataset that `reshape` builds. Only the last one keeps its table."""
        if self._reshaped is None or self._reshaped[0] != cache_key:
            dataset = reshape(self._settings)
            with dataset.drop_table_on_error():
                reader = TableReader(dataset, self._settings, self._workers)
            previous, self._reshaped = self._reshaped, (cache_key, dataset, reader)
            if previous:
                previous[1].drop_table()
        return self._reshaped[2]

    @cached_property
    def pivot_guess(self) -> InferredPivot | None:
        return infer_pivot(self.dataset, self.sample)

    @property
    def size(self) -> int:
        """The bytes of the temporary tables that this reader keeps alive."""
        return self.dataset.size + (self._reshaped[1].size if self._reshaped else 0)

    @property
    def column_stores(self) -> list[ColumnStore]:
        """Every column store that this reader keeps alive."""
        own_stores = [] if self.column_store is None else [self.column_store]
        own_stores += [masked for store in own_stores for masked in store.masked_stores.values()]
        readers = [cached[-1] for cached in (self._child, self._reshaped) if cached]
        return own_stores + [store for reader in readers for store in reader.column_stores]

    @property
    def number_candidates(self) -> list[str]:
        keys = (*self.dataset.schema.primary_key, self.dataset.schema.view_id)
        return [
            n for n in self.sample.columns if n not in self.sample.non_numeric and n not in keys
        ]

    @property
    def group_candidates(self) -> list[str]:
        """Text, foreign keys and flags with few levels so far."""
        schema, ranked = self.dataset.schema, []
        for name, sample in self.sample.columns.items():
            if not sample.has_few_levels or (name,) == schema.primary_key or sample.has_blob:
                continue
            if (
                name in self.sample.non_numeric
                or sample.is_mostly_text
                or name in schema.foreign_keys
            ):
                ranked.append((0, name))
            elif set(sample.numbers) <= {0, 1}:
                ranked.append((1 if sample.numbers else 2, name))
        return [name for _rank, name in sorted(ranked, key=lambda item: item[0])][
            :MAX_GUESSED_GROUPS
        ]

    def read_columns(
        self,
        numbers: Sequence[str],
        levels: Sequence[str],
        parsers: Mapping[str, CellParser[Any]],
        decimal: str | None,
        formats: Mapping[str, NumberFormat] = frozendict(),
        na_values: Sequence[str] = (),
    ) -> ScanResult:
        """The result never depends on what was read before; only its cost does.

        A column with an entry in `formats` is scanned even if its sample has no number.
        """
        formats = {name: formats[name] for name in numbers if name in formats}
        scan_formats = {name: each.to_scan_format() for name, each in formats.items()}
        mask = MissingValueMask.from_formats(formats, na_values)
        request = ScanPlan(
            numbers=self._sort_columns({*numbers, MARK} - self.sample.non_numeric, formats),
            formats={name: each for name, each in scan_formats.items() if each != PLAIN_FORMAT},
            levels=self._sort_columns(levels),
            parsers=parsers,
        )
        if self.dataset.max_row_count * len(self.sample.columns) <= SMALL_CELLS:
            request = self._add_numeric_candidates(request)
        plan = self._merge_with_current_plan(request, decimal)
        for _attempt in range(MAX_SCANS):
            if self.column_store is None or self.column_store.plan != plan:
                self.column_store = None  # frees its file before the next one fills
                self.column_store = self._scan_columns(plan)
            if not decimal and any(
                is_undecided(self.column_store.statistics[n].formats) for n in request.numbers
            ):
                request = self._add_numeric_candidates(request)  # the table's other columns decide
            if (plan := self._merge_with_current_plan(request, decimal)) == self.column_store.plan:
                store = self.column_store.apply_mask(replace(mask, sentinels=frozendict()))
                marks = _infer_decimal_marks(store, request.numbers, decimal)
                plan = self._correct_plan(self.column_store, marks)
                if plan == self.column_store.plan:
                    return ScanResult(
                        self.dataset,
                        self.sample,
                        self.column_store.apply_mask(mask),
                        marks,
                        self.column_store,
                        frozenset(request.numbers),
                    )
        raise AcpError(
            "unsettled",
            _("The columns read differently at every pass. Name them with _column and _decimal."),
        )

    def _sort_columns(self, *names: Iterable[str]) -> tuple[str, ...]:
        requested = set().union(*names)
        return tuple(name for name in self.dataset.rows.columns if name in requested)

    def find_limit_error(self, names: Sequence[str]) -> AcpError | None:
        """The refusal, if analysing this many columns is past the limits."""
        return find_limit_error(self.dataset, ScanPlan(numbers=tuple(names)), self._settings)

    def _is_within_limits(self, plan: ScanPlan) -> bool:
        return find_limit_error(self.dataset, plan, self._settings) is None

    def _add_numeric_candidates(self, plan: ScanPlan) -> ScanPlan:
        wider = replace(plan, numbers=self._sort_columns(plan.numbers, self.number_candidates))
        return wider if wider == plan or self._is_within_limits(wider) else plan

    def _merge_with_current_plan(self, request: ScanPlan, decimal: str | None) -> ScanPlan:
        """The current plan if it covers `request`, else their union if the limits allow it."""
        if self.column_store is None:
            counts = {n: s.formats for n, s in self.sample.columns.items() if not s.is_mostly_text}
            marks = choose_decimal_marks(counts, False, decimal)
            return replace(
                request, decimal_comma_columns=frozenset(n for n in marks if marks[n] == COMMA)
            )
        current = self.column_store.plan
        merged = replace(
            current,
            numbers=self._sort_columns(current.numbers, request.numbers),
            formats={n: f for n, f in current.formats.items() if n not in request.numbers}
            | {**request.formats},
            levels=self._sort_columns(current.levels, request.levels),
        )
        if not request.parsers.keys() <= current.parsers.keys():
            merged = replace(merged, parsers=request.parsers)
        return (
            merged
            if merged == current or self._is_within_limits(merged)
            else replace(request, decimal_comma_columns=current.decimal_comma_columns)
        )

    def _build_hints(self, plan: ScanPlan) -> ScanHints:
        samples = {name: self.sample.columns[name] for name in plan.numbers if name != MARK}
        column_strategies = {
            name: column_sample.read_strategy for name, column_sample in samples.items()
        }
        column_strategies = {
            name: strategy
            for name, strategy in column_strategies.items()
            if strategy is not ReadStrategy.STORED
        }
        format_counts = {}
        for name in column_strategies:
            known_counts = samples[name].formats
            # A header proves nothing about the decimal mark of the data.
            point = (
                known_counts.point if (known_counts.point or "").strip() != name.strip() else None
            )
            decorated = bool(point) and known_counts.decorated
            format_counts[name] = NumberFormatCounts(
                point=point, missing_markers=known_counts.missing_markers, decorated=decorated
            )
        nulls = any(
            None in column_sample.cells
            for name, column_sample in samples.items()
            if name not in column_strategies
        )
        return ScanHints(
            column_strategies, format_counts, TypeCheckLevel.NULLS if nulls else TypeCheckLevel.NONE
        )

    def _scan_columns(self, plan: ScanPlan) -> ColumnStore:
        hints, unfiltered = self._build_hints(plan), self._find_unfiltered_store()
        column_store = scan_dataset(
            self.dataset, plan, hints, self._settings, self._workers, unfiltered
        )
        if not column_store.row_count:
            raise make_no_rows_error()
        return column_store

    def _correct_plan(self, column_store: ColumnStore, marks: dict[str, str]) -> ScanPlan:
        """The plan that the whole of the data calls for, where the first rows misled."""
        plan, statistics = column_store.plan, column_store.statistics
        misread = {
            name
            for name, mark in marks.items()
            if statistics[name].formats.depends_on_mark
            and (mark == COMMA) != (name in plan.decimal_comma_columns)
        }
        if misread:
            return replace(plan, decimal_comma_columns=plan.decimal_comma_columns ^ misread)
        parsers = {
            name: p.revise_for_summary(column_store.parsed[name])
            for name, p in plan.parsers.items()
        }
        return replace(plan, parsers=parsers)


def _infer_decimal_marks(
    column_store: ColumnStore, names: Sequence[str], decimal: str | None
) -> dict[str, str]:
    numeric = [
        column
        for column in map(column_store.statistics.__getitem__, names)
        if not has_too_many_unreadable(
            column.formats.unreadable_count, column.observed_count + column.formats.other_mark_count
        )
    ]
    fractions = any(not c.is_integer and not c.formats.depends_on_mark for c in numeric)
    return choose_decimal_marks(
        {column.name: column.formats for column in numeric}, fractions, decimal
    )
