"""The columns that a scan reads, its hints from earlier rows, and the summary of a block."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..decomposition import Moments
from ..parsing.cell_parser import CellParser
from ..parsing.format_counts import NumberFormatCounts
from ..parsing.number_format import PLAIN_FORMAT, NumberFormat
from .numeric_summary import NumericSummary
from .strategies import ReadStrategy, TypeCheckLevel

MAX_LEVELS = 100

type RowidRange = tuple[int, int]  # first and last rowid


@dataclass(frozen=True)
class ScanPlan:
    """A block's matrix holds the rowids, then the numbers, then the level codes, each as a row."""

    numbers: tuple[str, ...] = ()
    decimal_comma_columns: frozenset[str] = frozenset()  # columns read with a decimal comma
    formats: Mapping[str, NumberFormat] = field(default_factory=dict)  # those that are not plain
    levels: tuple[str, ...] = ()
    parsers: Mapping[str, CellParser[Any]] = field(default_factory=dict)  # by column
    skipped_rowids: tuple[int, ...] = ()

    def get_format(self, name: str) -> NumberFormat:
        number_format = self.formats.get(name, PLAIN_FORMAT)
        return (
            replace(number_format, comma=True)
            if name in self.decimal_comma_columns
            else number_format
        )

    @property
    def parsed_width(self) -> int:
        return sum(parser.width for parser in self.parsers.values())

    @property
    def width(self) -> int:
        return len(self.numbers) + self.parsed_width

    @property
    def stored_column_count(self) -> int:
        return 1 + len(self.numbers) + len(self.levels)

    @property
    def typical_row_bytes(self) -> int:
        """A parser usually returns float32."""
        return 8 * self.stored_column_count + 4 * self.parsed_width

    @cached_property
    def number_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.numbers, 1)}

    @cached_property
    def level_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.levels, 1 + len(self.numbers))}


@dataclass(frozen=True)
class ScanHints:
    """What earlier rows suggest. Hints change the speed of a read, never its result."""

    strategies: Mapping[str, ReadStrategy] = field(default_factory=dict)  # STORED unless listed
    format_counts: Mapping[str, NumberFormatCounts] = field(default_factory=dict)
    type_check: TypeCheckLevel = TypeCheckLevel.NONE


@dataclass
class BlockSummary:
    """All that a block yields besides its arrays."""

    row_count: int = 0
    first_rowid: int = 0
    last_rowid: int = 0
    type_check: TypeCheckLevel = TypeCheckLevel.NONE
    strategies: dict[str, ReadStrategy] = field(default_factory=dict)
    format_counts: dict[str, NumberFormatCounts] = field(default_factory=dict)
    # Each level's row count, in code order; None past MAX_LEVELS.
    levels: dict[str, dict[Any, int] | None] = field(default_factory=dict)
    non_data_counts: Counter[str] = field(default_factory=Counter)
    # What each parser of the plan returned: its summary, and the type of its array.
    parsed: dict[str, Any] = field(default_factory=dict)
    parsed_dtypes: dict[str, np.dtype[Any]] = field(default_factory=dict)
    numbers: NumericSummary | None = None
    moments: Moments | None = None
