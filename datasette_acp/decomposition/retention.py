"""Rules for how many axes to keep. Their cost does not depend on the row count.

Each returns None when a truncated model has too few axes to decide.
"""

from functools import lru_cache

import numpy as np

from .model import Model
from .moments import Array

TARGET_PERCENT = 80
# Past this many columns, the null eigenvalues have negligible variance and their limit law is used.
MAX_SIMULATED_COLUMNS = 50
ROUNDING = 1e-9


def count_to_target(model: Model) -> int | None:
    count = _count_leading(model, model.cumulative_percent < TARGET_PERCENT - ROUNDING)
    return None if count is None else count + 1


def count_by_kaiser(model: Model, dimension_count: int | None = None) -> int | None:
    """Axes above the mean eigenvalue, which is 1 for standardised columns."""
    mean_eigenvalue = model.trace / (dimension_count or len(model.mean))
    return _count_leading(model, model.eigenvalues > mean_eigenvalue * (1 + ROUNDING))


def count_by_broken_stick(model: Model, dimension_count: int | None = None) -> int | None:
    piece_count = min(dimension_count or len(model.mean), model.moments.count - 1)
    expected = np.cumsum(1 / np.arange(piece_count, 0, -1))[::-1] / piece_count
    return _count_leading(model, model.percent / 100 > expected[: model.component_count])


def count_by_parallel_analysis(model: Model) -> int | None:
    """Horn's rule, on the correlation matrix whatever the scaling."""
    noise = estimate_noise_eigenvalues(model.moments.count, len(model.mean))
    observed = model.correlation_eigenvalues
    return _count_leading(model, observed > noise[: len(observed)])


def find_close_pairs(model: Model, components: int) -> list[int]:
    """Axes (from 0) within one sampling error of the next: North's rule of thumb."""
    values = model.eigenvalues[: components + 1]
    error = values[:-1] * np.sqrt(2 / model.moments.count)
    return np.flatnonzero(-np.diff(values) < error).tolist()


@lru_cache(maxsize=64)
def estimate_noise_eigenvalues(row_count: int, column_count: int) -> Array:
    """The 95th percentile of each correlation eigenvalue of independent normal columns."""
    if column_count > MAX_SIMULATED_COLUMNS:
        return _compute_marchenko_pastur(row_count - 1, column_count)
    generator = np.random.default_rng(0)
    draw_count = int(np.clip(100_000 / column_count**2, 100, 1000))
    rank = min(column_count, row_count - 1)
    # Bartlett's decomposition draws a Wishart matrix without drawing its rows.
    factor = np.tril(generator.standard_normal((draw_count, column_count, rank)))
    diagonal = np.arange(rank)
    factor[:, diagonal, diagonal] = np.sqrt(
        generator.chisquare(row_count - 1 - diagonal, (draw_count, rank))
    )
    factor /= np.linalg.norm(factor, axis=2, keepdims=True)
    values = np.linalg.eigvalsh(factor.transpose(0, 2, 1) @ factor)
    return np.sort(values, axis=0)[int(0.95 * draw_count), ::-1]


def _compute_marchenko_pastur(degrees_of_freedom: int, column_count: int) -> Array:
    """Each eigenvalue's upper quantile under the limit law; the first is the law's edge."""
    angle = np.linspace(0, np.pi, 4096, endpoint=False)
    ratio = column_count / degrees_of_freedom
    value = 1 + ratio + 2 * np.sqrt(ratio) * np.cos(angle)
    mass = np.cumsum(np.sin(angle) ** 2 / value)
    count = min(degrees_of_freedom, column_count)
    return np.interp(np.arange(count) / count, mass / mass[-1], value)


def _count_leading(model: Model, passed: Array) -> int | None:
    return None if model.is_truncated and passed.all() else int(np.cumprod(passed).sum())
