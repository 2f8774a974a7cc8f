"""The Python API on a file, for tests that need no server."""

import sqlite3
from contextlib import closing

from datasette_acp.api import analyse


def analyse_file(path, **options):
    with closing(sqlite3.connect(path)) as connection:
        return analyse(connection, "t", **options)
