"""A source's rows at one state of the database, read in place or from a snapshot."""

import os
from collections.abc import Sequence
from functools import cached_property
from operator import add
from typing import Any

from ..parsing.names import is_row_number
from ..sqlite.connection import fetch_all
from ..sqlite.schema import get_affinity
from ..sqlite.syntax import quote_identifier, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .determinism import is_deterministic
from .row_mask import MARKED, RowMask, is_cheap_filter, resolve_small_filter, select_row_mask
from .rows import MARK, RowSelection, SourceChanged
from .snapshot import PAGE_BYTES, create_snapshot
from .source import Database, Source, read_schema

# A filter or view with fewer rows is read through the table's indexes into a snapshot.
MIN_IN_PLACE_ROWS = 20_000
# So is a filter that keeps less than this share of the rowids between its first and last.
MIN_MASK_DENSITY = 1 / 16
MAX_EVEN_RANGES = 4096
HEAD_ROWS = 1000
MAX_SELECTED_COLUMNS = 1999  # SQLite returns 2,000 columns at most, and one is the rowid


class Dataset:
    def __init__(
        self, database: Database, source: Source, max_cells: int, force_snapshot: bool = False
    ) -> None:
        """`force_snapshot`: a concurrent write has just invalidated an in-place read."""
        self.database, self.source = database, source
        self.connection = database.connect()
        self._state = self._read_state()
        self.schema = schema = read_schema(self.connection, source)
        copied_source, mask = (source, None) if force_snapshot else self._choose_access_path()
        self.in_place = copied_source is None
        self.size = len(mask.flags) if mask else 0  # the bytes of a mask or a snapshot
        if copied_source is None:
            table, rowid = source.relation, f"{source.relation}.{schema.row_locator}"
            names = {name: quote_identifier(name) for name in schema.columns}
        else:
            table, names = self._create_snapshot(copied_source, max_cells, force_snapshot)
            rowid = f"{table}.rowid"
            self.size = self._fetch_row("pragma temp.page_count")[0] * PAGE_BYTES
        columns = {name: f"{table}.{sql}" for name, sql in names.items()}
        where = source.condition if self.in_place else "1"
        if mask:
            flag = mask.build_flag_sql(rowid)
            where = f"{flag} > x'00'" if source.where else "1"
            columns |= {MARK: f"({flag} = x'{MARKED:02x}')"} if source.mark else {}
        text_only = [
            name for name, declared in schema.types.items() if get_affinity(declared) == "text"
        ]
        id_columns = [
            name for name in schema.columns if is_row_number(name) or name == schema.view_id
        ]
        self.rows = RowSelection(
            table=table,
            rowid=rowid,
            where=where,
            params=source.params,
            columns=columns,
            text_only=frozenset(text_only if schema.kind == "table" else ()),
            bookkeeping=frozenset([*schema.primary_key, *id_columns]),
            utf8=self._fetch_row("pragma encoding")[0] == "UTF-8",
            is_table=schema.kind == "table" or not self.in_place,
            mask=mask,
        )

    def _choose_access_path(self) -> tuple[Source | None, RowMask | None]:
        """The source to copy into a snapshot, or else None and the mask of an in-place read."""
        connection, source, schema = self.connection, self.source, self.schema
        if not (self.database.uri and schema.kind != "virtual" and schema.row_locator):
            return source, None
        if schema.kind == "table" and not (source.where or source.mark):
            return None, None
        rowid = f"{source.relation}.{schema.row_locator}"
        first, last = self._fetch_rowid_range(source.relation, rowid)
        # In place, each row is read more than once, and by connections without plugins' functions.
        if last - first < MIN_IN_PLACE_ROWS or not is_deterministic(connection, source):
            return source, None
        if resolved := resolve_small_filter(connection, source, rowid, MIN_IN_PLACE_ROWS):
            return resolved, None
        if not source.mark and is_cheap_filter(connection, source):
            return None, None
        mask = select_row_mask(self.database, connection, source, rowid, (first, last))
        if mask is None or self._read_state() != self._state:
            return source, None
        first, last = mask.get_rowid_range()
        is_dense = mask.count_rows() >= MIN_MASK_DENSITY * (last - first)
        return (None, mask) if is_dense else (source, None)

    def _create_snapshot(
        self, source: Source, max_cells: int, after_write: bool
    ) -> tuple[str, dict[str, str]]:
        snapshot = create_snapshot(
            self.connection, self.database, source, self.schema, max_cells, after_write
        )
        if source is self.source or self._read_state() == self._state:
            return snapshot
        # The rowids in `source` were selected before a write.
        self._fetch_row(f"drop table temp.{snapshot[0]}")
        return self._create_snapshot(self.source, max_cells, after_write=True)

    def _fetch_row(self, sql: str) -> Any:
        with enforce_timeout(self.connection):
            return next(iter(fetch_all(self.connection, sql)), None)

    def fetch_rows(self, sql: str, **params: Any) -> list[Any]:
        with enforce_timeout(self.connection):
            return fetch_all(self.connection, sql, {**self.rows.get_params(), **params})

    def build_relation_sql(self, mark_alias: str) -> str:
        """The rows as any client can select them, with `Source.mark` as a column if it is set."""
        source = self.source
        if not (source.where or source.mark):
            return source.relation
        mark = source.mark and f", iif({wrap_in_parentheses(source.mark)}, 1, 0) as {mark_alias}"
        where = f" where {source.condition}" if source.where else ""
        return f"(select *{mark or ''} from {source.relation}{where})"

    def has_changed(self) -> bool:
        return self.in_place and self._read_state() != self._state

    def require_unchanged(self) -> None:
        if self.has_changed():
            raise SourceChanged

    def _read_state(self) -> tuple[int, int]:
        with enforce_timeout(self.connection):
            inode = os.stat(self.database.path).st_ino if self.database.path else 0
            return inode, fetch_all(self.connection, "pragma main.data_version")[0][0]

    @cached_property
    def rowid_range(self) -> tuple[int, int]:
        """A range that holds every row. It may also hold rows that a column filter excludes."""
        rows = self.rows
        if rows.mask:
            return rows.mask.get_rowid_range()
        return self._fetch_rowid_range(rows.table, rows.rowid)

    def _fetch_rowid_range(self, table: str, rowid: str) -> tuple[int, int]:
        sql = f"select (select min({rowid}) from {table}), (select max({rowid}) from {table})"
        first, last = self._fetch_row(sql)
        return (1, 0) if first is None else (first, last)

    @property
    def max_row_count(self) -> int:
        return self.rowid_range[1] - self.rowid_range[0] + 1

    def count_rows(self) -> int:
        where = f" where {self.rows.where}" if self.rows.where != "1" else ""
        sql = f"select count(*) from {self.rows.table}{where}"
        if sql not in self._row_counts:  # so that a repeated refusal is immediate
            self._row_counts[sql] = self.fetch_rows(sql)[0][0]
        return self._row_counts[sql]

    @cached_property
    def _row_counts(self) -> dict[str, int]:
        return {}

    def split_rowid_ranges(self, size: int) -> list[tuple[int, int]]:
        """Inclusive rowid ranges that cover the rows and hold at most `size` each."""
        first, last = self.rowid_range
        starts = range(first, last + 1, size)
        # With a mask, rows that it hides must not influence the ranges.
        if self.rows.mask or (
            (last - first) // size < MAX_EVEN_RANGES
            and self._find_next_start(first, size) is not None
        ):
            return [(start, min(start + size - 1, last)) for start in starts]
        ranges = []
        while (next_start := self._find_next_start(first, size)) is not None:
            ranges.append((first, next_start - 1))
            first = next_start
        return [*ranges, (first, last)]

    def _find_next_start(self, start: int, size: int) -> int | None:
        rowid = self.rows.rowid
        fetched_rows = self.fetch_rows(
            f"select {rowid} from {self.rows.table} where {rowid} >= {start} "
            f"order by {rowid} limit 1 offset {size}"
        )
        return fetched_rows[0][0] if fetched_rows else None

    def fetch_cells(self, rowids: Sequence[int], columns: Sequence[str]) -> list[tuple[Any, ...]]:
        """The stored cells of some rows, in the order of `rowids`."""
        if len(columns) > MAX_SELECTED_COLUMNS:
            left = self.fetch_cells(rowids, columns[:MAX_SELECTED_COLUMNS])
            return list(
                map(
                    add,
                    left,
                    self.fetch_cells(rowids, columns[MAX_SELECTED_COLUMNS:]),
                    strict=False,
                )
            )
        rows = self.rows
        selected = ", ".join([rows.rowid, *(rows.columns[name] for name in columns)])
        fetched_rows = self.fetch_rows(
            f"select {selected} from {rows.table} where {rows.build_rowid_test(rowids)}"
        )
        by_rowid = {row[0]: row[1:] for row in fetched_rows}
        if not by_rowid.keys() >= set(rowids):
            raise SourceChanged
        return [by_rowid[rowid] for rowid in rowids]

    def fetch_head_cells(self, columns: Sequence[str]) -> list[tuple[Any, ...]]:
        """The first rows before filtering, so that a filter does not change a column's role."""
        source = self.source
        if source.table is None or source.is_actor_specific or not source.where:
            selected = ", ".join(self.rows.columns[name] for name in columns)
            return self.fetch_rows(
                f"select {selected} {self.rows.build_from_clause()} limit {HEAD_ROWS}"
            )
        selected = ", ".join(map(quote_identifier, columns))
        return self.fetch_rows(f"select {selected} from {source.relation} limit {HEAD_ROWS}")
