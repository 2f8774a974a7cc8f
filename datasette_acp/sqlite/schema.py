"""Introspection of the main database.

Permission checks on every page use this module, so it queries SQLite directly: importing
sqlite-utils loads numpy and pandas, and its introspection omits generated columns.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from .connection import Connection, fetch_all
from .errors import translate_error
from .syntax import fold_identifier_case, quote_identifier


class Relation(NamedTuple):
    name: str
    kind: str  # table or view
    sql: str


def list_relations(connection: Connection) -> dict[str, Relation]:
    """Tables and views, by case-folded name."""
    sql = "select name, type, sql from main.sqlite_master where type in ('table', 'view')"
    return {fold_identifier_case(row[0]): Relation(*row) for row in fetch_all(connection, sql)}


def get_relation_kind(connection: Connection, name: str) -> str | None:
    """table, virtual or view. Unlike SQLite's own lookup, `name` is case-sensitive."""
    sql = (
        "select iif(rootpage = 0 and type = 'table', 'virtual', type) from sqlite_master "
        "where name = ? and type in ('table', 'view')"
    )
    return next((kind for (kind,) in fetch_all(connection, sql, [name])), None)


def is_name_taken(connection: Connection, name: str) -> bool:
    """Tables, views and indexes share one namespace."""
    sql = "select 1 from main.sqlite_master where name = ? collate nocase and type != 'trigger'"
    return bool(fetch_all(connection, sql, [name]))


def list_columns(connection: Connection, name: str, hidden_too: bool = False) -> list[str]:
    """Empty for a missing table, and for a broken view or virtual table."""
    try:
        sql = "select name from pragma_table_xinfo(?, 'main') where hidden != 1 or ?"
        return [column for (column,) in fetch_all(connection, sql, [name, hidden_too])]
    except connection.OperationalError as error:
        if translate_error(error).code != "sql_error":
            raise
        return []


def read_primary_key(connection: Connection, name: str) -> dict[str, str]:
    """The declared type of each primary key column, in key order."""
    if not list_columns(connection, name):
        return {}
    sql = "select name, type from pragma_table_info(?, 'main') where pk order by pk"
    return dict(fetch_all(connection, sql, [name]))


def has_null_key(connection: Connection, table: str, key: Iterable[str]) -> bool:
    """SQLite allows NULL in most primary keys."""
    is_null = " or ".join(f"{quote_identifier(name)} is null" for name in key)
    sql = f"select 1 from {quote_identifier(table)} where {is_null} limit 1"
    return bool(is_null and fetch_all(connection, sql))


def get_affinity(declared_type: str) -> Literal["numeric", "text", "blob"]:
    """SQLite's rule, with INTEGER and REAL as numeric."""
    name = declared_type.upper()
    if "INT" in name:
        return "numeric"
    if re.search("CHAR|CLOB|TEXT", name):
        return "text"
    return "blob" if "BLOB" in name or not name else "numeric"


def contains_identifier(sql: str, name: str) -> bool:
    variants = (fold_identifier_case(text) for text in (name, name.replace('"', '""')))
    pattern = rf"(?<!\w)({'|'.join(map(re.escape, variants))})(?!\w)"
    return bool(re.search(pattern, fold_identifier_case(sql)))
