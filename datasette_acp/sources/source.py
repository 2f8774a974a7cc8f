"""What to analyse (a Source), how to connect to it (a Database) and its columns (a Schema)."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import AcpError
from ..messages import _
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.errors import make_no_table_error
from ..sqlite.schema import get_relation_kind, has_null_key
from ..sqlite.syntax import fold_identifier_case, quote_identifier, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .views import find_id_column

ROWID_NAMES = ("rowid", "_rowid_", "oid")


@dataclass(frozen=True)
class Database:
    connect: Callable[[], Connection]
    # How another process opens it. Without these, rows are read from a snapshot, in process.
    path: str | None = None
    uri: str | None = None
    immutable: bool = False
    # Whether each call of `connect` returns a new connection, which any thread may use.
    opens_new_connections: bool = False


class LabelTemplate(Protocol):
    """A row label made of several columns, such as "{first} {last}": Datasette 1.0's TableLabel."""

    @property
    def columns(self) -> list[str]: ...
    def render(self, row: Mapping[str, Any]) -> str | None: ...
    def sql(self, alias: str) -> str: ...


type Label = str | LabelTemplate  # a string is a column's name


@dataclass(frozen=True)
class Source:
    table: str | None = None  # a table or view, or else
    sql: str | None = None
    where: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    # True when `where` only compares columns with values, so it is cheap to test block by block.
    plain_where: bool = True
    # An SQL condition that marks supplementary rows.
    mark: str | None = None
    # Set when a visitor wrote any of the SQL above.
    sql_limit_ms: int | None = None
    # True when `where` or `params` hide rows that this visitor may not see.
    is_actor_specific: bool = False
    # On a refresh, the JSON of profiling/recorded_decisions.py.
    decisions: str | None = None
    label: Label | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)  # the publisher's, by column
    # For foreign keys whose labels may be shown: column → (table, its key, its label).
    level_labels: Mapping[str, tuple[str, str, Label]] = field(default_factory=dict)

    def get_label_template(self, schema: Schema) -> LabelTemplate | None:
        """None also if `schema`, that of the reshaped rows, lacks one of its columns."""
        if self.label is None or isinstance(self.label, str):
            return None
        return self.label if schema.types.keys() >= set(self.label.columns) else None

    @property
    def relation(self) -> str:
        return (
            wrap_in_parentheses(self.sql or "")
            if self.table is None
            else quote_identifier(self.table)
        )

    @property
    def condition(self) -> str:
        return wrap_in_parentheses(self.where) if self.where else "1"


@dataclass(frozen=True)
class Schema:
    kind: str  # table, virtual, view, query, pivot or transpose
    types: Mapping[str, str]  # declared type by column, in order
    primary_key: tuple[str, ...] = ()
    # The primary key, unless it holds a NULL.
    key: tuple[str, ...] = ()
    rowid: str | None = None
    key_is_rowid: bool = False
    foreign_keys: frozenset[str] = frozenset()
    # A view's column that shows its table's rowid.
    view_id: str | None = None

    @property
    def row_locator(self) -> str | None:
        """The SQL name of the integer that finds a row, if there is one."""
        return self.rowid if self.view_id is None else quote_identifier(self.view_id)

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def require_columns(self, names: Sequence[str | None]) -> None:
        for name in names:
            if name is not None and name not in self.types:
                raise make_unknown_column_error(name, self.columns)


def make_unknown_column_error(name: str, columns: Sequence[str]) -> AcpError:
    suggestions = difflib.get_close_matches(name[:200], columns, 3)
    return AcpError(
        "unknown_column",
        _(
            "There is no column called {name:q}. Columns include {columns:q}.",
            name=name[:80],
            columns=suggestions or list(columns[:8]),
        ),
    )


def make_no_rows_error() -> AcpError:
    return AcpError(
        "no_rows", _("No row matches. Remove a filter, or choose a table that has rows.")
    )


def read_schema(connection: Connection, source: Source) -> Schema:
    if source.table is None:
        with enforce_timeout(connection, source.sql_limit_ms):
            cursor = connection.execute(f"select * from {source.relation} limit 0", source.params)
            return Schema("query", {column[0]: "" for column in cursor.description})
    with enforce_timeout(connection):
        return _read_table_schema(connection, source.table)


def _read_table_schema(connection: Connection, table: str) -> Schema:
    if (kind := get_relation_kind(connection, table)) is None:
        raise make_no_table_error()
    # Not sqlite-utils: its `columns` omits generated columns, and it rejects the autocommit
    # connections that a Python caller may pass.
    columns = fetch_all(
        connection, "select name, type, pk from pragma_table_xinfo(?) where hidden != 1", [table]
    )
    types = {name: declared for name, declared, _index in columns}
    if kind == "view":
        return Schema(kind, types, view_id=find_id_column(connection, table, types))
    primary_key = tuple(name for name, _type, index in sorted(columns, key=lambda c: c[2]) if index)
    rowid = _find_rowid_name(connection, table, list(types))
    key_index = fetch_all(
        connection, "select 1 from pragma_index_list(?) where origin = 'pk'", [table]
    )
    key_is_rowid = bool(rowid) and kind == "table" and len(primary_key) == 1 and not key_index
    is_valid_key = key_is_rowid or not has_null_key(connection, table, primary_key)
    references = fetch_all(connection, 'select "from" from pragma_foreign_key_list(?)', [table])
    foreign_keys = frozenset(column for (column,) in references)
    key = primary_key if is_valid_key else ()
    return Schema(kind, types, primary_key, key, rowid, key_is_rowid, foreign_keys)


def _find_rowid_name(connection: Connection, table: str, columns: list[str]) -> str | None:
    column_names = {fold_identifier_case(column) for column in columns}
    name = next((name for name in ROWID_NAMES if name not in column_names), None)
    try:
        fetch_all(connection, f"select {name or 'rowid'} from {quote_identifier(table)} limit 0")
    except connection.OperationalError as error:
        if "no such column" not in str(error):
            raise
        return None
    return name
