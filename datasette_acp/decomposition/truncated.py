"""The leading axes of wide data, without the whole spectrum and often without the covariances."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .model import Model, compute_units
from .moments import Array, Blocks, Moments
from .solvers import Eigenpairs, solve_block_lanczos, solve_leading

# Past this many columns and rows, the whole spectrum takes seconds.
MAX_FULL_SOLVER_SIZE = 1024
# Passes over the rows cost more with each axis; past this many, cross-products are cheaper.
MAX_STREAMED_COMPONENTS = 24
# Computing the cross-products and solving them costs about one pass per this many columns.
COLUMNS_PER_PASS = 128
# Relative to the first, a smaller eigenvalue is not accurate to 1e-6 and may be zero.
MIN_EIGENVALUE_RATIO = 5e-4


def is_wide(row_count: int, column_count: int) -> bool:
    return min(row_count, column_count) > MAX_FULL_SOLVER_SIZE


def fit_truncated(
    moments: Moments,
    read_blocks: Callable[[], Blocks],
    component_count: int | None,
    scale: bool = True,
    ddof: int = 0,
    column_weights: ArrayLike | None = None,
) -> Model:
    """Fit the first `component_count` axes to 1e-6, or all axes if those are ill-conditioned.

    None requests all axes. `moments` may be diagonal, and each call of `read_blocks` yields the
    rows that they summarise.
    """
    unit = compute_units(moments, scale, ddof, column_weights)
    max_rank = min(len(unit), moments.count - 1)
    if component_count is not None and component_count < max_rank:
        values, vectors = _solve_leading_axes(moments, read_blocks, unit, component_count)
        values = values / moments.get_divisor(ddof)
        if values[-1] > MIN_EIGENVALUE_RATIO * values[0]:
            correlation_values = values if scale and column_weights is None else values[:0]
            return Model.from_eigenpairs(
                moments,
                scale,
                ddof,
                column_weights,
                (values, vectors),
                correlation_values,
                max_rank,
            )
    moments = _add_cross_products(moments, read_blocks)
    return Model.from_moments(moments, scale, ddof, column_weights)


def _add_cross_products(moments: Moments, read_blocks: Callable[[], Blocks]) -> Moments:
    if not moments.is_diagonal:
        return moments
    if moments.count < len(moments.origin):
        second_moments = np.vstack(list(_iter_centred(moments, read_blocks(), float)))
    else:
        second_moments = _compute_cross_products(moments, read_blocks(), float)
    return replace(moments, second_moments=second_moments)


def compute_residual_concentration(model: Model, kept_count: int, blocks: Blocks) -> float:
    """The sum of the squared shares of the residual variance, over every axis after `kept_count`.

    This is the squared Frobenius norm of the residuals' covariances, so it needs no eigensolver.
    """
    axes = model.eigenvectors[:, :kept_count]
    total = np.zeros((len(axes),) * 2)
    for centred in _iter_centred(model.moments, blocks, float):
        centred /= model.unit * np.sqrt(model.total_variance * model.moments.weight)
        centred -= centred @ axes @ axes.T
        residuals = centred.astype(np.float32)
        total += residuals.T @ residuals
    return float(np.vdot(total, total) / total.trace() ** 2)


def _solve_leading_axes(
    moments: Moments, read_blocks: Callable[[], Blocks], unit: Array, count: int
) -> Eigenpairs:
    """The leading eigenpairs of the cross-products of the columns divided by `unit`."""
    divisors = unit[:, None]

    def multiply_vectors(vectors: Array) -> Array:
        return _multiply_cross_products(moments, read_blocks(), vectors / divisors) / divisors

    if moments.is_diagonal and count <= MAX_STREAMED_COMPONENTS:
        max_passes = max(len(unit) // COLUMNS_PER_PASS, 16)
        if eigenpairs := solve_block_lanczos(multiply_vectors, len(unit), count, max_passes):
            return eigenpairs
    if moments.count < len(unit):
        factor = _add_cross_products(moments, read_blocks).second_moments / unit
        if len(factor) < len(unit):
            values, row_vectors = solve_leading(factor @ factor.T, count)
            return values, np.linalg.qr(factor.T @ row_vectors).Q
    if not moments.is_diagonal:
        return solve_leading(moments.cross_products / unit / divisors, count)
    # float32 resolves only the first axes, and cannot hold the squares of extreme values.
    sd = np.sqrt(moments.variance())
    allows_float32 = count <= MAX_STREAMED_COMPONENTS and sd.min() > 1e-12 and sd.max() < 1e12
    dtype = None if allows_float32 else float
    matrix = _compute_cross_products(moments, read_blocks(), dtype)
    matrix /= unit
    matrix /= divisors
    return solve_leading(matrix, count)


def _iter_centred(
    moments: Moments, blocks: Blocks, dtype: type[float] | None = None
) -> Iterator[Array]:
    """Each block minus the mean, times the square root of its weights, in `dtype` or its own."""
    for rows, weights in blocks:
        origin = moments.mean.astype(dtype or np.result_type(rows, np.float32))
        centred = rows - origin
        # Rounding the mean matters only where it is large compared with the deviations.
        remainder = (moments.origin - origin) + moments.offset
        if (remainder**2 > 1e-10 * moments.variance()).any():
            centred -= remainder.astype(centred.dtype)
        yield centred if weights is None else centred * np.sqrt(weights)[:, None]


def _multiply_cross_products(moments: Moments, blocks: Blocks, vectors: Array) -> Array:
    """X'X @ vectors for the centred rows X: float32 blocks multiply in float32, sum in float64."""
    total = np.zeros(vectors.shape[::-1])
    with np.errstate(over="ignore", invalid="ignore"):
        for centred in _iter_centred(moments, blocks):
            total += (centred @ vectors.astype(centred.dtype)).T @ centred
    return total.T


def _compute_cross_products(moments: Moments, blocks: Blocks, dtype: type[float] | None) -> Array:
    total = np.zeros((len(moments.origin),) * 2)
    for centred in _iter_centred(moments, blocks, dtype):
        total += centred.T @ centred
    return total
