"""The contents of a pending save: a table's buffered rows, or a view's SQL."""

import pickle
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..decomposition import Array
from ..scan.spill import SpillFile
from ..sqlite.connection import Connection, RawText, fetch_all, wrap_connection
from ..sqlite.syntax import quote_identifier
from .markers import Marker

# One statement inserts many rows, which saves a third of the time.
CELLS_PER_STATEMENT = 1000
# A column is declared from the values it holds, so that SQLite converts none of them.
_TYPES = {(int,): "INTEGER", (float,): "REAL", (str,): "TEXT", (float, int): "NUMERIC"}

type Parent = tuple[str, Sequence[str]]  # the source and its key


@dataclass(frozen=True)
class ViewContents:
    sql: str

    def create_relation(self, connection: Connection, name: str, marker: Marker) -> None:
        wrap_connection(connection).create_view(name, f"{marker.to_comment()}\n{self.sql}")


class _Chunk(NamedTuple):
    offset: int
    size: int
    is_pickled: bool  # or else plain float64
    skipped_columns: int


class TableContents:
    """Identity columns, then score columns. Many rows are buffered in a temporary file."""

    def __init__(
        self,
        identity: Sequence[str],
        score_types: dict[str, str],
        keyed: bool,
        parent: Parent | None = None,
    ) -> None:
        self._identity_types: dict[str, set[type]] = {name: set() for name in identity}
        self._score_types, self._keyed, self._parent = score_types, keyed, parent
        self._spill = SpillFile()
        self._chunks: list[_Chunk] = []
        self._last_key = 0

    def add_rows(self, columns: Sequence[Sequence[Any]]) -> None:
        for types, column in zip(self._identity_types.values(), columns, strict=False):
            types.update(map(type, column))
        cells = list(chain.from_iterable(zip(*columns, strict=True)))
        self._append_chunk(np.frombuffer(pickle.dumps(cells), np.uint8), pickled=True)

    def add_by_integer_key(self, keys: Array, numbers: Sequence[Array]) -> None:
        """The fast path, for ascending keys: no Python object is created before binding."""
        (types,) = self._identity_types.values()
        types.add(int)
        first, last = int(keys[0]), int(keys[-1])
        if first == self._last_key + 1 and last == self._last_key + len(keys):
            self._append_chunk(
                np.column_stack(numbers), skipped_columns=1
            )  # SQLite assigns the rowids
        elif max(-first, last) < 2**53:
            self._append_chunk(np.column_stack([keys, *numbers]))
        else:
            self.add_rows([keys.tolist(), *(column.tolist() for column in numbers)])
        self._last_key = last

    def _append_chunk(self, array: Array, pickled: bool = False, skipped_columns: int = 0) -> None:
        offset = self._spill.append(array)
        self._chunks.append(_Chunk(offset, array.nbytes, pickled, skipped_columns))

    def create_relation(self, connection: Connection, name: str, marker: Marker) -> None:
        connection.execute(self._build_definition(name, marker, self._parent))
        if self._parent and not _has_valid_foreign_key(connection, name):
            connection.execute(f"drop table main.{quote_identifier(name)}")
            connection.execute(self._build_definition(name, marker, None))
        names = [*self._identity_types, *self._score_types]
        for chunk in self._chunks:
            raw = self._spill.read_into(np.empty(chunk.size, np.uint8), chunk.offset)
            cells = pickle.loads(raw.data) if chunk.is_pickled else raw.view(float)
            _insert_cells(connection, name, names[chunk.skipped_columns :], cells)
        for column, types in self._identity_types.items():
            if RawText in types and bytes not in types:
                cell = quote_identifier(column)
                connection.execute(
                    f"update main.{quote_identifier(name)} set {cell} = cast({cell} as text) "
                    f"where typeof({cell}) = 'blob'"
                )

    def _build_definition(self, name: str, marker: Marker, parent: Parent | None) -> str:
        """sqlite-utils cannot declare the NUMERIC and untyped columns that keep a key's values."""
        lines = [
            f"{quote_identifier(n)} {_choose_column_type(types)}".rstrip()
            for n, types in self._identity_types.items()
        ]
        # Every score column is marked, so that dropping one does not unmark the table.
        for index, (column, declared) in enumerate(self._score_types.items()):
            default = marker.to_default_expression(with_requirements=index == 0)
            lines.append(f"{quote_identifier(column)} {declared} DEFAULT {default}")
        key = ", ".join(map(quote_identifier, self._identity_types))
        if self._keyed:
            lines.append(f"PRIMARY KEY ({key})")
        if parent:
            table, columns = parent
            parent_key = ", ".join(map(quote_identifier, columns))
            lines.append(
                f"FOREIGN KEY ({key}) REFERENCES {quote_identifier(table)} ({parent_key}) "
                "ON UPDATE CASCADE ON DELETE CASCADE"
            )
        return f"CREATE TABLE main.{quote_identifier(name)} (\n  " + ",\n  ".join(lines) + "\n)"


def _has_valid_foreign_key(connection: Connection, table: str) -> bool:
    """SQLite accepts a reference to a key with its own collation, then rejects source edits."""
    try:
        fetch_all(connection, f"pragma main.foreign_key_check({quote_identifier(table)})")
    except connection.OperationalError as error:
        if "foreign key mismatch" not in str(error):
            raise
        return False
    return True


def _choose_column_type(types: set[type]) -> str:
    stored = {str if cell_type is RawText else cell_type for cell_type in types - {type(None)}}
    return _TYPES.get(tuple(sorted(stored, key=str)), "")


def _insert_cells(
    connection: Connection, table: str, names: list[str], cells: Array | list[Any]
) -> None:
    step = max(CELLS_PER_STATEMENT // len(names), 1) * len(names)
    # OR FAIL avoids a journal for each statement; an error rolls the transaction back anyway.
    columns = ", ".join(map(quote_identifier, names))
    prefix = f"insert or fail into main.{quote_identifier(table)} ({columns}) values "
    row = f"({', '.join('?' * len(names))})"
    batched_count = len(cells) - len(cells) % step
    for part, size in (
        (cells[:batched_count], step),
        (cells[batched_count:], len(cells) - batched_count),
    ):
        if len(part):
            sql = prefix + ", ".join([row] * (size // len(names)))
            connection.executemany(sql, _split_cells(part, size))


def _split_cells(cells: Array | list[Any], size: int) -> Iterator[Sequence[Any]]:
    if isinstance(cells, list):
        return (cells[index : index + size] for index in range(0, len(cells), size))
    return struct.iter_unpack(f"{size}d", cells.data)
