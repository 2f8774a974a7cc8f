"""The most extreme distinct values of a column, with their counts, mergeable block by block."""

from dataclasses import dataclass, field

import numpy as np

from ..decomposition import Array

TAIL_LENGTH = 20


@dataclass(frozen=True)
class ValueTails:
    """The TAIL_LENGTH lowest and highest distinct values, in increasing order."""

    values: Array = field(default_factory=lambda: np.empty(0))
    counts: Array = field(default_factory=lambda: np.empty(0))

    def with_values(self, column: Array) -> ValueTails:
        """The tails with the values of `column` added. NaN is ignored."""
        if len(self.values) == 2 * TAIL_LENGTH:
            low, high = self.values[TAIL_LENGTH - 1 : TAIL_LENGTH + 1]
            column = column[(column <= low) | (column >= high)]
        else:
            column = column[~np.isnan(column)]
        new_values, new_counts = np.unique(column, return_counts=True)
        values, indexes = np.unique(np.concatenate([self.values, new_values]), return_inverse=True)
        counts = np.bincount(indexes, np.concatenate([self.counts, new_counts]))
        middle = slice(TAIL_LENGTH, max(len(values) - TAIL_LENGTH, TAIL_LENGTH))
        return ValueTails(np.delete(values, middle), np.delete(counts, middle))
