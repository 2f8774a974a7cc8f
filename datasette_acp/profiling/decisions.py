"""What a rule yields."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import Remedy
from ..messages import Message, _
from .row_exclusions import RowCondition, RowExclusion
from .spec import ColumnSpec
from .validation import AnalysisWarning, ExcludedColumn


@dataclass(frozen=True)
class Adjustment:
    """An automatic correction, which `_disable=<id>` undoes."""

    id: str
    kind: str
    columns: tuple[str, ...]
    count: int  # of cells, rows or columns, as stated in `message`
    message: Message
    remedies: tuple[Remedy, ...] = ()  # alternatives offered beside the undo link
    # `_disable=all` gives the reading of 0.1.0, so it does not undo what that version did.
    is_undone_by_all: bool = True

    @property
    def all_remedies(self) -> tuple[Remedy, ...]:
        return (*self.remedies, Remedy(_("Undo"), append={"disable": [self.id]}))

    @classmethod
    def from_columns(cls, kind: str, names: Sequence[str], message: Message) -> Adjustment:
        return cls(kind, kind, tuple(names), len(names), message)


def make_adjustment_id(kind: str, subject: str) -> str:
    """A stable, URL-safe id, for a rule that yields one adjustment per column or per value."""
    if not re.fullmatch(r"[A-Za-z0-9_.]{1,40}", subject):
        digest = hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:6]
        subject = "-".join([*re.findall(r"[A-Za-z0-9]+", subject[:30]), digest])
    return f"{kind}-{subject}"


@dataclass(frozen=True)
class Decision:
    """Changes to a Profile. If `adjustment` is disabled, none of them is applied."""

    adjustment: Adjustment | None = None
    specs: Sequence[ColumnSpec] = ()  # another kind or number format
    excluded: Sequence[ExcludedColumn] = ()
    restored: Sequence[str] = ()  # columns that an earlier rule excluded
    revoked: Sequence[Adjustment] = ()  # earlier ones that no longer apply
    level_columns: Sequence[str] = ()  # more columns whose levels the scan counts
    row_exclusions: Sequence[RowExclusion] = ()
    drops_empty_rows: bool = False  # rows with no observed value, even when imputing
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by column
    warning: AnalysisWarning | None = None

    @classmethod
    def from_exclusions(
        cls, names: Sequence[str], reason: str, adjustment: Adjustment | None = None
    ) -> Decision:
        return cls(adjustment, excluded=[ExcludedColumn.from_reason(n, reason) for n in names])

    @classmethod
    def exclude_rows(
        cls,
        kind: str,
        count: int,
        message: Message,
        conditions: Sequence[RowCondition],
        *,
        id: str | None = None,
        reason: str | None = None,
        remedies: tuple[Remedy, ...] = (),
        descriptions: Mapping[str, str] | None = None,
        is_undone_by_all: bool = True,
    ) -> Decision:
        """An adjustment with its row exclusion. `id` and `reason` default to `kind`."""
        columns = tuple(dict.fromkeys(condition.column for condition in conditions))
        return cls(
            Adjustment(id or kind, kind, columns, count, message, remedies, is_undone_by_all),
            row_exclusions=[RowExclusion(reason or kind, count, message, tuple(conditions))],
            descriptions=descriptions or {},
        )
