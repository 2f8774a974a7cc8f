"""A Database that closes the connections it has opened once nothing refers to it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ..cleanup import close_on_collection
from ..sqlite.connection import Connection
from .source import Database


def make_owning_database(open_connection: Callable[[], Connection], *file: Any) -> Database:
    """`file` holds the other fields of Database."""
    connections = ExitStack()

    def open_tracked_connection() -> Connection:
        connection = open_connection()
        connections.callback(connection.close)
        return connection

    database = replace(Database(open_tracked_connection, *file), opens_new_connections=True)
    # A connection is in a reference cycle, and would keep its files until the next collection.
    close_on_collection(database, connections.close)
    return database
