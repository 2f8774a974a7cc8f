"""Every row's point on one plane, stored so that a viewport reads no variable."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...decomposition import Array
from ...progress import get_progress
from ...scan.spill import SpillFile
from .scatter import Points

MAX_BYTES_PER_ROW = 46


class _Column(NamedTuple):
    offset: int
    dtype: np.dtype


class PointBlock:
    """Reads a column of points from the file when it is indexed."""

    def __init__(self, spill: SpillFile, points: Points) -> None:
        self._spill, self._row_count = spill, len(points["rowid"])
        self.columns = {
            name: _Column(spill.append(values), values.dtype) for name, values in points.items()
        }

    def __getitem__(self, name: str) -> Array:
        offset, dtype = self.columns[name]
        return self._spill.read_into(np.empty(self._row_count, dtype), offset)


class PointStore:
    def __init__(self, blocks: Iterable[Points]) -> None:
        self._spill = SpillFile()
        self._blocks = [PointBlock(self._spill, points) for points in blocks]

    @property
    def size(self) -> int:
        """In bytes."""
        return self._spill.size

    def iter_blocks(self) -> Iterator[PointBlock]:
        for block in self._blocks:
            get_progress().check()
            yield block
