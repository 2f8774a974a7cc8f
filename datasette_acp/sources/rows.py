"""The SQL that addresses a source's rows by rowid, in a form that a worker process can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..sqlite.syntax import format_literal
from .row_mask import RowMask

# The pseudo-column that holds Source.mark. No real column name contains a NUL.
MARK = "\0mark"
_PADDING = "char(32, 9, 160, 65279)"


class SourceChanged(Exception):
    """The rows cannot be read in place, usually because the database was written to."""


@dataclass(frozen=True)
class RowSelection:
    table: str
    rowid: str
    where: str
    params: Mapping[str, Any]
    columns: Mapping[str, str]  # each column's SQL
    # Columns whose affinity turns every number into text.
    text_only: frozenset[str]
    # Columns that an importer fills in even on a repeated header.
    bookkeeping: frozenset[str]
    # group_concat can carry raw bytes only in a UTF-8 database.
    utf8: bool
    # Unlike a view, a table always returns its rows in rowid order.
    is_table: bool
    # Set when `where` and the MARK column look rows up in it.
    mask: RowMask | None = None

    def get_params(self) -> Mapping[str, Any]:
        return {**self.params, **self.mask.params} if self.mask else self.params

    def restrict_mask(self, first: int, last: int) -> RowSelection:
        """A selection that is valid for those rowids only, and small enough to send to a worker."""
        return replace(self, mask=self.mask.slice_range(first, last)) if self.mask else self

    def build_from_clause(self, condition: str = "1") -> str:
        """A FROM clause. Without indexes, rows arrive in rowid order, aggregates included."""
        return f"from {self.table} not indexed where {condition} and {self.where}"

    def build_rowid_test(self, rowids: Sequence[int]) -> str:
        return f"{self.rowid} in ({', '.join(map(str, rowids))})"


def build_non_data_row_sql(columns: Mapping[str, str], bookkeeping: frozenset[str]) -> str:
    """An expression giving 'blank' or 'header' for a row that is not data, else NULL."""
    cells = {
        name: f"trim(ifnull({sql}, ''), {_PADDING})"
        for name, sql in columns.items()
        if name != MARK
    }
    content = {name: cell for name, cell in cells.items() if name not in bookkeeping}
    headers = {name: f"trim({format_literal(name)}, {_PADDING})" for name in content}
    # A stored number usually decides the row, without the slow conversion to text.
    branches = [
        f"when +{sql} < '' and +{sql} != cast({headers[name]} as real) then null"
        for name, sql in columns.items()
        if name in content
    ][:1]
    branches += [f"when {cell} not in ('', {headers[n]}) then null" for n, cell in content.items()]
    branches += [f"when {cell} != '' then 'header'" for cell in content.values()]
    branches += [f"when {cell} != '' then null" for n, cell in cells.items() if n in bookkeeping]
    return f"case {' '.join(branches)} else 'blank' end"
