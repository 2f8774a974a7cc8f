"""The statistics that the rules use for each numeric column, mergeable block by block."""

from dataclasses import dataclass

import numpy as np

from ..decomposition import Array

HEAD_ROWS = 16


@dataclass(frozen=True)
class IncreasingRun:
    """Integers that have increased with every row so far."""

    first: tuple[int, float]  # rowid and value
    last: tuple[int, float]
    follows_rowid: bool

    def merge(self, later: IncreasingRun | None) -> IncreasingRun | None:
        if later is None or later.first[1] <= self.last[1]:
            return None
        is_consecutive = later.first[1] - self.last[1] in (1, later.first[0] - self.last[0])
        return IncreasingRun(
            self.first, later.last, self.follows_rowid and later.follows_rowid and is_consecutive
        )


@dataclass(frozen=True)
class NumericSummary:
    """One entry for each column."""

    observed_counts: Array
    minima: Array
    maxima: Array
    total: Array
    is_integer: Array
    increasing_runs: list[IncreasingRun | None]

    @classmethod
    def from_columns(cls, rowids: Array, columns: Array) -> NumericSummary:
        """Summarise columns × rows. Infinities are turned into NaN in place."""
        with np.errstate(over="ignore", invalid="ignore"):
            total = columns.sum(axis=1)
            observed = np.full(len(columns), len(rowids))
            for index in np.flatnonzero(~np.isfinite(total)):
                missing = np.flatnonzero(~np.isfinite(columns[index]))
                columns[index, missing] = 0
                total[index] = columns[index].sum()
                columns[index, missing] = np.nan
                observed[index] -= len(missing)
        head = columns[:, :HEAD_ROWS]  # enough to rule out most columns
        is_integer = _find_integer_columns(head)
        is_integer[is_integer] = _find_integer_columns(columns[is_integer])
        is_increasing = is_integer & ~np.any(head[:, 1:] <= head[:, :-1], axis=1)
        runs = [
            _find_increasing_run(rowids, columns[i]) if is_candidate else None
            for i, is_candidate in enumerate(is_increasing)
        ]
        minima, maxima = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        return cls(observed, minima, maxima, total, is_integer, runs)

    def __add__(self, later: NumericSummary) -> NumericSummary:
        runs = [
            later_run
            if not earlier_count
            else earlier_run
            if not later_count
            else earlier_run and earlier_run.merge(later_run)
            for earlier_run, later_run, earlier_count, later_count in zip(
                self.increasing_runs,
                later.increasing_runs,
                self.observed_counts,
                later.observed_counts,
                strict=True,
            )
        ]
        with np.errstate(over="ignore", invalid="ignore"):
            total = self.total + later.total
        minima, maxima = np.fmin(self.minima, later.minima), np.fmax(self.maxima, later.maxima)
        return NumericSummary(
            self.observed_counts + later.observed_counts,
            minima,
            maxima,
            total,
            self.is_integer & later.is_integer,
            runs,
        )


def _find_integer_columns(columns: Array) -> Array:
    return ~np.any(np.floor(columns) < columns, axis=1)


def _find_increasing_run(rowids: Array, column: Array) -> IncreasingRun | None:
    observed = ~np.isnan(column)
    rowids, column = rowids[observed], column[observed]
    if not len(column) or (column[1:] <= column[:-1]).any():
        return None
    with np.errstate(over="ignore"):
        steps = np.diff(column)
    # A step of 1 over a longer step in rowid is a counter that skipped a blank row.
    is_consecutive = bool(((steps == np.diff(rowids)) | (steps == 1)).all())
    return IncreasingRun(
        (int(rowids[0]), float(column[0])), (int(rowids[-1]), float(column[-1])), is_consecutive
    )
