"""The fitted rows at both ends of each axis."""

from collections.abc import Iterable

from ..data import FittedData
from .top_k import TopK


def find_extreme_rows(
    data: FittedData, axes: Iterable[int], row_count: int
) -> dict[tuple[int, int], TopK]:
    """By axis and sign (1 or -1): the `row_count` rows with the highest sign × score."""
    extreme_rows = {(axis, sign): TopK(row_count) for axis in axes for sign in (1, -1)}
    for batch, _standardised, scores in data.iter_scores(fitted_only=True):
        for (axis, sign), rows in extreme_rows.items():
            rows.add_candidates(sign * scores[:, axis], rowid=batch.rowids)
    return extreme_rows
