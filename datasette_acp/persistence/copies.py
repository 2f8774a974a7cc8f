"""The source values that saved scores repeat, and whether the source still has them. No numpy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import AcpError
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.schema import read_primary_key
from ..sqlite.syntax import format_literal, quote_identifier, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .markers import SCORES, MarkedRelation, list_unmarked_columns
from .record import Origin, Record, RowValues

VERIFICATION_TIMEOUT_MS = 30_000
RENAME_PREFIX = "source_"  # of a source column whose name clashes with a score column


@dataclass(frozen=True)
class CopiedValues:
    table: str
    columns: Sequence[str] = ()  # copied into a table: the key, or all columns of a keyless source
    rows: Sequence[RowValues] = ()  # supplementary rows, which a view's SQL contains as literals
    params: Mapping[str, str] | None = None  # of a stored query
    is_pivot: bool = False  # a pivot's key holds '' for NULL
    # Of a transposed source: its loadings, a view's SQL and the record name variables by these.
    row_labels: Mapping[str, Sequence[Any]] | None = None


def find_copied_values(
    connection: Connection, relation: MarkedRelation, record: Record | None
) -> CopiedValues | None:
    """None if nothing is copied but an integer key, which discloses nothing about its row."""
    params = dict(record.filters) if record else {}
    if record and record.is_transposed:
        return CopiedValues(
            relation.name, params=params, row_labels=record.details.get("row_labels")
        )
    if relation.marker.role != SCORES:
        return None
    is_pivot = bool(record and record.get_option_values("_pivot_column"))
    if relation.kind == "view":
        rows = record.details.get("supplementary_rows", ()) if record else ()
        rows = [row for row in rows if list(map(type, row.values())) != [int]]
        return (
            CopiedValues(relation.name, rows=rows, params=params, is_pivot=is_pivot)
            if rows
            else None
        )
    if list(read_primary_key(connection, relation.name).values()) == ["INTEGER"]:
        return None
    columns = list_unmarked_columns(connection, relation.name)
    if record:
        columns = [column for column in columns if column in record.columns.get(SCORES, columns)]
    return (
        CopiedValues(relation.name, columns, params=params, is_pivot=is_pivot) if columns else None
    )


def are_copies_in_source(connection: Connection, copies: CopiedValues, origin: Origin) -> bool:
    """`origin` is a table, a view or SQL. False, too, if the comparison fails."""
    is_table, params = origin.kind == "table", copies.params or {}
    source = f"{(quote_identifier if is_table else wrap_in_parentheses)(origin.name)} as source"

    def build_column_sql(name: str) -> str:
        return f"ifnull({_qualify_column(name)}, '')" if copies.is_pivot else _qualify_column(name)

    try:
        with enforce_timeout(connection, VERIFICATION_TIMEOUT_MS):
            for row in copies.rows:
                condition = build_row_condition({build_column_sql(n): v for n, v in row.items()})
                sql = f"select 1 from {source} where {condition} limit 1"
                if not fetch_all(connection, sql, params):
                    return False
            for column, labels in (copies.row_labels or {}).items():
                sql = f"select distinct {_qualify_column(column)} from {source}"
                if set(labels) - {label for (label,) in fetch_all(connection, sql, params)}:
                    return False
            if not copies.columns:
                return True
            cursor = connection.execute(f"select * from {source} limit 0", params)
            source_columns = {column[0] for column in cursor.description}
            originals = [_find_source_column(name, source_columns) for name in copies.columns]
            if is_table and not source_columns.issuperset(originals):
                key = list(read_primary_key(connection, origin.name))  # it may have been renamed
                if len(key) == len(originals) == len(read_primary_key(connection, copies.table)):
                    originals = key
            difference = (
                f"select {', '.join(map(quote_identifier, copies.columns))} "
                f"from main.{quote_identifier(copies.table)} "
                f"except select {', '.join(map(build_column_sql, originals))} from {source}"
            )
            return not fetch_all(connection, f"{difference} limit 1", params)
    except AcpError, KeyError, TypeError, ValueError:
        return False


def build_row_condition(values: Mapping[str, Any]) -> str:
    """SQL that is true where each expression of `values` has its value, NULL included."""
    literals = (
        format_literal(bytes.fromhex(value["hex"]) if isinstance(value, dict) else value)
        for value in values.values()
    )
    return f"({', '.join(values)}) is ({', '.join(literals)})"


def _find_source_column(name: str, source_columns: set[str]) -> str:
    while name not in source_columns and name.startswith(RENAME_PREFIX):
        name = name.removeprefix(RENAME_PREFIX)
    return name


def _qualify_column(name: str) -> str:
    # Unqualified, a missing column would be read as a string.
    return f"source.{quote_identifier(name)}"
