"""Whether a column can be read as numbers and, if not, the reason."""

from dataclasses import dataclass

from ..errors import AcpError, Remedy
from ..messages import Message, _, ngettext
from ..options import Options
from ..parsing.decimal_marks import BOTH, COMMA, UNKNOWN
from ..parsing.numbers import MAX_EXAMPLES
from .reader import ScanResult
from .roles import REASONS, has_too_many_unreadable

# Squares and their sums must fit in a float.
SAFE_SIZES = (1e-140, 1e140)
# These leave a named column out with a warning; any other reason raises an error.
NON_FATAL_REASONS = ("empty", "constant")


@dataclass(frozen=True)
class ExcludedColumn:
    column: str
    reason: str
    message: Message

    @classmethod
    def from_reason(cls, column: str, reason: str) -> ExcludedColumn:
        return cls(column, reason, REASONS[reason])


@dataclass(frozen=True)
class AnalysisWarning:
    code: str
    message: Message
    row_key: str | None = None  # a row that the report offers to make supplementary
    remedies: tuple[Remedy, ...] = ()


def find_unusable_reason(scan_result: ScanResult, name: str) -> ExcludedColumn | None:
    if name in scan_result.sample.non_numeric and name not in scan_result.number_columns:
        return ExcludedColumn.from_reason(
            name, "vector" if name in scan_result.sample.vectors else "not_numeric"
        )
    column, mark = scan_result.column_store.statistics[name], scan_result.marks.get(name)
    formats = column.formats
    if mark == BOTH:
        message = _(
            "mixes decimal marks, as in {point:q} and {comma:q}",
            point=formats.point,
            comma=formats.comma,
        )
        return ExcludedColumn(name, "mixed_decimals", message)
    if mark == UNKNOWN:
        message = _(
            "{cell:q} may have a decimal comma or a thousands separator: "
            "say which with _decimal=comma or _decimal=point",
            cell=formats.maybe_comma,
        )
        return ExcludedColumn(name, "ambiguous_decimals", message)
    if has_too_many_unreadable(
        formats.unreadable_count + formats.other_mark_count, column.observed_count
    ):
        message = _(
            "not numeric: it holds {cells:q}", cells=_list_unparsed_cells(scan_result, name)
        )
        return ExcludedColumn(name, "not_numeric", message)
    if not column.observed_count:
        # A filter on state = NC leaves a column of missing markers, which is not blank.
        if markers := [text for text in formats.missing_markers if text.strip()][:MAX_EXAMPLES]:
            return ExcludedColumn(name, "empty", _("no number, only {cells:q}", cells=markers))
        return ExcludedColumn.from_reason(name, "empty")
    return (
        ExcludedColumn.from_reason(name, "constant") if column.minimum == column.maximum else None
    )


def _list_unparsed_cells(scan_result: ScanResult, name: str) -> list[str]:
    """Without a mark in force, cells such as 14,3 are not what is wrong with a column."""
    formats, mark = scan_result.column_store.statistics[name].formats, scan_result.marks.get(name)
    other = formats.point if mark == COMMA else formats.comma
    return [*formats.examples, *([other] if mark and other else [])][:MAX_EXAMPLES]


def require_numeric(scan_result: ScanResult, name: str) -> ExcludedColumn | None:
    """For a column that was requested by name."""
    decision = find_unusable_reason(scan_result, name)
    if decision and decision.reason not in NON_FATAL_REASONS:
        raise AcpError(
            "not_numeric",
            _(
                "Column {column:q} cannot be read as numbers ({why}). Choose another column.",
                column=name,
                why=decision.message,
            ),
        )
    return decision


def check_values(scan_result: ScanResult, name: str, options: Options) -> None:
    logged = name in options.log and name != options.weight
    column = scan_result.column_store.statistics[name]
    if logged and column.minimum <= 0:
        without_log = {"log": [other for other in options.log if other != name] or [""]}
        remedies = [Remedy(_("Take no logarithm of it"), without_log)]
        if column.minimum > -1:
            remedies.append(Remedy(_("Take ln(1 + x) instead"), without_log, {"log1p": [name]}))
        raise AcpError(
            "bad_log",
            _(
                "Column {column:q} holds {value}, and only numbers above zero have a logarithm. "
                "Filter those rows out, or remove it from _log.",
                column=name,
                value=column.minimum,
            ),
            remedies=remedies,
        )
    size = max(abs(column.minimum), abs(column.maximum))
    if not logged and (size > SAFE_SIZES[1] or 0 < size < SAFE_SIZES[0]):
        raise AcpError(
            "extreme_values",
            _(
                "Column {column:q} holds numbers too extreme to square, such as {value}. "
                "Rescale it, take its logarithm, or leave it out.",
                column=name,
                value=size,
            ),
        )


def check_log1p(scan_result: ScanResult, name: str, options: Options) -> None:
    if name in options.log:
        message = _("Column {column:q} takes one logarithm: ln(x) or ln(1 + x).", column=name)
        raise AcpError("bad_option", message)
    if (low := scan_result.column_store.statistics[name].minimum) <= -1:
        message = _(
            "Column {column:q} holds {value}, and ln(1 + x) needs numbers above −1. "
            "Filter those rows out, or take no logarithm of it.",
            column=name,
            value=low,
        )
        raise AcpError("bad_log", message)


def detect_unreadable_cells(scan_result: ScanResult, name: str) -> AnalysisWarning | None:
    formats = scan_result.column_store.statistics[name].formats
    if not (count := formats.unreadable_count + formats.other_mark_count):
        return None
    message = ngettext(
        "In {column:q}, {count} cell is not a number and counts as missing: {cells:q}.",
        "In {column:q}, {count} cells are not numbers and count as missing, such as {cells:q}.",
        count,
        column=name,
        cells=_list_unparsed_cells(scan_result, name),
    )
    return AnalysisWarning("unreadable_cells", message)


def make_exclusion_warning(decision: ExcludedColumn) -> AnalysisWarning:
    message = _("{column:q} was left out: {why}.", column=decision.column, why=decision.message)
    return AnalysisWarning(f"{decision.reason}_column", message)


def make_too_few_columns_error(excluded_columns: list[ExcludedColumn]) -> AcpError:
    # First those that an option would resolve, then those that quote an unreadable cell.
    ordered = sorted(
        excluded_columns,
        key=lambda v: (not v.reason.endswith("_decimals"), not v.message.values, v.reason == "key"),
    )
    reasons = [_("{column:q} ({why})", column=v.column, why=v.message) for v in ordered[:4]]
    message = _("A PCA needs at least two numeric columns that vary.")
    if reasons:
        message = _(
            "A PCA needs at least two numeric columns that vary. Left out: {reasons}. "
            "Choose columns with _column, or try another table.",
            reasons=reasons,
        )
    error = AcpError("too_few_columns", message)
    error.excluded_columns = [(decision.column, decision.message) for decision in excluded_columns]
    return error
