"""Opening connections and reading rows from them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

lazy import sqlite_utils

# A sqlite3 or pysqlite3 connection. Their exception classes differ, so use connection.Error.
type Connection = Any


def make_file_uri(path: str, flags: str) -> str:
    return f"{Path(path).absolute().as_uri()}?{flags}"


def wrap_connection(connection: Connection) -> sqlite_utils.Database:
    """For writing through sqlite-utils, without changing the settings of a shared connection."""
    return sqlite_utils.Database(connection, execute_plugins=False, recursive_triggers=False)


def fetch_all(connection: Connection, sql: str, params: Any = ()) -> list[Any]:
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        return cursor.execute(sql, params).fetchall()


def decode_lossy(raw: bytes) -> str:
    return raw.decode(errors="replace")


class RawText(bytes):
    """Text that is not valid UTF-8, as a Latin-1 import leaves it. Decoded, it would not join."""


def decode_exact(raw: bytes) -> str | bytes:
    """The text_factory for cells that are about to be written back."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return RawText(raw)


@contextmanager
def use_text_factory(
    connection: Connection, text_factory: Callable[[bytes], Any]
) -> Iterator[None]:
    previous, connection.text_factory = connection.text_factory, text_factory
    try:
        yield
    finally:
        connection.text_factory = previous
