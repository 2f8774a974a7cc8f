"""Cells received in any order and returned by range of rows, through a temporary file."""

import pickle
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ...decomposition import Array
from ...progress import get_progress

PARTITION_ROWS = 2**14
IN_MEMORY_BYTES = 2**22
MAX_MATRIX_CELLS = 2**16


@dataclass(frozen=True)
class Cells:
    """A sparse matrix in coordinate form. `values` is float64, or object if it holds text."""

    row_indices: Array
    column_indices: Array
    values: Array

    def select_cells(self, positions: Array | slice) -> Cells:
        return Cells(
            self.row_indices[positions], self.column_indices[positions], self.values[positions]
        )

    def split_rows(self, row_count: int) -> Iterator[tuple[int, Cells]]:
        """The cells of each range of `row_count` rows that has any, with the range's first row."""
        ranges = self.row_indices // row_count
        if (ranges[1:] < ranges[:-1]).any():
            yield from self.select_cells(np.argsort(ranges, kind="stable")).split_rows(row_count)
        elif len(ranges):
            bounds = [0, *(np.flatnonzero(ranges[1:] != ranges[:-1]) + 1), len(ranges)]
            for start, stop in pairwise(bounds):
                yield int(ranges[start]) * row_count, self.select_cells(slice(start, stop))


def to_cell_array(cells: Sequence[Any]) -> Array:
    """Text is kept as stored, for the scan to parse. NULL becomes NaN among numbers."""
    with suppress(struct.error):  # three times as fast, if every cell is a number
        return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
    is_numeric = set(map(type, cells)) <= {int, float, type(None)}
    return np.array(cells, dtype=float if is_numeric else object)


class CellBuffer:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._offsets: dict[int, list[int]] = defaultdict(list)
        self.cell_count = 0
        self.has_text = False

    def add_cells(self, cells: Cells) -> None:
        self.cell_count += len(cells.values)
        self.has_text |= cells.values.dtype == object
        for first_row, partition in cells.split_rows(PARTITION_ROWS):
            self._offsets[first_row].append(self._file.tell())
            pickle.dump(partition, self._file)

    def iter_row_ranges(self, row_count: int, column_count: int) -> Iterator[tuple[range, Cells]]:
        """Consecutive ranges of rows, each small enough to hold as a dense matrix."""
        # A power of two, so that no range crosses a partition.
        step = min(1 << (MAX_MATRIX_CELLS // column_count).bit_length(), PARTITION_ROWS)
        for _first_row, offsets in sorted(self._offsets.items()):
            chunks = [vars(self._load_cells(offset)).values() for offset in offsets]
            partition = Cells(*map(np.concatenate, zip(*chunks, strict=True)))
            for start, cells in partition.split_rows(step):
                get_progress().check()
                yield range(start, min(start + step, row_count)), cells

    def _load_cells(self, offset: int) -> Cells:
        self._file.seek(offset)
        return pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
