"""P-values, and the sampling adequacy of a correlation matrix."""

from dataclasses import dataclass

import numpy as np
lazy from scipy import special

from .model import Model
from .moments import Array


def compute_correlation_p(correlation: Array, count: int) -> Array:
    """The two-sided t test of each correlation."""
    return compute_eta2_p(correlation**2, 2, count)


def compute_eta2_p(eta2: Array, level_count: int, count: int) -> Array:
    """The F test of the share of variance that lies between levels."""
    if not 2 <= level_count < count:
        return np.full_like(eta2, np.nan)
    return special.betainc(
        (count - level_count) / 2, (level_count - 1) / 2, np.clip(1 - eta2, 0, 1)
    )


@dataclass(frozen=True)
class Adequacy:
    kmo: float
    kmo_by_variable: Array
    chi2: float
    df: int
    p_value: float


def compute_adequacy(model: Model) -> Adequacy | None:
    """Kaiser–Meyer–Olkin and Bartlett's sphericity test; None if singular or truncated."""
    column_count = len(model.mean)
    if model.component_count < column_count:
        return None
    correlation = model.moments.correlation()
    inverse = np.linalg.inv(correlation)
    partial2 = inverse**2 / np.outer(inverse.diagonal(), inverse.diagonal())
    correlation2 = correlation**2
    np.fill_diagonal(partial2, 0)
    np.fill_diagonal(correlation2, 0)
    marginal, total = correlation2.sum(axis=0), (correlation2 + partial2).sum(axis=0)
    log_determinant = np.log(model.correlation_eigenvalues).sum()
    chi2 = max(0.0, -(model.moments.count - 1 - (2 * column_count + 5) / 6) * log_determinant)
    df = column_count * (column_count - 1) // 2
    with np.errstate(invalid="ignore"):
        return Adequacy(
            marginal.sum() / total.sum(), marginal / total, chi2, df, special.chdtrc(df, chi2)
        )
