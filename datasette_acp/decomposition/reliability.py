"""Standardised Cronbach's alpha: how consistently a set of items measures one quantity."""

from dataclasses import dataclass

import numpy as np

from .model import choose_axis_signs
from .moments import Array


@dataclass(frozen=True)
class Reliability:
    alpha: float  # NaN for fewer than two items
    is_reversed: Array  # the items that load negatively on the set's own first component
    alpha_if_dropped: Array  # without each item in turn, the others keeping their direction


def compute_reliability(correlation: Array) -> Reliability:
    item_count = len(correlation)
    if not item_count:
        return Reliability(np.nan, np.empty(0, dtype=bool), np.empty(0))
    first_axis = np.linalg.eigh(correlation).eigenvectors[:, -1:]
    is_reversed = (first_axis * choose_axis_signs(first_axis))[:, 0] < 0
    signs = np.where(is_reversed, -1.0, 1.0)
    row_sums = signs * (correlation @ signs)
    total = row_sums.sum()
    return Reliability(
        float(_compute_alpha(total, item_count)),
        is_reversed,
        _compute_alpha(total - 2 * row_sums + 1, item_count - 1),
    )


def _compute_alpha(sum_variance: Array, item_count: int) -> Array:
    """From the variance of the sum of `item_count` standardised items."""
    if item_count < 2:
        return np.full_like(sum_variance, np.nan)
    defined_variance = np.where(sum_variance > 1e-9, sum_variance, np.nan)
    return item_count / (item_count - 1) * (1 - item_count / defined_variance)
