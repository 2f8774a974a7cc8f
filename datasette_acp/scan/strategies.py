"""The ways a column's cells can leave SQLite, and the SQL for each."""

from collections.abc import Callable, Sequence
from enum import Enum, IntEnum
from typing import Any

from ..parsing.columns import SEPARATOR
from ..parsing.format_counts import NumberFormatCounts
from ..parsing.notations import Notation

# SQLite has no NaN, and an infinity is a missing value anyway.
MISSING, DEFERRED = "-9e999", "9e999"
MAX_CELL_LENGTH = 1000
# With more words than this, joining a column would only delay the full parser.
MAX_JOINED_WORDS = 50


class ReadStrategy(Enum):
    STORED = 1  # stored numbers, at the block's TypeCheckLevel
    MIXED = 2  # anything: what is not a stored number is deferred
    JOINED = 3  # text, joined into one string and parsed by numpy
    PARSED = 4  # text known to have decimal points, parsed as JSON or by SQLite
    LABELS = 5  # each distinct cell gets a code and goes to the full parser, even a number


class TypeCheckLevel(IntEnum):
    """What STORED columns may hold. A block that fails one level is read with the next."""

    NONE = 0
    NULLS = 1
    ANYTHING = 2
    # No SQL function at all: for UTF-16 databases, and text that is not valid UTF-8.
    CURSOR = 3


def choose_strategy(cells: Sequence[Any], formats: NumberFormatCounts) -> ReadStrategy:
    cell_types = set(map(type, cells))
    # Numbers that all have one unit are parsed together.
    has_unit = [pattern[0][0] for pattern in formats.patterns or ()] == [Notation.SUFFIX]
    if (formats.unreadable_count > MAX_JOINED_WORDS and not has_unit) or bytes in cell_types:
        return ReadStrategy.MIXED
    if str not in cell_types:
        return ReadStrategy.STORED
    return ReadStrategy.MIXED if cell_types & {int, float} else ReadStrategy.JOINED


def build_truncated_sql(column: str) -> str:
    """A cell, without the bulk of a BLOB or of a long text."""
    return (
        f"case when typeof({column}) = 'blob' then x'' when typeof({column}) = 'text' "
        f"and length({column}) > {MAX_CELL_LENGTH} then substr({column}, 1, 200) || '…' "
        f"else {column} end"
    )


def build_packed_sql(
    column: str,
    strategy: ReadStrategy,
    type_check: TypeCheckLevel,
    define_collector: Callable[[], str],
) -> str:
    """A column as an argument of struct.pack.

    `define_collector` names an SQL function that receives the deferred cells and returns NULL.
    """
    if strategy is ReadStrategy.STORED and type_check < TypeCheckLevel.ANYTHING:
        return column if type_check is TypeCheckLevel.NONE else f"ifnull({column}, {MISSING})"
    unparsed = f"{define_collector()}({build_truncated_sql(column)}), {DEFERRED}"
    if strategy is ReadStrategy.PARSED:
        # Unlike a cast, mod gives NULL unless the whole text is a finite number. It stops
        # at a NUL character, though.
        number = f"case when not instr({column}, char(0)) then mod({column}, 9e999) end"
        return f"coalesce({number}, {unparsed})"
    # The plus sign drops the column's affinity, and text sorts after every number.
    return (
        f"case when +{column} < 9e999 then {column} when {column} is null then {MISSING} "
        f"else coalesce({unparsed}) end"
    )


def build_json_sql(columns: Sequence[str]) -> str:
    """Every row's cells, separated by commas. Unlike concat_ws, concat gives a NULL its field."""
    has_blob = " or ".join(map(_build_blob_test, columns))
    return f"group_concat(iif({has_blob}, '?', concat({", ',', ".join(columns)})))"


def _build_blob_test(column: str) -> str:
    return f"+{column} >= x''"  # cheaper than typeof


def build_joined_sql(column: str, text_only: bool) -> str:
    """A BLOB is not text, and SQLite may write a REAL as text with only 15 digits.

    Either becomes an extra separator, and the wrong cell count sends the column to the full parser.
    """
    is_lossy = _build_blob_test(column) if text_only else f"typeof({column}) in ('real', 'blob')"
    return f"group_concat(iif({is_lossy}, '{SEPARATOR}', ifnull({column}, '')), '{SEPARATOR}')"
