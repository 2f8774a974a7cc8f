"""The indexes, triggers, views and full-text indexes that users have created on saved scores."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..errors import AcpError
from ..messages import _
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.errors import translate_error
from ..sqlite.schema import Relation, contains_identifier, list_columns, list_relations
from ..sqlite.syntax import fold_identifier_case, quote_identifier

# The option by which a full-text index names its content table.
_CONTENT_OPTION = re.compile(
    r"""\busing\s+fts[45]\b.*\bcontent\s*=\s*("(?:[^"]|"")*"|'[^']*'|\[[^\]]*\]|\w+)""",
    re.IGNORECASE | re.DOTALL,
)


class _SchemaObject(NamedTuple):
    kind: str  # index, trigger, view or search
    name: str
    table: str  # case-folded: the table that an index or a trigger is attached to
    sql: str


@contextmanager
def preserve_dependents(connection: Connection, names: Sequence[str]) -> Iterator[None]:
    """Around a drop or a rewrite of `names`: restore their dependents, or raise `in_use`."""
    if not names:
        yield
        return
    tables = set(map(fold_identifier_case, names))
    old_relations = list_relations(connection)
    old_columns = {table: list_columns(connection, table) for table in tables}
    candidates = _list_candidates(connection, tables)
    valid_views = [
        item.name
        for item in candidates
        if item.kind == "view" and list_columns(connection, item.name)
    ]
    yield
    new_relations = list_relations(connection)
    unattached = [item for item in candidates if item.table not in tables]
    for table in tables:
        old_relation, new_relation = old_relations[table], new_relations.get(table)
        if new_relation is not None:
            _require_columns_unused(connection, new_relation, old_columns[table], candidates)
        if new_relation is None or new_relation.kind not in ("table", old_relation.kind):
            # SQLite does not check that a trigger's or a full-text index's target is a table.
            for item in unattached:
                if item.kind in ("search", "trigger") and contains_identifier(item.sql, table):
                    raise _make_in_use_error(item.name)
    for item in candidates:
        if item.kind == "search":  # the rowids of its content table have changed
            index = quote_identifier(item.name)
            _restore_dependent(
                connection, item, f"insert into {index} ({index}) values ('rebuild')"
            )
        elif item.kind != "view" and item.table in tables and item.table in new_relations:
            _restore_dependent(connection, item, item.sql)
    for view in valid_views:
        if not list_columns(connection, view):
            raise _make_in_use_error(view)


def list_attached_objects(connection: Connection, names: Sequence[str]) -> list[str]:
    """The indexes and triggers that SQLite drops together with `names`."""
    tables = set(map(fold_identifier_case, names))
    return [item.name for item in _list_candidates(connection, tables) if item.table in tables]


def _list_candidates(connection: Connection, tables: set[str]) -> list[_SchemaObject]:
    """Every schema object that may depend on `tables`."""
    candidates = []
    schema = "select type, name, tbl_name, sql from main.sqlite_master where sql is not null"
    for kind, name, table, sql in fetch_all(connection, schema):
        if kind == "table":
            content = _CONTENT_OPTION.search(sql)
            if content and fold_identifier_case(_strip_quotes(content[1])) in tables:
                candidates.append(_SchemaObject("search", name, fold_identifier_case(table), sql))
        elif kind != "view" or fold_identifier_case(name) not in tables:
            candidates.append(_SchemaObject(kind, name, fold_identifier_case(table), sql))
    return candidates


def _require_columns_unused(
    connection: Connection,
    relation: Relation,
    old_columns: Sequence[str],
    candidates: Sequence[_SchemaObject],
) -> None:
    """SQLite would read a removed double-quoted column as a string, without an error."""
    removed = set(old_columns) - set(list_columns(connection, relation.name))
    for item in candidates:
        uses_removed = any(contains_identifier(item.sql, column) for column in removed)
        if uses_removed and contains_identifier(item.sql, relation.name):
            raise _make_in_use_error(item.name)


def _strip_quotes(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] in "\"'[" else name


def _restore_dependent(connection: Connection, dependent: _SchemaObject, sql: str) -> None:
    try:
        connection.execute(sql)
    except connection.Error as error:
        if translate_error(error).code != "sql_error":
            raise
        raise _make_in_use_error(dependent.name) from error


def _make_in_use_error(name: str) -> AcpError:
    message = _(
        "Nothing was changed, because {name:q} depends on these scores and would stop working. "
        "Change or drop it first.",
        name=name,
    )
    return AcpError("in_use", message, 409)
