"""Classifying the text that is not a plain number: flags, units, limits, durations and words.

The classification does not depend on a column's format, so its counts can decide that format.
"""

import re
from enum import StrEnum

from .numbers import PADDING, SPACES, normalize_digits, parse_with_both_marks
from .scales import has_scale_words

FOOTNOTE_SYMBOLS = "*†‡§"
LIMIT_SYMBOLS = "<≤"
MAX_TOKEN_LENGTH = 80


class Notation(StrEnum):
    FOOTNOTE = "footnote"  # 12[1], 45†
    SUFFIX = "suffix"  # 72.6 p, 1200 kg, 3M; the token is the suffix, with any space before it
    PREFIX = "prefix"  # CHF 12; the token is the currency code
    LIMIT = "limit"  # <0.5
    TRAILING_MINUS = "trailing_minus"  # 43.10-
    DURATION = "duration"  # 1:02:03; the token is a DurationRange
    NUMBERED_LABEL = "numbered_label"  # 1 - Not at all; the token is the text
    WORD = "word"  # text without a digit; the token is the text
    NUMBER = "number"  # counted only in a column that is read by its labels alone
    OTHER = "other"


class DurationRange(StrEnum):
    """The first field of a duration, as the hour of a time of day."""

    NIGHT = "0-5"
    MORNING = "6-11"
    AFTERNOON = "12-23"
    NONE = "none"  # no time of day is written this way


# Every notation of one cell, each with its token.
type CellPattern = tuple[tuple[Notation, str], ...]

OTHER_PATTERN: CellPattern = ((Notation.OTHER, ""),)
NUMBER_PATTERN: CellPattern = ((Notation.NUMBER, ""),)

_DIGIT = re.compile("[0-9]")
_DURATION = re.compile(r"\+?([0-9]+):(?:([0-5][0-9]):)?([0-5][0-9](?:[.,][0-9]+)?)")
_PREFIX = re.compile(r"(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|Rs\.?|US\$|[ACR]\$)")
_UNIT = r"(?:sq\.? |fl\.? |cu\.? )?(?:[^\W\d]|[°/·‰.€$]|(?<=[mtn])[23]|(?<=/)100){1,12}"
_SUFFIX = re.compile(rf"(.*?[0-9][-%]?[{SPACES}]*?)([{SPACES}]?(?:{_UNIT}|\([a-z]{{1,3}}\)))")
_LABEL = r"[^\W\d_][^0-9]*"
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}|OK")
_SPACED_LABEL = re.compile(rf"([0-9]{{1,2}}) +({_LABEL})")
_NUMBERED_LABELS = (
    re.compile(rf"(-?[0-9]{{1,3}})(?: *[-–—=:] *|[.)] +){_LABEL}"),
    re.compile(r"(-?[0-9]{1,3}) *\([^\W\d_][^0-9]{3,}\)"),
    re.compile(rf"[(\[](-?[0-9]{{1,3}})[)\]] *{_LABEL}"),
    re.compile(rf"{_LABEL}\((-?[0-9]{{1,3}})\)"),
    re.compile(rf"{_LABEL}(?: [-–—] | ?= ?)([0-9]{{1,3}})"),
)


def strip_footnotes(text: str) -> str:
    if text.endswith("]"):
        text = text.partition("[")[0]
    return text.rstrip(FOOTNOTE_SYMBOLS + PADDING)


def parse_duration(text: str) -> float | None:
    """h:mm:ss or m:ss, with any fraction, in seconds."""
    if not (match := _DURATION.fullmatch(text)):
        return None
    first, middle, seconds = match.groups()
    minutes = float(first) * 60 + int(middle) if middle else float(first)
    return minutes * 60 + float(seconds.replace(",", "."))


def parse_numbered_label(text: str) -> int | None:
    """The 1 of "1 - Not at all", or the 3 of "Good (3)"."""
    if not _THREE_LETTERS.search(text):
        return None
    for pattern in _NUMBERED_LABELS:
        if match := pattern.fullmatch(text):
            return int(match[1])
    # After a space alone, only the words distinguish "1 Poor" from "1 kg".
    match = _SPACED_LABEL.fullmatch(text)
    return int(match[1]) if match and has_scale_words(match[2]) else None


def classify_text(text: str) -> CellPattern:
    """The pattern of a text that is neither a number nor a standard missing marker."""
    text = text.strip(PADDING)
    if len(text) > MAX_TOKEN_LENGTH or "\0" in text:
        return OTHER_PATTERN
    normalized = normalize_digits(text).strip(PADDING)
    if not _DIGIT.search(text):
        return (normalized != text and _classify_number(normalized)) or ((Notation.WORD, text),)
    if parse_numbered_label(text) is not None:
        return ((Notation.NUMBERED_LABEL, text),)
    return _classify_number(normalized) or OTHER_PATTERN


def _classify_number(text: str) -> CellPattern:
    """Removes notations in the order that NumberFormat does. Empty unless a number remains."""
    pattern = []
    if (body := strip_footnotes(text)) != text:
        pattern.append((Notation.FOOTNOTE, ""))
    if match := _SUFFIX.fullmatch(body):
        body = match[1].rstrip(PADDING)
        pattern.append((Notation.SUFFIX, match[2]))
    if match := _PREFIX.match(body):
        body = body[match.end() :].lstrip(PADDING)
        pattern.append((Notation.PREFIX, match[0]))
    if body.startswith(tuple(LIMIT_SYMBOLS)):
        body = body[1:]
        pattern.append((Notation.LIMIT, ""))
    if body.endswith("-"):
        body = "-" + body[:-1]
        pattern.append((Notation.TRAILING_MINUS, ""))
    if match := _DURATION.fullmatch(body):
        return (*pattern, (Notation.DURATION, _get_duration_range(match)))
    return tuple(pattern) if parse_with_both_marks(body) != (None, None) else ()


def _get_duration_range(match: re.Match[str]) -> DurationRange:
    first, has_hours, has_fraction = int(match[1]), bool(match[2]), len(match[3]) > 2
    # Some clocks write midnight as 24:00.
    if (first > 23 and not match[0].startswith("24:00")) or (has_fraction and not has_hours):
        return DurationRange.NONE
    if first < 6:
        return DurationRange.NIGHT
    return DurationRange.MORNING if first < 12 else DurationRange.AFTERNOON
