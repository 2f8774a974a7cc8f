"""A filter evaluated once, by rowid, so that the table can then be read in place without it."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..decomposition import Array
from ..progress import get_progress
from ..sqlite.authorizer import get_statement_usage
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.syntax import wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .source import Database, Source

MAX_MASK_BYTES = 2**25
# Rowids are fetched as one string for each range of this length.
CHUNK_ROWIDS = 2**21
# A longer range is split between two threads, and is too long for the small lane.
MAX_SERIAL_ROWIDS = 2**18
MAX_CHEAP_FILTER_LENGTH = 200
SELECTED, MARKED = 1, 2


@dataclass(frozen=True)
class RowMask:
    """One byte for each rowid from `start`: 0, SELECTED, or MARKED if it matches `Source.mark`."""

    start: int
    flags: bytes

    @property
    def params(self) -> dict[str, Any]:
        return {"acp_mask": self.flags, "acp_mask_start": self.start}

    @staticmethod
    def build_flag_sql(rowid: str) -> str:
        """A row's flag as a BLOB, given `params`. It is undefined before `start`."""
        return f"substr(:acp_mask, {rowid} - :acp_mask_start + 1, 1)"

    def get_flags(self, rowids: Array) -> Array:
        return np.frombuffer(self.flags, np.uint8)[rowids - self.start]

    def count_rows(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.flags, np.uint8)))

    def get_rowid_range(self) -> tuple[int, int]:
        """The first and last selected rowid."""
        leading_count = len(self.flags) - len(self.flags.lstrip(b"\0"))
        return self.start + leading_count, self.start + len(self.flags.rstrip(b"\0")) - 1

    def slice_range(self, first: int, last: int) -> RowMask:
        return RowMask(first, self.flags[first - self.start : last - self.start + 1])


def select_row_mask(
    database: Database,
    connection: Connection,
    source: Source,
    rowid: str,
    rowid_range: tuple[int, int],
) -> RowMask | None:
    """None if `rowid_range` needs more than MAX_MASK_BYTES.

    Ranges are selected in separate transactions, so `source` must be deterministic, and the caller
    must then check that the database has not changed.
    """
    first, last = rowid_range
    if last - first >= MAX_MASK_BYTES:
        return None
    flags = np.zeros(last - first + 1, np.uint8)
    if len(flags) > MAX_SERIAL_ROWIDS:
        get_progress().require_large_lane()
    # As an aggregate's filter, the mark is evaluated on selected rows only.
    is_marked = wrap_in_parentheses(source.mark or "0")
    marked = f"group_concat({rowid}) filter (where {is_marked})" if source.mark else "null"
    sql = f"select group_concat({rowid}), {marked} from {source.relation} where {source.condition}"

    def select_range(connection: Connection, start: int, stop: int) -> None:
        with _limit_user_sql(connection, source):
            for chunk_start in range(start, stop, CHUNK_ROWIDS):
                bounds = f"{chunk_start} and {min(chunk_start + CHUNK_ROWIDS, stop) - 1}"
                (rowid_lists,) = fetch_all(
                    connection, f"{sql} and {rowid} between {bounds}", source.params
                )
                for flag, text in zip((SELECTED, MARKED), rowid_lists, strict=True):
                    flags[np.fromstring(text or "", np.int64, sep=",") - first] = flag

    if database.opens_new_connections and len(flags) > MAX_SERIAL_ROWIDS:
        middle = (first + last) // 2
        with closing(database.connect()) as second_connection, ThreadPoolExecutor(1) as thread:
            # SQLite releases the GIL, so the two halves are selected at once.
            task = partial(select_range, second_connection, middle, last + 1)
            second_half = thread.submit(copy_context().run, task)
            select_range(connection, first, middle)
            second_half.result()
    else:
        select_range(connection, first, last + 1)
    return RowMask(first, flags.tobytes())


def is_cheap_filter(connection: Connection, source: Source) -> bool:
    """Whether `where` costs a row no more than a column filter, and so needs no mask.

    A short expression of the row's own cells, with no function, subquery or concatenation, cannot
    be slow.
    """
    if source.plain_where:
        return True
    # The authorizer does not report a subquery that SQLite turns into a join.
    if len(source.where) > MAX_CHEAP_FILTER_LENGTH or re.search(r"(?i)select|\|\|", source.where):
        return False
    with enforce_timeout(connection):
        sql = f"select 1 from {source.relation} where {source.condition}"
        usage = get_statement_usage(connection, sql, source.params)
    return len(usage.selects) == 1 and not usage.functions


def resolve_small_filter(
    connection: Connection, source: Source, rowid: str, max_row_count: int
) -> Source | None:
    """`source` with a list of rowids as its filter. None if over `max_row_count` rows match."""
    sql = (
        f"select count(*), json_group_array(id) from (select {rowid} as id "
        f"from {source.relation} where {source.condition} limit {max_row_count + 1})"
    )
    with _limit_user_sql(connection, source):
        ((row_count, rowids),) = fetch_all(connection, sql, source.params)
    if row_count > max_row_count:
        return None
    where = f"{rowid} in (select value from json_each(:acp_rowids))"
    return replace(source, where=where, params={**source.params, "acp_rowids": rowids})


@contextmanager
def _limit_user_sql(connection: Connection, source: Source) -> Iterator[None]:
    with get_progress().run_unbounded_sql(), enforce_timeout(connection, source.sql_limit_ms):
        yield
