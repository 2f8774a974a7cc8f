"""Mergeable statistics of a column's text cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .notations import CellPattern, Notation
from .numbers import PADDING

MAX_STORED_CELLS = 8
MAX_PATTERNS = 64


class PatternCount(NamedTuple):
    cell_count: int
    example: str


@dataclass(frozen=True)
class NumberFormatCounts:
    point: str | None = None  # a cell that is a number only with a decimal point
    comma: str | None = None
    maybe_point: str | None = None  # a cell such as 1.234, which is a number with either mark
    maybe_comma: str | None = None
    unreadable_count: int = 0
    other_mark_count: int = 0  # cells that are numbers only with the mark not in use
    examples: tuple[str, ...] = ()  # of the unreadable cells
    missing_markers: tuple[str, ...] = ()  # the standard missing markers that occur
    is_zero_padded: bool = False
    decorated: bool = False  # some number has more than a sign, digits and the mark in use
    # The cells that are not plain numbers, whether or not the format reads them.
    # None past MAX_PATTERNS, as in free text.
    patterns: Mapping[CellPattern, PatternCount] | None = field(default_factory=dict)
    converted_count: int = 0  # those of them that the format reads as numbers
    has_non_ascii_digits: bool = False  # or their punctuation, in a cell read as a number

    def __add__(self, other: NumberFormatCounts) -> NumberFormatCounts:
        return NumberFormatCounts(
            self.point or other.point,
            self.comma or other.comma,
            self.maybe_point or other.maybe_point,
            self.maybe_comma or other.maybe_comma,
            self.unreadable_count + other.unreadable_count,
            self.other_mark_count + other.other_mark_count,
            tuple(dict.fromkeys(self.examples + other.examples))[:MAX_STORED_CELLS],
            tuple(dict.fromkeys(self.missing_markers + other.missing_markers))[:MAX_STORED_CELLS],
            self.is_zero_padded or other.is_zero_padded,
            self.decorated or other.decorated,
            _merge_patterns(self.patterns, other.patterns),
            self.converted_count + other.converted_count,
            self.has_non_ascii_digits or other.has_non_ascii_digits,
        )

    @property
    def depends_on_mark(self) -> bool:
        return bool(self.point or self.comma or self.maybe_point or self.maybe_comma)

    def discount_markers(self, markers: Collection[str]) -> NumberFormatCounts:
        """The counts with these unreadable words taken as missing values."""
        counts = ((self.patterns or {}).get(((Notation.WORD, marker),)) for marker in markers)
        return replace(
            self,
            unreadable_count=self.unreadable_count
            - sum(count.cell_count for count in counts if count),
            examples=tuple(cell for cell in self.examples if cell.strip(PADDING) not in markers),
        )


NO_TEXT = NumberFormatCounts()


def _merge_patterns(
    first: Mapping[CellPattern, PatternCount] | None,
    second: Mapping[CellPattern, PatternCount] | None,
) -> dict[CellPattern, PatternCount] | None:
    if first is None or second is None:
        return None
    merged = dict(first)
    for pattern, count in second.items():
        add_pattern_count(merged, pattern, count)
    return merged if len(merged) <= MAX_PATTERNS else None


def add_pattern_count(
    counts: dict[CellPattern, PatternCount], pattern: CellPattern, count: PatternCount
) -> None:
    if previous := counts.get(pattern):
        count = PatternCount(previous.cell_count + count.cell_count, previous.example)
    counts[pattern] = count
