"""A two-dimensional histogram of rows, with the colour value of each cell."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array

GRID_SIZE = 112
CELL_COUNT = GRID_SIZE**2
RARE_SHARE = 0.02


@dataclass(frozen=True)
class Density:
    origin: Array
    cell_size: Array  # width and height
    counts: Array  # by x, then y
    colour_values: Array  # each cell's most frequent level, or its mean value


class DensityBuilder:
    """A colour value is a code below `level_count`, or a number if `level_count` is 0."""

    def __init__(self, origin: Array, size: Array, level_count: int) -> None:
        self._origin, self._cell_size, self._level_count = origin, size / GRID_SIZE, level_count
        # Row counts by level. Without levels: rows, rows with a colour value, and its sum.
        self._totals = np.zeros((level_count or 3, CELL_COUNT))

    def add_points(self, x: Array, y: Array, colour_values: Array | None) -> None:
        column, row = (
            np.minimum(((values - origin) / size).astype(np.intp), GRID_SIZE - 1)
            for values, origin, size in zip((x, y), self._origin, self._cell_size, strict=True)
        )
        cells = column * GRID_SIZE + row
        if colour_values is not None and self._level_count:
            cells += colour_values.astype(np.intp) * CELL_COUNT
        elif colour_values is not None:
            has_value = ~np.isnan(colour_values)
            np.add.at(self._totals[1], cells[has_value], 1.0)
            np.add.at(self._totals[2], cells[has_value], colour_values[has_value])
        np.add.at(self._totals.reshape(-1), cells, 1.0)

    def build_density(self) -> Density:
        totals = self._totals.reshape(-1, GRID_SIZE, GRID_SIZE)
        if self._level_count:
            return Density(self._origin, self._cell_size, totals.sum(axis=0), totals.argmax(axis=0))
        means = totals[2] / np.where(totals[1] > 0, totals[1], np.nan)
        return Density(self._origin, self._cell_size, totals[0], means)

    def list_hidden_levels(self) -> list[int]:
        """Levels that are rare, or mostly in cells where another level is more frequent."""
        if not self._level_count:
            return []
        totals, sizes = self._totals, self._totals.sum(axis=1)
        visible = np.bincount(totals.argmax(axis=0), totals.max(axis=0), self._level_count)
        return np.flatnonzero((visible < sizes / 2) | (sizes < RARE_SHARE * sizes.sum())).tolist()
