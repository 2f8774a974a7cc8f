"""Recognising a view that can be read like a table: by ranges of a column that is a rowid."""

import re
from collections.abc import Mapping

from ..sqlite.connection import Connection, fetch_all
from ..sqlite.syntax import quote_identifier

MAX_CANDIDATES = 8
_SCAN = re.compile(r"SCAN ((?:(?! USING | VIRTUAL ).)+)", re.DOTALL)
_RANGE = "SEARCH {table} USING INTEGER PRIMARY KEY (rowid>? AND rowid<?)"
# A join that finds one row at most, such as a foreign key's label.
_LOOKUP = re.compile(r"SEARCH .+ USING INTEGER PRIMARY KEY \(rowid=\?\)( LEFT-JOIN)?", re.DOTALL)


def find_id_column(connection: Connection, view: str, types: Mapping[str, str]) -> str | None:
    """The column that shows the rowid of the one table that the view scans, in ascending order."""

    def get_outer_loop(condition: str) -> str:
        sql = f"explain query plan select * from {quote_identifier(view)} where {condition}"
        first, *other_steps = [step[3] for step in fetch_all(connection, sql)] or [""]
        return first if all(map(_LOOKUP.fullmatch, other_steps)) else ""

    if not (scan := _SCAN.fullmatch(get_outer_loop("1"))):
        return None
    integers = [name for name, declared in types.items() if declared.upper() == "INTEGER"]
    for name in integers[:MAX_CANDIDATES]:
        if get_outer_loop(f"{quote_identifier(name)} between 1 and 9") == _RANGE.format(
            table=scan[1]
        ):
            first_rows = fetch_all(
                connection, f"select {quote_identifier(name)} from {quote_identifier(view)} limit 2"
            )
            return name if first_rows == sorted(first_rows, key=tuple) else None
    return None
