"""Measuring text and BLOB cells before they are loaded, so that memory stays flat."""

from collections.abc import Iterator, Sequence
from itertools import batched

from ..decomposition import Array
from ..errors import AcpError
from ..messages import _
from ..progress import Cost, get_progress
from .data import FittedData

SLICE_BYTES, MAX_ROW_BYTES = 2**22, 2**25
TERMS_PER_SUM = 500  # SQLite refuses an expression deeper than 1,000
NUMBER_TYPES = {int, float}


class RowSplitter:
    """Splits rows into slices whose cells in `columns` hold at most SLICE_BYTES."""

    def __init__(self, data: FittedData, columns: Sequence[str], max_bytes: float) -> None:
        self._dataset, self._max_bytes = data.dataset, max_bytes
        self._total = self._reserved = 0
        sample = data.selection.scan_result.sample.columns
        lengths = [
            f"total(length({self._dataset.rows.columns[name]}))"
            for name in columns
            if not NUMBER_TYPES.issuperset(map(type, sample[name].cells))
        ]
        self._sums = [" + ".join(terms) for terms in batched(lengths, TERMS_PER_SUM, strict=False)]

    def split_rows(self, rowids: Array, rows: slice) -> Iterator[slice]:
        size, count = self._measure_rows(rowids[rows]), rows.stop - rows.start
        if size > SLICE_BYTES and count > 1:
            middle = rows.start + count // 2
            yield from self.split_rows(rowids, slice(rows.start, middle))
            yield from self.split_rows(rowids, slice(middle, rows.stop))
            return
        self._total += size
        if size > MAX_ROW_BYTES or self._total > self._max_bytes:
            raise _make_too_large_error(size if size > MAX_ROW_BYTES else self._total)
        if self._total > self._reserved + SLICE_BYTES:
            self._reserved = self._total + SLICE_BYTES
            get_progress().reserve("copied_cells", Cost(disk=self._reserved))
        yield rows

    def _measure_rows(self, rowids: Array) -> int:
        if not self._sums:
            return 0
        rows = self._dataset.rows
        condition = rows.build_rowid_test(rowids.tolist())
        sql = f"select {', '.join(self._sums)} from {rows.table} where {condition}"
        return int(sum(self._dataset.fetch_rows(sql)[0]))


def _make_too_large_error(size: int) -> AcpError:
    message = _(
        "Without a primary key, scores carry every column of their rows, and these hold over "
        "{size} MB of text or BLOBs. Ask for fewer rows with _size, or analyse a query that "
        "leaves those columns out.",
        size=size // 2**20,
    )
    return AcpError("too_large", message)
