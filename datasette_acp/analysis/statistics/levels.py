"""The row count of each active level."""

import numpy as np

from ...decomposition import Array
from ..data import FittedData, cache_statistic


@cache_statistic
def count_level_rows(data: FittedData) -> Array:
    """By feature. Only weighted means need a pass over the rows to give the counts."""
    if data.batches.weight and data.analysis.features.levels:
        totals = sum(batch.values.sum(axis=0) for batch in data.batches.iter_fitted_batches())
    else:
        totals = data.model.mean * data.analysis.row_counts.used
    counts = np.zeros(len(data.model.mean), dtype=int)
    indices = list(data.analysis.features.levels)
    counts[indices] = np.rint(np.asarray(totals)[indices])
    return counts
