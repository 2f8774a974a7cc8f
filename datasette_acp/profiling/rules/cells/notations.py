"""Detectors of numbers written with a flag, a unit, a limit, a trailing minus or as a duration."""

import re

from ....messages import _
from ....parsing.names import split_words
from ....parsing.notations import DurationRange, Notation
from ....parsing.number_format import normalize_label
from ....parsing.numbers import PADDING
from ...validation import ExcludedColumn
from .evidence import ColumnEvidence, Proposal, count_cells
from .isolation import is_sentinel_candidate

# Statistical offices write their flags in alphabetical order, which "sec" and "pc" are not.
FLAG = re.compile(r"\s(?:b?c?d?e?f?n?p?r?s?u?z?|[EPR])|[prE]|\s?\([a-z]{1,3}\)")
# Dropping one of these would change the number. After a space, K is a temperature.
MULTIPLIER = re.compile(
    r"[KGTb]|\s?(?:[kMB]|MM|[bB]n|[mM]n|Mio\.?|Mds?|Mrd\.?|[kKM][€$]"
    r"|(?i:thousands?|(?:m|b|tr)illions?|milliards?|mille|lakhs?|crores?))"
)
# Ranks, dates and times of day.
NON_UNIT = re.compile(
    r"\s?(?i:st|nd|rd|th|er|re|[eè]me|[ap]\.?m\.?|bis|ter|[ab]\.?[cd]\.?"
    r"|(?:jan|feb|f[eé]v|mar|apr|avr|ma[iy]|jun|juin|jul|juil|aug|ao[uû]|sep|oct|nov|d[eé]c)"
    r"(?:\.|uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)"
)
DECADE = re.compile(r"(?:1[5-9]|20)[0-9]0s")
TRACE_WORDS = {"t", "tr", "tr.", "trace", "traces"}
DURATION_WORDS = {"duration", "duree", "elapsed", "pace", "lap", "split", "chrono", "length"}
DURATION_WORDS |= {"runtime", "official", "net", "chip", "gun", "total", "spent", "wait", "delay"}
DURATION_WORDS |= {"swim", "bike", "run", "overall", "temps", "avg", "average", "mean"}
CLOCK_WORDS = {"start", "started", "end", "ended", "clock", "departure", "arrival", "at", "utc"}
CLOCK_WORDS |= {"sunrise", "sunset", "timestamp", "hour", "heure", "opens", "closes", "bedtime"}
CLOCK_WORDS |= {"debut", "fin", "depart", "arrivee", "horaire", "local", "gmt", "wake"}


def detect_flags(column: ColumnEvidence) -> Proposal:
    flags = [] if _list_units(column) else _list_flags(column)
    footnotes = column.select_patterns(Notation.FOOTNOTE)
    return Proposal(
        {"suffixes": tuple(flags), "footnotes": bool(footnotes)},
        {**column.select_patterns(Notation.SUFFIX, flags), **footnotes},
    )


def detect_unit(column: ColumnEvidence) -> Proposal | None:
    prefixes = tuple(column.count_tokens(Notation.PREFIX))
    suffixes = tuple(_list_units(column))
    if len({_normalize_unit(unit) for unit in prefixes + suffixes}) != 1:
        return None
    return Proposal(
        {"suffixes": suffixes, "prefixes": prefixes},
        {
            **column.select_patterns(Notation.SUFFIX, suffixes),
            **column.select_patterns(Notation.PREFIX),
        },
    )


def _list_flags(column: ColumnEvidence) -> list[str]:
    return list(filter(FLAG.fullmatch, column.count_tokens(Notation.SUFFIX)))


def _list_units(column: ColumnEvidence) -> list[str]:
    """The suffixes, if they are units that most of the column's numbers have."""
    suffixes = column.count_tokens(Notation.SUFFIX)
    patterns = column.select_patterns(Notation.SUFFIX)
    if (
        count_cells(patterns) < column.number_count / 2
        or any(MULTIPLIER.fullmatch(suffix) or NON_UNIT.fullmatch(suffix) for suffix in suffixes)
        or any(DECADE.fullmatch(count.example) for count in patterns.values())
    ):
        return []
    if len(_list_flags(column)) == len(suffixes) and (column.plain_count or len(suffixes) > 1):
        return []
    # Beside plain numbers, 3m may be millions.
    return [] if column.plain_count and "m" in suffixes else list(suffixes)


def _normalize_unit(unit: str) -> str:
    """Equal for "Kg" and "kg", and for "year" and "years", but not for "mW" and "MW"."""
    unit = unit.strip(PADDING + ".")
    if len(unit) > 2 and unit.isalpha():
        unit = unit.removesuffix("s")
    return unit if unit[:1] in ("m", "M") and len(unit) <= 3 else unit.lower()


def detect_detection_limits(column: ColumnEvidence) -> Proposal | None:
    limits = column.select_patterns(Notation.LIMIT)
    if count_cells(limits) == column.number_count:
        return None  # classes such as <5 and <10, or no number at all
    traces = list_trace_words(column)
    labels = tuple(dict.fromkeys(map(normalize_label, traces)))
    return Proposal(
        {"detection_limits": bool(limits), "labels": labels, "label_values": (0.0,) * len(labels)},
        {**limits, **column.select_patterns(Notation.WORD, traces)},
    )


def list_trace_words(column: ColumnEvidence) -> list[str]:
    words = column.count_tokens(Notation.WORD)
    has_sentinel = column.minimum <= -9 and is_sentinel_candidate(column.minimum)
    if "F" in words or (column.minimum < 0 and not has_sentinel):  # T and F are true and false
        return []
    return [word for word in words if word.lower() in TRACE_WORDS]


def detect_trailing_minus(column: ColumnEvidence) -> Proposal:
    return Proposal({"trailing_minus": True}, column.select_patterns(Notation.TRAILING_MINUS))


def detect_durations(column: ColumnEvidence) -> Proposal | None:
    patterns = column.select_patterns(Notation.DURATION)
    if count_cells(patterns) < column.number_count / 20 or _is_time_of_day(column):
        return None
    return Proposal({"durations": True}, patterns)


def _is_time_of_day(column: ColumnEvidence) -> bool:
    """By the name, or else by the hours: a day's events do not all start in the night."""
    ranges = column.count_tokens(Notation.DURATION)
    words = set(split_words(column.name))
    if not ranges or DurationRange.NONE in ranges:
        return False
    if words & CLOCK_WORDS:
        return words.isdisjoint({"duration", "duree", "elapsed"})
    if words & DURATION_WORDS:
        return False
    return DurationRange.AFTERNOON in ranges or DurationRange.NIGHT not in ranges


def explain_text_column(column: ColumnEvidence) -> ExcludedColumn | None:
    """A more precise reason than "not numeric", for mixed units and for times of day."""
    if count_cells(column.select_patterns(Notation.DURATION)) > column.cell_count / 2:
        return ExcludedColumn.from_reason(column.name, "time") if _is_time_of_day(column) else None
    examples = {
        _normalize_unit(unit): next(iter(column.select_patterns(notation, [unit]).values())).example
        for notation, units in (
            (Notation.SUFFIX, _list_units(column)),
            (Notation.PREFIX, column.count_tokens(Notation.PREFIX)),
        )
        for unit in units
    }
    is_code = all(re.fullmatch("[0-9]+[A-Za-z]", example) for example in examples.values())  # 5A
    if len(examples) < 2 or is_code or column.number_count < column.cell_count / 2:
        return None
    message = _("mixes units, as in {cells:q}", cells=list(examples.values())[:2])
    return ExcludedColumn(column.name, "mixed_units", message)
