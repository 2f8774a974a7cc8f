"""Which of the rules' decisions hold before a table is reshaped, and after."""

from collections.abc import Callable

from ..decisions import Decision

# Every variable of a reshaped table is a measurement, even a gene called ID1.
IDENTIFIER_REASONS = {"code", "counter", "survey_metadata"}
# A column excluded for any other reason would be a poor variable, but is a valid row.
NOT_SAMPLE_REASONS = IDENTIFIER_REASONS | {"key", "foreign_key", "time", "coordinate"}
NOT_SAMPLE_REASONS |= {"not_numeric", "empty", "vector"}

type DecisionFilter = Callable[[Decision], Decision]


def keep_decision(decision: Decision) -> Decision:
    return decision


def filter_after_reshaping(decision: Decision) -> Decision:
    return Decision() if _has_reason(decision, IDENTIFIER_REASONS) else decision


def filter_before_aggregation(decision: Decision) -> Decision:
    """Only how the cells are read."""
    return decision if decision.specs else Decision()


def filter_before_transposition(decision: Decision) -> Decision:
    """Only which rows and columns are data. The cell rules report on the transposed table."""
    if decision.row_exclusions or _has_reason(decision, NOT_SAMPLE_REASONS):
        return decision
    return Decision(specs=decision.specs)


def _has_reason(decision: Decision, reasons: set[str]) -> bool:
    return any(excluded.reason in reasons for excluded in decision.excluded)
