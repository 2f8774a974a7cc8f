"""Snapshots, which turn any source into a rowid table at one state of the database.

A snapshot is a TEMP table: SQLite keeps it in memory while small, then in an unlinked file.
"""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable

from ..errors import AcpError
from ..messages import _
from ..progress import Cost, get_progress
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.syntax import quote_identifier, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .determinism import is_portable
from .rows import MARK
from .source import Database, Schema, Source

# Writers time out after 5 s by default, and without WAL a reader blocks them.
MAX_BLOCKING_SECONDS = 3.0
BYTES_PER_CELL = 16
MIN_BYTES = 2**25
# What SQLite can write while a visitor's query runs, so that generated rows cost no more.
QUERY_BYTES_PER_MS = 2**18
MIN_FREE_BYTES = 2**20
PAGE_BYTES = 2**15  # a quarter faster to fill than the default


def create_snapshot(
    connection: Connection,
    database: Database,
    source: Source,
    schema: Schema,
    max_cells: int,
    after_write: bool,
) -> tuple[str, dict[str, str]]:
    """Returns the snapshot's table name and column names. Rowids are kept, or are positions."""
    progress = get_progress()
    if not is_portable(connection, source):
        progress.require_large_lane()  # a plugin's function may block for any length of time
    table = f"acp_{secrets.token_hex(8)}"
    selected = {
        name: f"{_get_column_prefix(source)}{quote_identifier(name)}" for name in schema.columns
    }
    if source.mark:
        selected[MARK] = f"iif({wrap_in_parentheses(source.mark)}, 1, 0)"
    names = {name: f"c{index}" for index, name in enumerate(selected)}
    max_row_count = max_cells // len(schema.columns)
    writer_check = _make_writer_check(connection, database, after_write)

    def execute_sql(sql: str, limit_ms: int | None = None) -> int:
        with progress.run_unbounded_sql(), enforce_timeout(connection, limit_ms, writer_check):
            return connection.execute(sql, source.params).rowcount

    from_clause = f"from {source.relation} where {source.condition} limit {max_row_count + 1}"
    max_bytes = _choose_max_bytes(source, max_cells)
    pages = max_bytes // PAGE_BYTES
    progress.reserve("snapshot", Cost(disk=max_bytes))
    execute_sql(f"pragma temp.page_size = {PAGE_BYTES}")
    execute_sql(f"pragma temp.max_page_count = {min(pages, 2**30)}")
    execute_sql(f"savepoint {table}")
    try:
        execute_sql(f"create temp table {table} ({', '.join(names.values())})")
        if schema.row_locator is None:
            cells = ", ".join(selected.values())
            row_count = execute_sql(
                f"insert into {table} select {cells} {from_clause}", source.sql_limit_ms
            )
        else:
            # sql_limit_ms applies to selecting the rowids, which runs user SQL, not to the copy.
            execute_sql(f"create temp table {table}_rows (id integer primary key, mark)")
            selection = f"{schema.row_locator}, {selected.get(MARK, 'null')}"
            row_count = execute_sql(
                f"insert into {table}_rows select {selection} {from_clause}", source.sql_limit_ms
            )
            cells = ", ".join(f"{table}_rows.mark" if n == MARK else s for n, s in selected.items())
            if row_count <= max_row_count:
                execute_sql(
                    f"insert into {table} (rowid, {', '.join(names.values())}) "
                    f"select {table}_rows.id, {cells} from {table}_rows "
                    f"cross join {source.relation} "
                    f"on {_get_column_prefix(source)}{schema.row_locator} = {table}_rows.id"
                )
            execute_sql(f"drop table {table}_rows")
        if row_count > max_row_count:
            raise _make_too_many_cells_error(max_row_count, len(schema.columns), max_cells)
    except BaseException as error:
        if connection.in_transaction:
            connection.execute(f"rollback to {table}")
        if _has_reached_page_limit(error):
            progress.require_large_lane()
            raise _make_too_many_bytes_error(max_bytes) from None
        raise
    finally:
        if connection.in_transaction:
            connection.execute(f"release {table}")
    ((page_count,),) = fetch_all(connection, "pragma temp.page_count")
    progress.reserve("snapshot", Cost(disk=page_count * PAGE_BYTES))
    return table, names


def _choose_max_bytes(source: Source, max_cells: int) -> int:
    max_bytes = max_cells * BYTES_PER_CELL
    if source.table is None and source.sql_limit_ms:
        max_bytes = min(max_bytes, source.sql_limit_ms * QUERY_BYTES_PER_MS)
    return int(min(max(max_bytes, MIN_BYTES), get_progress().max_disk))


def _has_reached_page_limit(error: BaseException) -> bool:
    """SQLite reports max_page_count as it does a full disk."""
    is_full = str(error.__cause__).startswith("database or disk is full")
    return is_full and shutil.disk_usage(tempfile.gettempdir()).free > MIN_FREE_BYTES


def _get_column_prefix(source: Source) -> str:
    # Qualified, a column that has just been dropped is an error and not a string.
    return "" if source.table is None else f"{source.relation}."


def _make_writer_check(
    connection: Connection, database: Database, after_write: bool
) -> Callable[[], AcpError | None]:
    with enforce_timeout(connection):
        wal = fetch_all(connection, "pragma main.journal_mode")[0][0] == "wal"
    if wal or database.immutable or database.path is None:
        return lambda: None
    deadline = time.monotonic() + MAX_BLOCKING_SECONDS

    def find_writer_error() -> AcpError | None:
        # A writer opens its journal before it waits for readers to leave.
        if time.monotonic() > deadline and (
            after_write or os.path.exists(f"{database.path}-journal")
        ):
            return AcpError(
                "busy_database",
                _(
                    "This database is being written to, and reading so many rows would block the "
                    "writer. Switch it to WAL mode (pragma journal_mode = wal), or try again later."
                ),
                503,
            )
        return None

    return find_writer_error


def _make_too_many_cells_error(rows: int, columns: int, max_cells: int) -> AcpError:
    return AcpError(
        "too_many_cells",
        _(
            "More than {rows} rows of {columns} columns is past the limit of {limit} cells "
            "(max_cells). Filter the rows, or select fewer columns in a query.",
            rows=rows,
            columns=columns,
            limit=max_cells,
        ),
    )


def _make_too_many_bytes_error(max_bytes: int) -> AcpError:
    return AcpError(
        "too_many_cells",
        _(
            "These rows hold more than {size} MB, past the limit that this site's settings "
            "(max_cells) and temporary space allow. Filter the rows, or select fewer or smaller "
            "columns in a query.",
            size=max_bytes // 2**20,
        ),
    )
