"""A dataset's numbers, read once and then served block by block."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import takewhile
from operator import add
from typing import Any

import numpy as np
from cachetools import LRUCache

from ..concurrency import map_on_threads
from ..decomposition import Array, Moments
from ..parsing.format_counts import NO_TEXT, NumberFormatCounts
from ..parsing.number_format import NumberFormat, normalize_label
from ..parsing.numbers import PADDING, parse_number
from ..progress import get_progress
from .numeric_summary import IncreasingRun, NumericSummary
from .plan import MAX_LEVELS, BlockSummary, ScanPlan
from .spill import SpillFile
from .value_tails import ValueTails

MAX_MASKED_STORES = 4
MIN_THREADED_BYTES = 2**23


@dataclass(frozen=True)
class ColumnStatistics:
    """One numeric column, over every matching row."""

    name: str
    row_count: int
    observed_count: int
    minimum: float
    maximum: float
    total: float
    is_integer: bool
    increasing_run: IncreasingRun | None
    formats: NumberFormatCounts

    @property
    def missing_count(self) -> int:
        return self.row_count - self.observed_count

    def is_within(self, low: float, high: float) -> bool:
        return low <= self.minimum and self.maximum <= high


@dataclass(frozen=True)
class Level:
    value: Any  # None for a missing value
    count: int
    stored: tuple[Any, ...]  # the stored cells that have this value


@dataclass(frozen=True)
class MissingValueMask:
    """Values that become missing when they are read from a store, without another scan."""

    sentinels: frozendict[str, tuple[float, ...]] = frozendict()
    markers: frozendict[str, tuple[str, ...]] = frozendict()
    levels: tuple[str, ...] = ()  # normalized, in every categorical column

    @classmethod
    def from_formats(
        cls, formats: Mapping[str, NumberFormat], na_values: Collection[str]
    ) -> MissingValueMask:
        return cls(
            frozendict({n: f.sentinels for n, f in formats.items() if f.sentinels}),
            frozendict({n: f.missing_markers for n, f in formats.items() if f.missing_markers}),
            tuple(map(normalize_label, na_values)),
        )


@dataclass(eq=False)
class ColumnStore:
    plan: ScanPlan
    spill: SpillFile = field(default_factory=SpillFile)
    row_count: int = 0
    size: int = 0
    non_data_counts: Counter[str] = field(default_factory=Counter)
    format_counts: dict[str, NumberFormatCounts] = field(default_factory=dict)
    moments: Moments | None = None
    parsed: dict[str, Any] = field(default_factory=dict)  # each parser's summary, by column
    _summary: NumericSummary | None = None
    _level_counts: dict[str, Counter[Any] | None] = field(default_factory=dict)
    _blocks: list[tuple[int, BlockSummary]] = field(default_factory=list)
    mask: MissingValueMask = MissingValueMask()
    _levels: dict[str, list[Level] | None] = field(default_factory=dict, init=False)
    _tails: dict[str, ValueTails] = field(default_factory=dict, init=False)
    masked_stores: LRUCache[MissingValueMask, ColumnStore] = field(
        default_factory=lambda: LRUCache(MAX_MASKED_STORES), init=False
    )

    def add_block(self, offset: int, block: BlockSummary) -> None:
        """Add the next block, in rowid order."""
        self.non_data_counts += block.non_data_counts
        if block.numbers is None:
            return
        if self._summary is None:
            self._summary, self.moments = block.numbers, block.moments
        else:
            self._summary += block.numbers
            self.moments = self.moments + block.moments if self.moments and block.moments else None
        self.row_count += block.row_count
        self.size += 8 * block.row_count * self.plan.stored_column_count
        for name, parsed in block.parsed.items():
            self.parsed[name] = self.parsed[name] + parsed if name in self.parsed else parsed
            width = self.plan.parsers[name].width
            self.size += block.row_count * width * block.parsed_dtypes[name].itemsize
        for name, formats in block.format_counts.items():
            self.format_counts[name] = self.format_counts.get(name, NO_TEXT) + formats
        for name, counts in block.levels.items():
            cell_counts = self._level_counts.get(name, Counter())
            merged = (
                None if cell_counts is None or counts is None else cell_counts + Counter(counts)
            )
            self._level_counts[name] = merged if merged and len(merged) <= 2 * MAX_LEVELS else None
        retained_summary = BlockSummary(
            block.row_count, block.first_rowid, block.last_rowid, levels=block.levels
        )
        retained_summary.parsed_dtypes = block.parsed_dtypes
        self._blocks.append((offset, retained_summary))

    def apply_mask(self, mask: MissingValueMask) -> ColumnStore:
        """A view of the same spill file. Its moments are valid for the columns without a mask."""
        if mask == self.mask:
            return self
        if mask not in self.masked_stores:
            self.masked_stores[mask] = replace(self, mask=mask, size=0)
        return self.masked_stores[mask]

    @cached_property
    def statistics(self) -> dict[str, ColumnStatistics]:
        assert self._summary is not None
        statistics = self._build_statistics(self.plan.numbers, self._summary)
        if masked := [name for name in self.plan.numbers if name in self.mask.sentinels]:
            summaries = (
                NumericSummary.from_columns(b.rowids, b.read_numbers(masked).T)
                for b in self.iter_blocks()
            )
            statistics |= self._build_statistics(masked, reduce(add, summaries))
        return statistics

    def _build_statistics(
        self, names: Sequence[str], summary: NumericSummary
    ) -> dict[str, ColumnStatistics]:
        return {
            name: ColumnStatistics(
                name,
                self.row_count,
                int(summary.observed_counts[index]),
                float(summary.minima[index]),
                float(summary.maxima[index]),
                float(summary.total[index]),
                bool(summary.is_integer[index]),
                summary.increasing_runs[index],
                self._get_format_counts(name),
            )
            for index, name in enumerate(names)
        }

    def _get_format_counts(self, name: str) -> NumberFormatCounts:
        counts = self.format_counts.get(name, NO_TEXT)
        markers = self.mask.markers.get(name)
        return counts.discount_markers(markers) if markers else counts

    def iter_tails(self, name: str) -> Iterator[ValueTails]:
        """The tails of a column after each block, so that a caller can stop early."""
        if name in self._tails:
            yield self._tails[name]
            return
        tails = ValueTails()
        for block in self.iter_blocks():
            yield (tails := tails.with_values(block.read_numbers([name])[:, 0]))
        self._tails[name] = tails

    def get_levels(self, name: str) -> list[Level] | None:
        """A column's levels in order, missing last; None when there are too many."""
        if name not in self._levels:
            cell_counts = self._level_counts[name]
            self._levels[name] = (
                None if cell_counts is None else _merge_levels(cell_counts, self.mask.levels)
            )
        return self._levels[name]

    def iter_blocks(self, after: int | None = None) -> Iterator[Block]:
        for offset, block in self._blocks:
            get_progress().check()
            if after is None or block.last_rowid > after:
                yield Block(self, offset, block)

    def map_blocks[T](
        self, function: Callable[[Block], T], blocks: Iterable[Block] | None = None
    ) -> Iterator[T]:
        """`function` of each block in order. In a large store it runs on other threads."""
        apply = map_on_threads if self.spill.size >= MIN_THREADED_BYTES else map
        return apply(function, blocks or self.iter_blocks())


def _merge_levels(cell_counts: Counter[Any], na_values: Collection[str]) -> list[Level] | None:
    cells_by_value: dict[Any, list[Any]] = {}
    for cell in cell_counts:
        value = (cell.strip(PADDING) or None) if isinstance(cell, str) else cell
        if na_values and normalize_label(cell) in na_values:
            value = None
        cells_by_value.setdefault(value, []).append(cell)

    def get_sort_key(value: Any) -> tuple[bool, float, str]:
        number = parse_number(value)
        return value is None, np.inf if np.isnan(number) else number, str(value)

    if len(cells_by_value) > MAX_LEVELS:
        return None
    return [
        Level(
            value,
            sum(cell_counts[cell] for cell in cells_by_value[value]),
            tuple(cells_by_value[value]),
        )
        for value in sorted(cells_by_value, key=get_sort_key)
    ]


class Block:
    """Reads from the spill only the columns that are requested."""

    def __init__(self, column_store: ColumnStore, offset: int, block: BlockSummary) -> None:
        self._store, self._offset, self._summary = column_store, offset, block
        self.row_count, self.first_rowid, self.last_rowid = (
            block.row_count,
            block.first_rowid,
            block.last_rowid,
        )

    def _read_columns(self, indices: Sequence[int]) -> Array:
        """Adjacent columns take one read."""
        matrix = np.empty((len(indices), self.row_count))
        start, stride = 0, self._summary.row_count
        for end in range(1, len(indices) + 1):
            if (
                end == len(indices)
                or indices[end] != indices[end - 1] + 1
                or self.row_count < stride
            ):
                offset = self._offset + 8 * stride * indices[start]
                self._store.spill.read_into(matrix[start:end], offset)
                start = end
        return matrix

    @cached_property
    def rowids(self) -> Array:
        return self._read_columns([0])[0].view(np.int64)

    def read_numbers(self, names: Sequence[str]) -> Array:
        """Rows × columns, NaN where missing. The caller may overwrite it."""
        matrix = self._read_columns([self._store.plan.number_indices[name] for name in names])
        for name, values in zip(names, matrix, strict=True):
            for sentinel in self._store.mask.sentinels.get(name, ()):
                values[values == sentinel] = np.nan
        return matrix.T

    def split_rows(self, max_count: int) -> Iterator[Block]:
        """Consecutive parts of a block whose plan has no parser."""
        for start in range(0, self.row_count, max_count):
            part = Block(self._store, self._offset + 8 * start, self._summary)
            part.row_count = min(max_count, self.row_count - start)
            yield part

    def get_level_cells(self, name: str) -> list[Any]:
        """The block's distinct cells, in code order."""
        return list(self._summary.levels[name] or ())

    def read_level_codes(self, name: str) -> Array:
        """Each row's index in `get_level_cells(name)`."""
        return self._read_columns([self._store.plan.level_indices[name]])[0].astype(int)

    def map_levels(self, name: str, get_code: Callable[[Any], int]) -> Array:
        """`get_code` of each row's cell. It is called once for each distinct cell."""
        recode = np.array(list(map(get_code, self.get_level_cells(name))))
        return recode[self.read_level_codes(name)]

    def read_codes(self, name: str) -> Array:
        """Each row's index in ColumnStore.get_levels(name)."""
        levels = self._store.get_levels(name) or []
        index = {cell: code for code, level in enumerate(levels) for cell in level.stored}
        return self.map_levels(name, lambda cell: index.get(cell, 0))

    def read_parsed(self, name: str) -> Array:
        """What the column's parser returned for this block."""
        plan, dtypes = self._store.plan, self._summary.parsed_dtypes
        preceding_parsers = takewhile(name.__ne__, plan.parsers)
        row_bytes = 8 * plan.stored_column_count
        row_bytes += sum(
            plan.parsers[each].width * dtypes[each].itemsize for each in preceding_parsers
        )
        matrix = np.empty((self.row_count, plan.parsers[name].width), dtypes[name])
        return self._store.spill.read_into(matrix, self._offset + self.row_count * row_bytes)
