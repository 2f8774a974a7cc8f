"""How one column's cells become numbers. A scan, a new row and the SQL formula all follow it."""

import math
import string
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .notations import LIMIT_SYMBOLS, parse_duration, strip_footnotes
from .numbers import PADDING, normalize_digits, parse_number, parse_with_both_marks

# The prefix, the thousands separator, the digit count after the decimal mark, and the suffix.
type Layout = tuple[str, str, int, str]

_ASCII_LOWERCASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def normalize_label(cell: Any) -> str:
    """As SQLite's lower(trim(cell)), which changes the case of ASCII letters only."""
    return str(cell).strip(PADDING).translate(_ASCII_LOWERCASE)


@dataclass(frozen=True)
class NumberFormat:
    """Every field is a JSON value, since a saved analysis records them."""

    comma: bool = False  # the decimal mark

    # Missing values, besides the standard markers.
    sentinels: tuple[float, ...] = ()
    missing_markers: tuple[str, ...] = ()  # words, which would otherwise count as unreadable
    na_values: tuple[str, ...] = ()  # normalized text that is missing even if it could be read

    # Notations, in the order in which they are removed.
    footnotes: bool = False
    suffixes: tuple[str, ...] = ()  # units and flags, longest first
    prefixes: tuple[str, ...] = ()
    detection_limits: bool = False
    trailing_minus: bool = False
    durations: bool = False

    # Normalized text, and the number that each represents.
    labels: tuple[str, ...] = ()
    label_values: tuple[float, ...] = ()
    labels_only: bool = False  # any other cell is missing, even a number
    levels: tuple[str, ...] = ()  # of an ordinal column, from lowest to highest, for display

    # How the column was stored, which selects the cheapest SQL that reads it.
    decorated: bool = False  # currency, brackets or grouped digits
    has_non_ascii_digits: bool = False  # or their punctuation
    layout: Layout | tuple[()] = ()
    has_unreadable: bool = False  # some cell was not a number, and counted as missing
    has_text: bool = True
    has_numeric_affinity: bool = False

    @cached_property
    def values_by_label(self) -> dict[str, float]:
        return dict(zip(self.labels, self.label_values, strict=True))

    @property
    def has_notation(self) -> bool:
        return bool(
            self.footnotes
            or self.suffixes
            or self.prefixes
            or self.detection_limits
            or self.trailing_minus
            or self.durations
        )

    def to_scan_format(self) -> NumberFormat:
        """Without the fields that can change after a scan, or that a scan ignores."""
        return replace(self, sentinels=(), missing_markers=(), levels=())

    def parse(self, cell: Any) -> float:
        """NaN for a missing or unreadable cell."""
        if isinstance(cell, str) or (self.labels_only and isinstance(cell, int | float)):
            cell = self.parse_with_both_marks(str(cell))[self.comma]
        value = parse_number(cell)
        return math.nan if value in self.sentinels else value

    def parse_with_both_marks(self, text: str) -> tuple[float | None, float | None]:
        """The number that `text` denotes with a decimal point, and with a decimal comma."""
        if self.labels or self.na_values:
            label = normalize_label(text)
            value = self.values_by_label.get(label)
            if label in self.na_values:
                return None, None
            if value is not None or self.labels_only:
                return value, value
        if not self.has_notation:
            return parse_with_both_marks(text)
        if "\0" in text:
            return None, None
        text, factor = self._strip_notations(normalize_digits(text))
        if self.durations and (seconds := parse_duration(text)) is not None:
            return seconds * factor, seconds * factor
        point, comma = parse_with_both_marks(text)
        return point and point * factor, comma and comma * factor

    def _strip_notations(self, text: str) -> tuple[str, float]:
        """The remaining text, and the factor of its value. number_sql mirrors each step."""
        text, factor = text.strip(PADDING), 1.0
        if self.footnotes:
            text = strip_footnotes(text)
        if text.endswith(self.suffixes):
            suffix = next(filter(text.endswith, self.suffixes))
            text = text.removesuffix(suffix).rstrip(PADDING)
        if text.startswith(self.prefixes):
            prefix = next(filter(text.startswith, self.prefixes))
            text = text.removeprefix(prefix).lstrip(PADDING)
        if self.detection_limits and text.startswith(tuple(LIMIT_SYMBOLS)):
            text, factor = text[1:], 0.5
        if self.trailing_minus and text.endswith("-"):
            text = "-" + text[:-1]
        return text, factor


PLAIN_FORMAT = NumberFormat()
