"""The result of a pivot or a transposition, stored in a TEMP table and read like any dataset.

Cells are copied as they were stored, so the scan applies the same rules to them.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np

from ...decomposition import Array
from ...errors import AcpError
from ...messages import _
from ...parsing.numbers import PADDING
from ...progress import Cost, get_progress
from ...settings import Settings
from ...sqlite.connection import RawText, decode_lossy
from ...sqlite.syntax import fold_identifier_case
from ...sqlite.timeouts import enforce_timeout
from ..dataset import HEAD_ROWS, Dataset
from ..rows import MARK
from ..snapshot import PAGE_BYTES
from ..source import Schema
from .cell_buffer import PARTITION_ROWS

MAX_VARIABLES = 50_000
MAX_NAMED_VARIABLES = 2000  # a URL cannot hold a _column for more
# SQLite allows 2,000 columns. Past this, each stored column is a JSON array of several variables.
MAX_STORED_COLUMNS = 1900
CELLS_PER_STATEMENT = 1000
BYTES_PER_CELL, BYTES_PER_BUFFERED_CELL = 10, 16
BYTES_PER_KEY, BYTES_PER_OBJECT = 200, 48


class WideDataset(Dataset):
    """Rowids are positions from 1. `source` and `connection` remain those of `base`."""

    def __init__(
        self,
        base: Dataset,
        kind: str,
        key: Sequence[str],
        variables: Sequence[str],
        has_text: bool,
    ) -> None:
        self.base, self.variables = base, variables
        self.database, self.source, self.connection = base.database, base.source, base.connection
        self.in_place, self.size = False, 0
        self.schema = Schema(
            kind,
            dict.fromkeys([*key, *variables], ""),
            primary_key=tuple(key),
            key=tuple(key),
            foreign_keys=base.schema.foreign_keys.intersection(key),
        )
        table = f"acp_{secrets.token_hex(8)}"
        self._array_length = -(-len(variables) // MAX_STORED_COLUMNS)
        leading = {name: f"k{index}" for index, name in enumerate(self._list_leading_columns())}
        stored_count = -(-len(variables) // self._array_length)
        # NUMERIC turns 3.0 back into 3, but would also parse text by SQLite's own rules.
        declared = "" if has_text or self._array_length > 1 else " numeric"
        definitions = [*leading.values(), *(f"c{i}{declared}" for i in range(stored_count))]
        self._execute_sql(f"pragma temp.page_size = {PAGE_BYTES}")
        self._execute_sql(f"create temp table {table} ({', '.join(definitions)})")
        columns = {name: f"{table}.{stored}" for name, stored in leading.items()}
        for index, name in enumerate(variables):
            column, position = divmod(index, self._array_length)
            columns[name] = f"{table}.c{column}"
            if self._array_length > 1:
                columns[name] = f"json_extract({columns[name]}, '$[{position}]')"
        self.rows = replace(
            base.rows,
            table=table,
            rowid=f"{table}.rowid",
            where="1",
            mask=None,
            columns=columns,
            text_only=frozenset(),
            bookkeeping=frozenset(key),
        )

    def _list_leading_columns(self) -> list[str]:
        return [*self.schema.key, *([MARK] if self.source.mark else [])]

    def has_changed(self) -> bool:
        return self.base.has_changed()

    def fetch_head_cells(self, columns: Sequence[str]) -> list[tuple[Any, ...]]:
        return self.fetch_cells(range(1, min(self.max_row_count, HEAD_ROWS) + 1), columns)

    def drop_table(self) -> None:
        self.connection.execute(f"drop table if exists temp.{self.rows.table}")

    @contextmanager
    def drop_table_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.drop_table()
            raise

    def insert_rows(self, keys: Sequence[Sequence[Any]], marks: list[bool], matrix: Array) -> None:
        """Append rows. `keys` holds one sequence for each key column."""
        self.size += matrix.size * BYTES_PER_CELL
        if self._array_length > 1:
            matrix = np.array([_pack_cells(row, self._array_length) for row in matrix], object)
        leading = [*keys, *([marks] if self.source.mark else [])]
        rows = np.empty((len(matrix), len(leading) + matrix.shape[1]), object)
        rows[:, len(leading) :] = matrix
        for index, column in enumerate(leading):
            rows[:, index] = column
        # One statement inserts many rows, which halves the time.
        step = max(CELLS_PER_STATEMENT // rows.shape[1], 1)
        placeholders = f"({', '.join('?' * rows.shape[1])})"
        remainder = len(rows) % step
        for part, row_count in ((rows[:remainder], remainder), (rows[remainder:], step)):
            if len(part):
                self._execute_sql(
                    f"insert or fail into {self.rows.table} "
                    f"values {', '.join([placeholders] * row_count)}",
                    part.reshape(-1, row_count * rows.shape[1]).tolist(),
                )
        self._restore_raw_text(keys)

    def _restore_raw_text(self, keys: Sequence[Sequence[Any]]) -> None:
        """Text that is not valid UTF-8 was bound as a BLOB, which would not join to its source."""
        table = self.rows.table
        for index, column in enumerate(keys):
            if RawText in set(map(type, column)):
                self._execute_sql(
                    f"update {table} set k{index} = cast(k{index} as text) "
                    f"where rowid = (select max(rowid) from {table}) - ?",
                    [(i,) for i, cell in enumerate(reversed(column)) if type(cell) is RawText],
                )

    def _execute_sql(self, sql: str, parameter_rows: Iterable[Any] | None = None) -> None:
        # The savepoint commits, unless the connection's owner has a transaction open.
        connection = self.connection
        with enforce_timeout(connection):
            if parameter_rows is None:
                connection.execute(sql)
                return
            connection.execute("savepoint acp_wide")
            try:
                connection.executemany(sql, parameter_rows)
            finally:
                if connection.in_transaction:
                    connection.execute("release acp_wide")


def _pack_cells(row: Array, array_length: int) -> list[str]:
    cells = [None if cell != cell else cell for cell in row.tolist()]
    return [
        json.dumps(group, default=lambda _blob: "BLOB")
        for group in batched(cells, array_length, strict=False)
    ]


def format_variable_name(cell: Any) -> str:
    if isinstance(cell, bytes):
        return decode_lossy(cell) if isinstance(cell, RawText) else cell.hex()
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).replace("\0", " ").strip(PADDING)


def deduplicate_names(names: Iterable[str], reserved: Collection[str]) -> list[str]:
    """Add (2), (3)... to each name that, to SQLite, equals an earlier or reserved one."""
    counts = dict.fromkeys(map(fold_identifier_case, reserved), 1)
    unique_names = []
    for name in names:
        unique_name, folded = name, fold_identifier_case(name)
        while fold_identifier_case(unique_name) in counts:
            counts[folded] += 1
            unique_name = f"{name} ({counts[folded]})"
        counts[fold_identifier_case(unique_name)] = 1
        unique_names.append(unique_name)
    return unique_names


def reserve_reshaping(source_cell_count: int, row_count: int, column_count: int) -> None:
    """Declare the cost of the buffer, of the index held in memory and of the wide table."""
    cell_count = row_count * column_count
    cost = Cost(
        memory=row_count * BYTES_PER_KEY
        + min(row_count, PARTITION_ROWS) * column_count * BYTES_PER_OBJECT,
        disk=source_cell_count * BYTES_PER_BUFFERED_CELL + cell_count * BYTES_PER_CELL,
        cells=3 * source_cell_count + cell_count,
    )
    get_progress().reserve("reshaping", cost)


def require_size_within_limits(row_count: int, column_count: int, settings: Settings) -> None:
    """The counts may be those of the rows read so far."""
    if column_count > MAX_VARIABLES:
        message = _(
            "The reshaped table would have more than {limit} columns. Filter the rows, or choose "
            "a _pivot_column with fewer distinct values.",
            limit=MAX_VARIABLES,
        )
        raise AcpError("too_many_columns", message)
    if row_count * column_count > settings.max_cells:
        message = _(
            "The reshaped table would have at least {rows} rows of {columns} columns, past the "
            "limit of {limit} cells (max_cells). Filter the rows.",
            rows=row_count,
            columns=column_count,
            limit=settings.max_cells,
        )
        raise AcpError("too_many_cells", message)
