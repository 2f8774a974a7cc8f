"""Mergeable statistics of a group of rows."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array


@dataclass(frozen=True)
class GroupStatistics:
    """Each array has one entry per column."""

    row_count: int
    count: Array
    total: Array
    squares: Array  # of deviations from the mean
    minimum: Array
    maximum: Array

    @classmethod
    def from_rows(cls, values: Array) -> GroupStatistics:
        count, total = np.isfinite(values).sum(axis=0), np.nansum(values, axis=0)
        squares = np.nansum((values - total / np.maximum(count, 1)) ** 2, axis=0)
        low = np.fmin.reduce(values, axis=0, initial=np.inf)
        high = np.fmax.reduce(values, axis=0, initial=-np.inf)
        return cls(len(values), count, total, squares, low, high)

    def __add__(self, other: GroupStatistics) -> GroupStatistics:
        count = self.count + other.count
        between_squares = (
            (self.mean - other.mean) ** 2 * self.count * other.count / np.maximum(count, 1)
        )
        return GroupStatistics(
            self.row_count + other.row_count,
            count,
            self.total + other.total,
            self.squares + other.squares + between_squares,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def mean(self) -> Array:
        return self.total / np.maximum(self.count, 1)

    def compute_sd(self, ddof: int) -> Array:
        return np.sqrt(self.squares / np.maximum(self.count - ddof, 1))

    @property
    def spread(self) -> Array:
        """The standard deviation, or less for a skewed column, whose values are concentrated."""
        return np.minimum(
            self.compute_sd(0), np.minimum(self.mean - self.minimum, self.maximum - self.mean)
        )
