"""Which tables and functions a statement uses, as SQLite's own authorizer reports them."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

from .connection import Connection, fetch_all
from .syntax import fold_identifier_case


@dataclass(frozen=True)
class StatementUsage:
    """Names are case-folded."""

    functions: set[str] = field(default_factory=set)
    # Each table with the view or subquery that reads it, or "" for the statement itself.
    reads: set[tuple[str, str]] = field(default_factory=set)
    columns: set[tuple[str, str]] = field(default_factory=set)  # each with its table first
    selects: list[str] = field(default_factory=list)  # the view or subquery of each SELECT


def get_authorizer(connection: Connection) -> Any:
    """Only a connection that records its authorizer can tell. A plugin's may hide columns."""
    return getattr(connection, "authorizer", None)


def get_statement_usage(connection: Connection, sql: str, params: Any) -> StatementUsage:
    usage = StatementUsage()

    def record_action(action: int, table: Any, name: Any, _database: Any, reader: Any) -> int:
        if action == sqlite3.SQLITE_FUNCTION:
            usage.functions.add(fold_identifier_case(name))
        elif action == sqlite3.SQLITE_SELECT:
            usage.selects.append(reader or "")
        elif action == sqlite3.SQLITE_READ:
            usage.reads.add((fold_identifier_case(table), fold_identifier_case(reader or "")))
            if name:
                usage.columns.add((fold_identifier_case(table), fold_identifier_case(name)))
        return sqlite3.SQLITE_OK

    installed = get_authorizer(connection)
    connection.set_authorizer(record_action)
    try:
        fetch_all(connection, f"explain {sql}", params)
    finally:
        connection.set_authorizer(installed)
    return usage
