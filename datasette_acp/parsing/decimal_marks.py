"""Deciding the decimal mark of each column of text numbers."""

from collections.abc import Mapping

from .format_counts import NumberFormatCounts

POINT, COMMA, BOTH, UNKNOWN = "point", "comma", "both", "unknown"


def infer_own_mark(formats: NumberFormatCounts) -> str | None:
    """The mark that a column's own cells determine, or None."""
    if formats.point and formats.comma:
        return BOTH
    return POINT if formats.point else COMMA if formats.comma else None


def is_undecided(formats: NumberFormatCounts) -> bool:
    return formats.depends_on_mark and infer_own_mark(formats) is None


def choose_decimal_marks(
    format_counts: Mapping[str, NumberFormatCounts], stored_fractions: bool, forced: str | None
) -> dict[str, str]:
    """A mark for each numeric column. `stored_fractions`: some stored number is not an integer."""
    if forced:
        return dict.fromkeys(format_counts, forced)
    proven = {infer_own_mark(formats) for formats in format_counts.values()} & {POINT, COMMA}
    if not proven and stored_fractions:
        proven = {POINT}
    shared = proven.pop() if len(proven) == 1 else None
    return {
        name: infer_own_mark(formats) or shared or (UNKNOWN if formats.maybe_comma else POINT)
        for name, formats in format_counts.items()
    }
