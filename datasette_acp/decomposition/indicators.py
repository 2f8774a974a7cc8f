"""The moments of 0/1 level indicators, from counts alone (the Burt table)."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from .moments import Array, Moments

# Columns are cross-tabulated in groups with this many combinations of levels at most.
MAX_COMBINATIONS = 128


class _ColumnGroup(NamedTuple):
    codes: Array  # each row's combination of levels
    indicators: Array  # combinations × the group's levels
    levels: slice


def count_level_pairs(codes: Sequence[Array], level_counts: Sequence[int]) -> Array:
    """Levels × levels: the rows that have both. The counts of two blocks add up.

    `codes` has one array for each column, with values below that column's `level_counts`.
    """
    counts = np.empty((sum(level_counts), sum(level_counts)))
    for first, second in combinations_with_replacement(_iter_groups(codes, level_counts), 2):
        shape = len(first.indicators), len(second.indicators)
        table = np.bincount(first.codes * shape[1] + second.codes, minlength=math.prod(shape))
        pair_counts = first.indicators.T @ table.reshape(shape) @ second.indicators
        counts[first.levels, second.levels] = pair_counts
        counts[second.levels, first.levels] = pair_counts.T
    return counts


def _iter_groups(codes: Sequence[Array], level_counts: Sequence[int]) -> Iterator[_ColumnGroup]:
    offsets, start = [0, *accumulate(level_counts)], 0
    for end in range(1, len(codes) + 1):
        if end == len(codes) or math.prod(level_counts[start : end + 1]) > MAX_COMBINATIONS:
            shape = level_counts[start:end]
            combinations = np.unravel_index(np.arange(math.prod(shape)), shape)
            yield _ColumnGroup(
                np.asarray(np.ravel_multi_index(tuple(codes[start:end]), shape)),
                np.hstack([np.eye(n)[each] for n, each in zip(shape, combinations, strict=True)]),
                slice(offsets[start], offsets[end]),
            )
            start = end


def compute_indicator_moments(pair_counts: Array, row_count: int) -> Moments:
    counts = pair_counts.diagonal()
    # Both products are whole numbers, so their difference is exact.
    spread = (row_count * pair_counts - np.outer(counts, counts)) / row_count
    return Moments(row_count, float(row_count), np.zeros(len(counts)), counts / row_count, spread)


def compute_corrected_percent(eigenvalues: Array, column_count: int) -> Array:
    """Benzécri's rates for an MCA, from each eigenvalue's excess over 1 / `column_count`."""
    excess = np.maximum(eigenvalues * column_count - 1, 0).round(12) ** 2
    return 100 * excess / (excess.sum() or 1)
