"""The default supplementary categories."""

from collections.abc import Sequence

from ..errors import AcpError
from ..messages import _
from ..parsing.numbers import parse_number
from ..scan.plan import MAX_LEVELS
from .reader import ScanResult, TableReader
from .sample import MAX_DEFAULT_LEVELS

DEFAULT_GROUPS = 3


def choose_group_columns(
    reader: TableReader, scan_result: ScanResult, assigned_columns: set[str | None]
) -> tuple[str, ...]:
    column_store, groups = scan_result.column_store, []
    for name in reader.group_candidates:
        levels = [level for level in column_store.get_levels(name) or () if level.value is not None]
        numbers = [parse_number(level.value) for level in levels]
        measured = any(number > 1 or number < 0 or 0 < number < 1 for number in numbers)
        categorical = name in reader.dataset.schema.foreign_keys or not measured
        if (
            name not in assigned_columns
            and (categorical or scan_result.sample.columns[name].is_mostly_text)
            and 2 <= len(levels) <= min(MAX_DEFAULT_LEVELS, column_store.row_count - 1)
            and sum(level.count for level in levels) >= column_store.row_count / 2
        ):
            groups.append(name)
    return tuple(groups[:DEFAULT_GROUPS])


def check_groups(scan_result: ScanResult, groups: Sequence[str]) -> None:
    for name in groups:
        if scan_result.column_store.get_levels(name) is None:
            raise AcpError(
                "too_many_levels",
                _(
                    "Column {column:q} has more than {most} different values, too many for a "
                    "category. Use _sup_column for a number, or _row_label for a name.",
                    column=name,
                    most=MAX_LEVELS,
                ),
            )
