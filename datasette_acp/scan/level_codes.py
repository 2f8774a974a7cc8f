"""Numbering a category's distinct cells within one block, in bounded memory."""

from typing import Any

import numpy as np

from ..decomposition import Array
from .block_query import BlockQuery
from .plan import MAX_LEVELS

MAX_CELLS = 2 * MAX_LEVELS  # the cells of one level may differ by padding
MAX_BYTES = 2**22
OVERFLOW = -1


class LevelCodes(dict[Any, int]):
    """Gives each new cell the next code. Past its limits it keeps no cell, and gives OVERFLOW."""

    has_overflowed = False
    _byte_count = 0

    def __missing__(self, cell: Any) -> int:
        self._byte_count += len(cell) if isinstance(cell, str | bytes) else 0
        if len(self) >= MAX_CELLS or self._byte_count > MAX_BYTES:
            self.has_overflowed = True
            return OVERFLOW
        code = self[cell] = len(self)
        return code

    def build_sql(self, query: BlockQuery, column: str) -> str:
        return f"{query.define_function(self.__getitem__)}({column})"

    def count_cells(self, codes: Array) -> dict[Any, int] | None:
        """Each cell's row count, in code order. None after an overflow."""
        if self.has_overflowed:
            return None
        counts = np.bincount(codes.astype(int), minlength=len(self))
        return dict(zip(self, counts.tolist(), strict=True))
