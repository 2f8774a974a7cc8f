"""Checksums that detect a change in a source, or an edit in a saved table, without a trigger."""

import hashlib
import marshal
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from ..errors import AcpError
from ..sqlite.connection import Connection, decode_lossy, fetch_all, use_text_factory
from ..sqlite.syntax import quote_identifier, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .record import Origin

# Hashed at each end of a relation. The end matters: SQLite reuses only the highest rowids.
SAMPLE_BYTES = 2**21
SOURCE_TIMEOUT_MS = 1000
MARSHAL_VERSION = 2  # the last one whose output depends only on the values


def compute_source_checksum(
    connection: Connection, origin: Origin, sql: str | None = None
) -> str | None:
    """Of the unfiltered table, or of a query's `sql`. None if it is unreadable or too slow."""
    if origin.kind == "table":
        relation, params = quote_identifier(origin.name), {}
    else:
        relation = wrap_in_parentheses(sql or "")
        params = dict(origin.filters)
    with suppress(AcpError), enforce_timeout(connection, SOURCE_TIMEOUT_MS):
        return _compute_checksum(connection, relation, "*", ["count(*)"], params)
    return None


def compute_table_checksum(connection: Connection, table: str, columns: Sequence[str]) -> str:
    """Column totals extend the check to the numbers between the two hashed ends."""
    names = list(map(quote_identifier, columns))
    totals = [f"total({name})" for name in names]
    relation = f"main.{quote_identifier(table)}"
    return _compute_checksum(connection, relation, ", ".join(names), totals, {})


def _compute_checksum(
    connection: Connection,
    relation: str,
    selection: str,
    aggregates: Sequence[str],
    params: Mapping[str, Any],
) -> str:
    digest = hashlib.sha256()
    select = f"select {selection} from {relation}"
    with use_text_factory(connection, decode_lossy), closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        _hash_rows(
            digest, fetch_all(connection, f"select {', '.join(aggregates)} from {relation}", params)
        )
        if not _hash_rows(digest, cursor.execute(select, params)):
            try:
                _hash_rows(digest, cursor.execute(f"{select} order by _rowid_ desc", params))
            except connection.OperationalError as error:
                if "no such column" not in str(error):  # a view or a query has no rowid
                    raise
    return digest.hexdigest()[:16]


def _hash_rows(digest: Any, rows: Iterable[tuple[Any, ...]]) -> bool:
    """Hash up to SAMPLE_BYTES, and return whether that covered all of `rows`."""
    byte_count = 0
    for row in rows:
        digest.update(data := marshal.dumps(row, MARSHAL_VERSION))
        if (byte_count := byte_count + len(data)) > SAMPLE_BYTES:
            return False
    return True
