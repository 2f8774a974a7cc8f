"""The rows of highest priority in a stream of blocks."""

import numpy as np

from ...decomposition import Array


class TopK:
    """Rows by decreasing priority. A priority of -inf or NaN is never kept."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.priority: Array = np.empty(0)
        self.columns: dict[str, Array] = {}

    @property
    def threshold(self) -> float:
        """The priority that a new row must exceed."""
        return self.priority[-1] if len(self.priority) == self.size else -np.inf

    def select_candidates(self, priority: Array, mask: Array | bool = True) -> Array:
        """The indices, within `mask`, of at most `size` rows that exceed the threshold."""
        indices = np.flatnonzero(mask & (priority > self.threshold))
        if len(indices) <= self.size:
            return indices
        cutoff = np.partition(priority[indices], -self.size)[-self.size]
        indices = indices[priority[indices] >= cutoff]
        return np.sort(indices[np.argsort(-priority[indices], kind="stable")[: self.size]])

    def add_candidates(self, priority: Array, /, **columns: Array) -> None:
        indices = self.select_candidates(priority)
        if not len(indices) and self.columns:
            return
        merged = np.concatenate([self.priority, priority[indices]])
        order = np.argsort(-merged, kind="stable")[: self.size]
        self.priority = merged[order]
        self.columns = {
            name: np.concatenate([self.columns.get(name, values[:0]), values[indices]])[order]
            for name, values in columns.items()
        }

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]


def hash_rowids(rowids: Array) -> Array:
    """A fixed pseudo-random priority below 2**64 for each row, for repeatable samples."""
    mixed = rowids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    return (mixed * np.uint64(0xD6E8FEB86659FD93)).astype(float)
