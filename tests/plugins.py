"""Small Datasette plugins that tests register temporarily."""

import threading
from contextlib import contextmanager

from datasette import hookimpl
from datasette.filters import FilterArguments
from datasette.plugins import pm


@contextmanager
def register_plugin(plugin):
    pm.register(plugin, name=type(plugin).__name__)
    try:
        yield plugin
    finally:
        pm.unregister(plugin)


class OwnSpecies:
    """Each actor sees the penguins of one species."""

    __name__ = "OwnSpecies"

    @hookimpl
    def filters_from_request(self, request, table):
        if table == "penguins":
            species = (request.actor or {}).get("species", "Adelie")
            return FilterArguments(["species = :own"], {"own": species})


class Gate:
    """An SQL function, gate(), that blocks every query using it until the test opens it."""

    __name__ = "Gate"

    def __init__(self):
        self.opened, self.reached = threading.Event(), threading.Event()
        self.calls = 0

    def _wait_until_opened(self):
        self.calls += 1
        self.reached.set()
        return self.opened.wait(120)

    @hookimpl
    def prepare_connection(self, conn):
        conn.create_function("gate", 0, self._wait_until_opened)


class Statements:
    """Records the SQL run on every connection."""

    __name__ = "Statements"

    def __init__(self):
        self.statements = []

    @hookimpl
    def prepare_connection(self, conn):
        conn.set_trace_callback(self.statements.append)

    def count_scans(self):
        return sum("group_concat" in sql for sql in self.statements)
