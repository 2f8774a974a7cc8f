"""Rows that a rule removes before the fit. The scan, the formula and views share the condition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..messages import Message
from ..sqlite.syntax import format_literal

type Cell = str | int | float | bytes | None


@dataclass(frozen=True)
class RowCondition:
    """The rows whose cell in `column` is one of `values` or, if `is_negated`, none of them."""

    column: str
    values: tuple[Cell, ...]
    is_negated: bool = False
    within: RowCondition | None = None  # a condition that must hold as well

    def to_sql(self, get_column_sql: Callable[[str], str]) -> str:
        """An expression that is never NULL, so that `not` selects exactly the other rows."""
        cell = get_column_sql(self.column)
        literals = ", ".join(format_literal(value) for value in self.values if value is not None)
        test = f"ifnull({cell} collate binary in ({literals}), {int(None in self.values)})"
        if not literals:  # `null in ()` is 0, not NULL
            test = f"({cell} is null)" if self.values else test
        test = f"(not {test})" if self.is_negated else test
        return f"({test} and {self.within.to_sql(get_column_sql)})" if self.within else test


@dataclass(frozen=True)
class MajorityCondition:
    """Matches more than half of `condition_count` conditions. Unlisted ones never match."""

    conditions: tuple[RowCondition, ...]
    condition_count: int

    def to_sql(self, get_column_sql: Callable[[str], str]) -> str:
        tests = " + ".join(condition.to_sql(get_column_sql) for condition in self.conditions)
        return f"({tests} > {self.condition_count // 2})"


type Condition = RowCondition | MajorityCondition


def build_any_condition_sql(
    conditions: Iterable[Condition], get_column_sql: Callable[[str], str]
) -> str:
    return "(" + " or ".join(condition.to_sql(get_column_sql) for condition in conditions) + ")"


@dataclass(frozen=True)
class RowExclusion:
    """The rows that match any of `conditions`."""

    reason: str  # as in rows.dropped[].reason
    count: int
    message: Message
    conditions: tuple[Condition, ...]
