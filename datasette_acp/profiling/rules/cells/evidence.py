"""What a detector reads about one column, and what it proposes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....messages import Message, _
from ....parsing.format_counts import NumberFormatCounts, PatternCount
from ....parsing.notations import NUMBER_PATTERN, CellPattern, Notation
from ....parsing.number_format import normalize_label
from ....scan.column_store import ColumnStatistics
from ...sample import ColumnSample, TableSample

MAX_NAMED_COLUMNS = 3
MAX_NAME_LENGTH = 40
# Cells that denote a number, whether or not a rule accepts their notation.
_TEXT_NOTATIONS = (Notation.WORD, Notation.OTHER)

type PatternCounts = Mapping[CellPattern, PatternCount]


@dataclass(frozen=True)
class ColumnEvidence:
    """Independent of the format that the column was scanned with."""

    name: str
    patterns: PatternCounts
    plain_count: int  # of the cells that are plain numbers
    minimum: float
    table_sample: TableSample

    @classmethod
    def from_sample(
        cls, name: str, table_sample: TableSample, na_values: Sequence[str] = ()
    ) -> ColumnEvidence:
        sample = table_sample.columns[name]
        count = len(sample.numbers) + sample.formats.other_mark_count
        patterns = _filter_patterns(sample.formats, na_values)
        return cls(name, patterns, count, min(sample.numbers, default=0), table_sample)

    @classmethod
    def from_statistics(
        cls, column: ColumnStatistics, table_sample: TableSample, na_values: Sequence[str] = ()
    ) -> ColumnEvidence:
        counts = column.formats
        count = column.observed_count + counts.other_mark_count - counts.converted_count
        if numbers := (counts.patterns or {}).get(NUMBER_PATTERN):
            count += numbers.cell_count
        patterns = _filter_patterns(counts, na_values)
        return cls(
            column.name,
            patterns,
            count,
            column.minimum if column.observed_count else 0,
            table_sample,
        )

    @property
    def sample(self) -> ColumnSample:
        return self.table_sample.columns[self.name]

    @property
    def cell_count(self) -> int:
        """Of the cells that are not missing."""
        return self.plain_count + count_cells(self.patterns)

    @property
    def number_count(self) -> int:
        """Of the cells that hold a number in any notation."""
        return self.cell_count - sum(
            count_cells(self.select_patterns(each)) for each in _TEXT_NOTATIONS
        )

    def select_patterns(
        self, notation: Notation, tokens: Iterable[str] | None = None
    ) -> PatternCounts:
        """The patterns that have `notation`, with one of `tokens` if any are given."""
        accepted = None if tokens is None else set(tokens)
        return {
            pattern: count
            for pattern, count in self.patterns.items()
            if any(n is notation and (accepted is None or t in accepted) for n, t in pattern)
        }

    def count_tokens(self, notation: Notation) -> dict[str, int]:
        counts: dict[str, int] = {}
        for pattern, count in self.patterns.items():
            if (token := dict(pattern).get(notation)) is not None:
                counts[token] = counts.get(token, 0) + count.cell_count
        return counts


@dataclass(frozen=True)
class Proposal:
    """Fields of a NumberFormat, and the cells whose reading they change."""

    fields: Mapping[str, Any]
    patterns: PatternCounts


def _filter_patterns(counts: NumberFormatCounts, na_values: Sequence[str]) -> PatternCounts:
    return {
        pattern: count
        for pattern, count in (counts.patterns or {}).items()
        if pattern != NUMBER_PATTERN and normalize_label(count.example) not in na_values
    }


def count_cells(patterns: PatternCounts) -> int:
    return sum(count.cell_count for count in patterns.values())


def describe_columns(names: Sequence[str]) -> Message:
    names = [
        name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"
        for name in names
    ]
    if len(names) <= MAX_NAMED_COLUMNS:
        return _("{columns:q}", columns=names)
    return _("{first:q} and {others} other columns", first=names[0], others=len(names) - 1)
