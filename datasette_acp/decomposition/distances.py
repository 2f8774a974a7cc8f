"""Hotelling's T² within the kept axes, and the distance that remains outside them."""

import numpy as np
lazy from scipy import special

from .model import Model, compute_squared_norms, project_onto
from .moments import Array

CONFIDENCE = 0.99


def compute_t2(model: Model, scores: Array) -> Array:
    return scores**2 @ (1 / model.eigenvalues[: scores.shape[1]])


def compute_t2_terms(model: Model, standardised: Array, scores: Array) -> Array:
    """Each column's part of T². A row's terms sum to its T²."""
    kept_count = scores.shape[1]
    return standardised * (
        (scores / model.eigenvalues[:kept_count]) @ model.eigenvectors[:, :kept_count].T
    )


def compute_residuals(model: Model, standardised: Array, scores: Array) -> Array:
    """What the kept axes do not reconstruct, column by column."""
    if scores.shape[1] == standardised.shape[1]:
        return np.zeros_like(standardised)
    return standardised - project_onto(scores, model.eigenvectors[:, : scores.shape[1]].T)


def compute_residual_distance(model: Model, standardised: Array, scores: Array) -> Array:
    return np.sqrt(compute_squared_norms(compute_residuals(model, standardised, scores)))


def compute_max_share(row_count: int, test_count: int, significance: float) -> float:
    """The fraction of a normal variable's sum of squares that one row exceeds, in any of
    `test_count` variables, with probability `significance` (Grubbs's test)."""
    if row_count < 3:
        return np.inf
    tail = significance / (row_count * test_count)
    return float(special.betainccinv(0.5, (row_count - 2) / 2, tail)) * (row_count - 1) / row_count


def compute_limits(
    model: Model, kept_count: int, concentration: float | None = None
) -> tuple[float, float]:
    """The T² and residual distance that 1% of normal rows exceed; NaN where there is none.

    A truncated model needs `concentration`, from truncated.compute_residual_concentration.
    """
    count, discarded = model.moments.count, model.eigenvalues[kept_count:]
    t2_limit = residual_limit = np.nan
    if count - kept_count > 1:
        # A fitted row's T² follows a scaled Beta law (Tracy, Young and Mason).
        quantile = special.betaincinv(kept_count / 2, (count - kept_count - 1) / 2, CONFIDENCE)
        t2_limit = quantile * (count - 1) * (count - model.ddof) / count
    residual_variance = discarded.sum()
    if model.is_truncated:
        residual_variance = model.total_variance - model.eigenvalues[:kept_count].sum()
    elif len(discarded):
        concentration = ((discarded / residual_variance) ** 2).sum()
    if concentration:
        # Box's approximation: the χ² with the mean and variance of the squared residual.
        quantile = special.chdtri(1 / concentration, 1 - CONFIDENCE)
        residual_limit = np.sqrt(residual_variance * concentration * quantile)
    return float(t2_limit), float(residual_limit)
