"""Parsing many cells of one column at once, and counting what they hold."""

import re
import struct
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from ..decomposition import Array
from .format_counts import (
    MAX_PATTERNS,
    NO_TEXT,
    NumberFormatCounts,
    PatternCount,
    add_pattern_count,
)
from .notations import NUMBER_PATTERN, OTHER_PATTERN, CellPattern, classify_text
from .number_format import PLAIN_FORMAT, NumberFormat, normalize_label
from .numbers import GRAMMARS, SPACES, SYMBOLS, is_missing, normalize_digits, parse_with_both_marks

SEPARATOR = "|"
HEAD_CELLS = 64
MAX_EXAMPLE_LENGTH = 40
JSON_CHUNK_LENGTH = 2**15  # the Python floats of one chunk stay in the processor's cache

_ZERO_PADDED = re.compile(r"\| *0[0-9]+ *\|")
_THREE_DECIMALS = re.compile(r" *[-+]?[1-9][0-9]{0,2}[.,][0-9]{3} *")
# In joined cells, one that is more than a number with a minus and a symbol, or is zero-padded.
_UNUSUAL = tuple(
    re.compile(
        rf"\|(?!(?:-?[{SYMBOLS}]?(?!0[0-9])(?:{number.pattern})|nan"
        rf"|-?(?!0[0-9])(?:{number.pattern})[{SPACES}]?[{SYMBOLS}])(?:\||\Z))"
    )
    for number, _to_plain in GRAMMARS
)


def parse_cells(
    cells: Sequence[Any], number_format: NumberFormat = PLAIN_FORMAT
) -> tuple[Array, NumberFormatCounts]:
    """Cells of any type. Each distinct text is parsed once. Sentinels are not applied."""
    if _get_parsed_types(number_format).isdisjoint(map(type, cells)):
        return np.array(cells, dtype=float), NO_TEXT
    return _parse_counted_cells(cells, Counter(cells), number_format)


def parse_distinct_cells(
    cell_counts: Mapping[Any, int], number_format: NumberFormat
) -> tuple[Array, NumberFormatCounts]:
    """One value for each key, which represents that many rows."""
    return _parse_counted_cells(cell_counts.keys(), cell_counts, number_format)


def _get_parsed_types(number_format: NumberFormat) -> set[type]:
    return {str, bytes, int, float} if number_format.labels_only else {str, bytes}


def _parse_counted_cells(
    cells: Collection[Any], cell_counts: Mapping[Any, int], number_format: NumberFormat
) -> tuple[Array, NumberFormatCounts]:
    parser, parsed_types = _CellParser(number_format), _get_parsed_types(number_format)
    values = {
        cell: parser.parse(cell, count)
        for cell, count in cell_counts.items()
        if type(cell) in parsed_types
    }
    return np.array(list(map(values.get, cells, cells, strict=False)), dtype=float), parser.counts


class _CellParser:
    """Parses distinct cells, and accumulates their NumberFormatCounts."""

    def __init__(self, number_format: NumberFormat) -> None:
        self._format = number_format
        self._is_plain = replace(number_format, comma=False) == PLAIN_FORMAT
        self._plain_characters = f" +-0123456789eE{'.,'[number_format.comma]}"
        self._fields: dict[str, Any] = {
            "unreadable_count": 0,
            "other_mark_count": 0,
            "converted_count": 0,
        }
        self._missing: list[str] = []
        self._examples: list[str] = []
        self._patterns: dict[CellPattern, PatternCount] = {}

    @property
    def counts(self) -> NumberFormatCounts:
        # The addition applies the limits on examples and patterns.
        return NO_TEXT + NumberFormatCounts(
            examples=tuple(self._examples),
            missing_markers=tuple(self._missing),
            patterns=self._patterns,
            **self._fields,
        )

    def parse(self, cell: str | bytes | float, count: int) -> float | None:
        if isinstance(cell, bytes):
            self._count_pattern("BLOB", count, OTHER_PATTERN)
            self._count_unreadable("BLOB", count)
            return None
        text, comma = str(cell), self._format.comma
        normalized = normalize_digits(text)
        values = parse_with_both_marks(normalized)
        is_number = values != (None, None)
        if is_number and not self._format.labels_only:
            self._record_number(normalized, values)
        else:
            if not self._is_plain:
                values = self._format.parse_with_both_marks(text)
            if values == (None, None) and is_missing(normalized):
                self._missing.append(text)
                return None
            self._count_pattern(text, count, NUMBER_PATTERN if is_number else None)
            if values == (None, None):
                self._count_unreadable(text, count)
                return None
            self._fields["converted_count"] += count
        if normalized != text:
            self._fields.update(has_non_ascii_digits=True, decorated=True)
        if values[comma] is None:
            self._fields["other_mark_count"] += count
        if values[0] != values[1]:
            self._fields.setdefault(_classify_decimal_mark(normalized, *values), text)
        return values[comma]

    def _record_number(self, text: str, values: tuple[float | None, float | None]) -> None:
        if values[self._format.comma] is None:
            return
        if text.strip(self._plain_characters) or " " in text.strip():
            self._fields["decorated"] = True
        if values[0] == values[1] and _ZERO_PADDED.match(f"|{text}|"):
            self._fields["is_zero_padded"] = True

    def _count_pattern(self, text: str, count: int, pattern: CellPattern | None) -> None:
        if len(self._patterns) <= MAX_PATTERNS:
            pattern_count = PatternCount(count, text[:MAX_EXAMPLE_LENGTH])
            add_pattern_count(self._patterns, pattern or classify_text(text), pattern_count)

    def _count_unreadable(self, text: str, count: int) -> None:
        na_values = self._format.na_values
        if not (self._format.labels_only or (na_values and normalize_label(text) in na_values)):
            self._fields["unreadable_count"] += count
            self._examples.append(text[:MAX_EXAMPLE_LENGTH])


def _classify_decimal_mark(text: str, point: float | None, comma: float | None) -> str:
    if point is None or comma is None:
        return "point" if comma is None else "comma"
    return "maybe_point" if "." in text else "maybe_comma"


def _replace_cells(
    joined_cells: str, separator: str, cells: Collection[str], replacement: str
) -> str:
    """The first and last cell of `joined_cells` are never replaced."""
    for cell in cells:
        old, new = (f"{separator}{text}{separator}" for text in (cell, replacement))
        # Twice, since adjacent cells share a separator.
        joined_cells = joined_cells.replace(old, new).replace(old, new)
    return joined_cells


def parse_json_numbers(text: str, markers: Collection[str]) -> Array | None:
    """Cells joined by commas. None unless each is a JSON number, or one of `markers` for NaN."""
    parts, start = [], 0
    while start <= len(text):
        end = text.find(",", start + JSON_CHUNK_LENGTH)
        end = len(text) if end < 0 else end
        if (values := _parse_joined_json(f"0,{text[start:end]},0", markers)) is None:
            return None
        parts.append(values[1:-1])
        start = end + 1
    return np.concatenate(parts)


def _parse_joined_json(joined_cells: str, markers: Collection[str]) -> Array | None:
    if "u" not in joined_cells and (numbers := _load_json_array(joined_cells)):
        return np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    if "null" in markers or "null" not in joined_cells:
        numbers = _load_json_array(_replace_cells(joined_cells, ",", markers, "null"))
        return np.array(numbers, dtype=float) if numbers else None
    return None


def _load_json_array(joined_cells: str) -> list[float | None] | None:
    if any(character in joined_cells for character in 'rs"[{'):  # true, false, or a compound value
        return None
    try:
        numbers: list[float | None] = orjson.loads(f"[{joined_cells}]")
    except orjson.JSONDecodeError:
        return None
    return numbers


def parse_joined(
    joined: str, number_format: NumberFormat, known_counts: NumberFormatCounts
) -> tuple[Array, NumberFormatCounts]:
    """Cells joined by SEPARATOR. Plain numbers and known markers never become Python objects."""
    joined_cells = _replace_cells(f"0|{joined}|0", SEPARATOR, known_counts.missing_markers, "nan")
    return (
        _parse_joined_cells(joined_cells, number_format.comma, known_counts)
        or _parse_joined_with_unit(joined_cells, number_format, known_counts)
        or parse_cells(joined.split(SEPARATOR), number_format)
    )


def _parse_joined_cells(
    joined_cells: str, comma: bool, known_counts: NumberFormatCounts
) -> tuple[Array, NumberFormatCounts] | None:
    mark, other_mark = ",." if comma else ".,"
    values = None
    if other_mark not in joined_cells:
        values = _parse_plain_numbers(joined_cells.replace(",", ".") if comma else joined_cells)
    if values is None:
        return _parse_decorated(joined_cells, comma, known_counts)
    if mark not in joined_cells:
        zero_padded = known_counts.is_zero_padded or bool(_ZERO_PADDED.search(joined_cells))
        return values, NumberFormatCounts(is_zero_padded=zero_padded)
    if known_counts.comma if comma else known_counts.point:
        return values, NO_TEXT
    # The mark is not proved yet: give the full parser the one cell most likely to prove it.
    cells = joined_cells.split(SEPARATOR)
    unambiguous = (cell for cell in cells if mark in cell and not _THREE_DECIMALS.fullmatch(cell))
    example = next(unambiguous, None) or next(cell for cell in cells if mark in cell)
    return values, parse_cells([example], NumberFormat(comma))[1]


def _parse_joined_with_unit(
    joined_cells: str, number_format: NumberFormat, known_counts: NumberFormatCounts
) -> tuple[Array, NumberFormatCounts] | None:
    """Joined cells whose numbers all have the same suffix, all at once."""
    if len(number_format.suffixes) != 1 or number_format.na_values:
        return None
    unit = number_format.suffixes[0] + SEPARATOR
    # One cell represents all only if each has a digit just before its unit.
    count = sum(joined_cells.count(digit + unit) for digit in "0123456789")
    if not count or count != joined_cells.count(unit):
        return None
    example = joined_cells[: joined_cells.index(unit) + len(unit) - 1].rpartition(SEPARATOR)[2]
    if not (
        parsed := _parse_joined_cells(
            joined_cells.replace(unit, SEPARATOR), number_format.comma, known_counts
        )
    ):
        return None
    values, counts = parsed
    if np.isfinite(values).sum() != count or counts.is_zero_padded:
        return None
    patterns = {classify_text(example): PatternCount(count, example)}
    return values, replace(counts, patterns=patterns, converted_count=count)


def _parse_decorated(
    joined_cells: str, comma: bool, known_counts: NumberFormatCounts
) -> tuple[Array, NumberFormatCounts] | None:
    """Amounts such as $1,200.50, all at once, when some cell has proved the decimal mark."""
    if _UNUSUAL[comma].search(joined_cells):
        return None
    head = parse_cells(joined_cells.split(SEPARATOR, HEAD_CELLS)[:-1], NumberFormat(comma))[1]
    if not ((known_counts.comma or head.comma) if comma else (known_counts.point or head.point)):
        return None
    values = _parse_plain_numbers(
        joined_cells.translate(GRAMMARS[comma][1] | dict.fromkeys(map(ord, SYMBOLS)))
    )
    return None if values is None else (values, replace(head, decorated=True))


def _parse_plain_numbers(joined_cells: str) -> Array | None:
    # numpy would trim more kinds of space than the full parser.
    if not joined_cells.isascii() or any(control in joined_cells for control in "\x1c\x1d\x1e\x1f"):
        return None
    if "," not in joined_cells:
        values = parse_json_numbers(joined_cells.replace(SEPARATOR, ","), ["nan"])
        if values is not None:  # four times as fast as loadtxt, for fewer notations
            return values[1:-1]
    try:
        return np.loadtxt([joined_cells], delimiter=SEPARATOR, comments=None)[1:-1]
    except ValueError:
        return None
