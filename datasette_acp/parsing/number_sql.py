"""SQL that reads a cell as NumberFormat.parse does: a number, or NULL for anything else."""

from collections.abc import Iterable, Iterator
from itertools import batched

from ..sqlite.schema import get_affinity
from ..sqlite.syntax import format_literal
from .notations import FOOTNOTE_SYMBOLS, LIMIT_SYMBOLS
from .number_format import Layout, NumberFormat
from .numbers import (
    AFFIXES,
    GROUPERS,
    NON_ASCII_ZEROS,
    PADDING,
    SHAPES,
    STANDARD_CHARACTERS,
    SYMBOLS,
)

MAX_NESTED_REPLACEMENTS = 10
ANY_DIGIT_GLOB = f"*[{''.join(f'{zero}-{chr(ord(zero) + 9)}' for zero in '0' + NON_ASCII_ZEROS)}]*"


def has_numeric_affinity(declared_type: str) -> bool:
    """In a STRICT table, ANY converts nothing."""
    return get_affinity(declared_type) == "numeric" and declared_type.upper() != "ANY"


def is_plain(number_format: NumberFormat) -> bool:
    """Whether each cell was a missing value, or a number with only a sign, digits and a mark."""
    return not (
        number_format.decorated
        or number_format.has_notation
        or number_format.labels
        or number_format.has_unreadable
    )


def build_number_sql(cell: str, number_format: NumberFormat, unreadable: str = "null") -> str:
    """`number_format.parse` as SQL, with NULL for NaN, for every notation that the column has had.

    Text in another notation, such as a later $900 among plain numbers, gives `unreadable`.
    """
    if number_format.labels_only:
        lookup = _build_label_lookup(cell, number_format, "null")
        return (
            f"case when not {_build_nul_test(cell)} and typeof({cell}) != 'blob' then {lookup} end"
        )
    build = _build_plain_number if is_plain(number_format) else _build_formatted_number
    sql = build(cell, number_format)
    if unreadable != "null" and not number_format.has_unreadable:
        test = _build_unreadable_test(cell, number_format)
        sql = f"coalesce({sql}, case when {test} then {unreadable} end)"
    for sentinel in number_format.sentinels:
        sql = f"nullif({sql}, {format_literal(sentinel)})"
    return sql


def _build_plain_number(cell: str, number_format: NumberFormat) -> str:
    if number_format.comma and number_format.has_text:
        # A point that was there already makes the cell unreadable.
        cell = f"iif(typeof({cell}) = 'text', replace(replace({cell}, '.', '?'), ',', '.'), {cell})"
    elif number_format.has_numeric_affinity:
        # The column's type has turned plain text into numbers.
        return _build_stored_number(cell)
    # A cast alone makes 'NA' 0. Comparison with a REAL converts only text that is a number.
    test = f"{cell} < cast(9e999 as real) and not {_build_nul_test(cell)}"
    return f"case when {test} then nullif(cast({cell} as real), -9e999) end"


def _build_stored_number(cell: str) -> str:
    """Text and BLOBs sort above any number."""
    return f"case when +{cell} between -1e308 and 1e308 then cast({cell} as real) end"


def _build_nul_test(cell: str) -> str:
    """SQLite converts text only up to a NUL character. Numbers, which sort below '', skip this."""
    return f"(+{cell} >= '' and instr({cell}, char(0)))"


def _build_unreadable_test(cell: str, number_format: NumberFormat) -> str:
    """Text that some rule might read as a number: it has a digit, or denotes a trace."""
    trace = "" if number_format.missing_markers else f" or {cell} in ('T', 'trace', 'Trace')"
    test = f"typeof({cell}) = 'text' and ({cell} glob '{ANY_DIGIT_GLOB}'{trace})"
    # An overflow is a standard missing marker, as is the spreadsheet error.
    test += f" and {cell} not like '%#DIV/0!%' and {cell} * 0 = 0"
    if number_format.na_values:
        na_values = ", ".join(map(_format_text, number_format.na_values))
        test += f" and lower(trim({cell}, {_format_text(PADDING)})) not in ({na_values})"
    return test


def _build_formatted_number(cell: str, number_format: NumberFormat) -> str:
    """Also reads currency, brackets and grouped digits."""
    text = _build_text_number(cell, number_format)
    if number_format.layout:
        test, value = _build_layout_test(cell, number_format.layout, number_format.comma)
        text = f"case when {test} then {value} else {text} end"
    return (
        f"case when typeof({cell}) != 'text' then {_build_stored_number(cell)} "
        f"when not instr({cell}, char(0)) "
        f"then {_build_label_lookup(cell, number_format, text)} end"
    )


def _build_layout_test(cell: str, layout: Layout, comma: bool) -> tuple[str, str]:
    """Whether writing a cell's value in `layout` gives the cell back, and that value."""
    prefix, grouper, decimal_count, suffix = layout
    mark = "," if comma else "."
    body = f"substr({cell}, {len(prefix) + 1})" if prefix else cell
    # The cast stops at the suffix.
    value = f"cast({_build_replacements(body, [(grouper, ''), (mark, '.')])} as real)"
    template = f"%{',' if grouper else ''}.{decimal_count}f"
    if grouper in ("", ",") and not comma:
        template = f"{prefix.replace('%', '%%')}{template}{suffix.replace('%', '%%')}"
        return f"printf({_format_text(template)}, {value}) = {cell} collate binary", value
    digits = _build_replacements(
        f"printf('{template}', {value})", [(",", "_"), (".", mark), ("_", grouper)]
    )
    formatted_sql = f"{_format_text(prefix)} || {digits} || {_format_text(suffix)}"
    return f"{formatted_sql} = {cell} collate binary", value


def _build_label_lookup(cell: str, number_format: NumberFormat, default: str) -> str:
    values = number_format.values_by_label | dict.fromkeys(number_format.na_values)
    if not values:
        return default
    branches = " ".join(
        f"when {_format_text(label)} then {format_literal(value)}"
        for label, value in values.items()
    )
    return f"case lower(trim({cell}, {_format_text(PADDING)})) {branches} else {default} end"


def _build_text_number(cell: str, number_format: NumberFormat) -> str:
    # Each step is a common table expression, because SQLite's parser cannot nest many calls.
    # With an offset, SQLite computes a step once rather than at every reference.
    steps = [f"{cell} as body, 1 as factor"]
    if number_format.has_non_ascii_digits:
        for pairs in batched(STANDARD_CHARACTERS.items(), MAX_NESTED_REPLACEMENTS, strict=False):
            steps.append(f"{_build_replacements('body', pairs)} as body, factor")
    if number_format.has_notation:
        steps.append(f"trim(body, {_format_text(PADDING)}) as body, factor")
        steps += _iter_notation_steps(number_format)
    grouper, mark = ".," if number_format.comma else ",."
    steps.append(f"body, factor, trim(body, {_format_text(AFFIXES)}) as core")
    digits = _build_replacements(
        "core", [*((character, " ") for character in GROUPERS + grouper), (mark, "."), ("−", "-")]
    )
    shape = _build_replacements(
        "replace(body, core, '#')", ((character, "") for character in PADDING)
    )
    steps.append(f"body, factor, {digits} as digits, {shape} as shape")
    value = f"{_build_sign()} * {_build_magnitude()}"
    if number_format.durations:
        value = f"iif(instr(body, ':'), {_build_duration()}, {value})"
    tables = ", ".join(
        f"step{index} as (select {step}{f' from step{index - 1}' if index else ''} "
        "limit 1 offset 0)"
        for index, step in enumerate(steps)
    )
    return f"(with {tables} select factor * {value} from step{len(steps) - 1})"


def _iter_notation_steps(number_format: NumberFormat) -> Iterator[str]:
    padding = _format_text(PADDING)
    if number_format.footnotes:
        body = "iif(body glob '*[[]*]', substr(body, 1, instr(body, '[') - 1), body)"
        yield f"rtrim({body}, {_format_text(FOOTNOTE_SYMBOLS + PADDING)}) as body, factor"
    if number_format.suffixes:
        branches = " ".join(
            f"when substr(body, -{len(suffix)}) = {_format_text(suffix)} "
            f"then substr(body, 1, length(body) - {len(suffix)})"
            for suffix in number_format.suffixes
        )
        yield f"rtrim(case {branches} else body end, {padding}) as body, factor"
    if number_format.prefixes:
        branches = " ".join(
            f"when instr(body, {_format_text(prefix)}) = 1 then substr(body, {len(prefix) + 1})"
            for prefix in number_format.prefixes
        )
        yield f"ltrim(case {branches} else body end, {padding}) as body, factor"
    if number_format.detection_limits:
        is_limit = f"body glob '[{LIMIT_SYMBOLS}]*'"
        yield f"iif({is_limit}, substr(body, 2), body) as body, iif({is_limit}, 0.5, 1) as factor"
    if number_format.trailing_minus:
        yield "iif(body glob '*-', '-' || substr(body, 1, length(body) - 1), body) as body, factor"


def _build_sign() -> str:
    shape = _build_replacements("shape", [("−", "-"), *((symbol, "$") for symbol in SYMBOLS)])
    signs = " ".join(f"when {format_literal(form)} then {sign}" for form, sign in SHAPES.items())
    return f"case {shape} {signs} end"


def _build_magnitude() -> str:
    ungrouped = "replace(digits, ' ', '')"
    return (
        "case when digits not glob '*[^0-9.eE+-]*' "
        "then iif(cast(digits as numeric) = digits and digits * 0 = 0, digits * 1.0, null) "
        "when digits glob '[1-9]*' and digits not glob '*[^0-9 .]*' "
        "and digits not glob '*.*[ .]*' "
        f"and digits || '.' glob replace(printf('%,d.*', {ungrouped}), ',', ' ') "
        f"then {ungrouped} * 1.0 end"
    )


def _build_duration() -> str:
    fields = (
        "select substr(body, 1, instr(body, ':') - 1) as head, "
        "replace(substr(body, instr(body, ':') + 1), ',', '.') as tail"
    )
    has_hours = "tail glob '[0-5][0-9]:*'"
    return (
        "(select minutes * 60.0 + seconds from (select head, "
        f"iif({has_hours}, head * 60.0 + substr(tail, 1, 2), head) as minutes, "
        f"iif({has_hours}, substr(tail, 4), tail) as seconds from ({fields})) "
        "where head glob '[+0-9]*' and head != '+' and head not glob '?*[^0-9]*' "
        "and minutes * 60.0 * 0 = 0 "  # NULL on overflow
        "and (seconds glob '[0-5][0-9]' "
        "or seconds glob '[0-5][0-9].?*' and seconds not glob '???*[^0-9]*'))"
    )


def _build_replacements(sql: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        if old != new:
            sql = f"replace({sql}, {_format_text(old)}, {_format_text(new)})"
    return sql


def _format_text(text: str) -> str:
    """Invisible characters are written as code points, so that they survive copying."""
    if text.isprintable():
        return format_literal(text)
    return f"char({', '.join(str(ord(character)) for character in text)})"
