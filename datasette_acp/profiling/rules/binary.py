"""Columns of 0 and 1: flags beside measurements, or the items of a test."""

from collections.abc import Iterator

from ...messages import _
from ..decisions import Adjustment, Decision
from ..profile import Profile
from .missing_values import is_sparse

MIN_BINARY_ITEMS = 5


def exclude_flags(profile: Profile) -> Iterator[Decision]:
    columns = [column for column in profile.default_columns if not is_sparse(column)]
    flags = [column.name for column in columns if column.is_integer and column.is_within(0, 1)]
    yield Decision.from_exclusions(flags, "flag")
    measurement_count = len(columns) - len(flags)
    if profile.vector or len(flags) < MIN_BINARY_ITEMS or len(flags) <= measurement_count:
        return
    # Otherwise `restore_columns` restores exactly these columns, and there is nothing to undo.
    if measurement_count >= 2 or profile.list_excluded("counter"):
        message = _(
            "{count} columns of 0 and 1, such as {columns:q}, outnumber the other measurements "
            "and were analysed.",
            count=len(flags),
            columns=flags[:2],
        )
        yield Decision(Adjustment.from_columns("binary_items", flags, message), restored=flags)
