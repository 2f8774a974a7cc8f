"""Connections of our own, so that a long scan never holds one of Datasette's few threads."""

import os
from typing import Any

from datasette.utils import sqlite3

from ..sources.connections import make_owning_database
from ..sources.source import Database
from ..sqlite.connection import Connection, make_file_uri
from ..sqlite.errors import translate_error
from . import compat
from .state import get_state


class _Connection(sqlite3.Connection):
    """Records the authorizer that a plugin installs, which sqlite3 cannot read back."""

    authorizer: Any = None

    def set_authorizer(self, authorizer: Any) -> None:
        self.authorizer = authorizer
        super().set_authorizer(authorizer)


def open_database(datasette: Any, db: Any) -> Database:
    uri = _get_uri(db)

    def open_connection() -> Connection:
        try:
            connection = sqlite3.connect(
                uri, uri=True, check_same_thread=False, factory=_Connection
            )
            compat.prepare_connection(datasette, connection, db.name)
        except sqlite3.Error as error:
            raise translate_error(error) from error
        return connection

    file = () if db.is_memory else (str(db.path), uri, not db.is_mutable)
    return make_owning_database(open_connection, *file)


def _get_uri(db: Any) -> str:
    if db.is_memory:
        return f"file:{db.memory_name}?mode=memory&cache=shared" if db.memory_name else ":memory:"
    mutable_flags = "mode=ro&nolock=1" if db.ds.nolock else "mode=ro"
    return make_file_uri(db.path, mutable_flags if db.is_mutable else "immutable=1")


def get_data_version(datasette: Any, db: Any) -> tuple[int, ...] | None:
    """A value that changes whenever the data does; None when that cannot be determined."""
    if db.is_memory:
        return None
    return get_state(datasette).get_database_component(_VersionWatcher, db).read_version()


class _VersionWatcher:
    """data_version is comparable only on one connection that never writes, to one file."""

    def __init__(self, db: Any) -> None:
        self._path, self._uri = db.path, _get_uri(db)
        self._inode: int | None = None
        self._open_count = 0

    def read_version(self) -> tuple[int, ...] | None:
        try:
            file = os.stat(self._path)
            if file.st_ino != self._inode:
                # This runs on the event loop, so it never waits for a lock.
                self._connection = sqlite3.connect(
                    self._uri, uri=True, timeout=0, check_same_thread=False
                )
                self._inode, self._open_count = file.st_ino, self._open_count + 1
            ((data_version,),) = self._connection.execute("pragma data_version").fetchall()
        except OSError, sqlite3.Error:
            return None
        return self._open_count, file.st_mtime_ns, file.st_size, data_version
