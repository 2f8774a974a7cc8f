"""Recovery after a server was killed during a save."""

import os
from contextlib import closing, suppress
from typing import Any

from datasette.utils import sqlite3

from ..sqlite.connection import make_file_uri


def rollback_interrupted_write(datasette: Any, database: str) -> None:
    """Only a connection that may write can roll a journal back, and Datasette's readers may not.

    SQLite itself does not roll back the journal while its writer is running.
    """
    db = datasette.databases.get(database)
    if db and db.is_mutable and db.path and os.path.exists(f"{os.path.realpath(db.path)}-journal"):
        uri = make_file_uri(db.path, "mode=rw")
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as writer:
            writer.execute("pragma schema_version")
