"""Eigensolvers: the whole spectrum of some moments, or the leading eigenpairs of an operator."""

from collections.abc import Callable

import numpy as np
lazy import scipy.linalg
lazy import scipy.sparse.linalg

from ..progress import get_progress
from .moments import EPSILON, Array, Moments

# Past this ratio of standard deviations, rounding hides the small covariance eigenvalues.
MAX_SD_RATIO = 100.0
# ARPACK is faster than a dense solver for up to this fraction of the eigenpairs.
MAX_ARPACK_FRACTION = 1 / 50
LANCZOS_OVERSAMPLING = 11
# The bound on an eigenvector's error, which is its residual norm divided by its eigengap.
LANCZOS_TOLERANCE = 2e-7

type Eigenpairs = tuple[Array, Array]  # decreasing eigenvalues, and eigenvectors as columns


def solve_spectrum(moments: Moments, unit: Array, ddof: int) -> tuple[Array, Array, Array]:
    """The correlation matrix's eigenvalues, then the eigenpairs of the columns divided by unit.

    All three stop at the rank of the correlation matrix, which does not depend on units.
    """
    sd = np.sqrt(moments.variance(ddof))
    scaled_sd = sd / unit
    is_correlation = bool((scaled_sd == 1).all())
    if moments.is_thin:
        factor = moments.second_moments / np.sqrt(moments.get_divisor(ddof))
        spectrum, vectors = _solve_svd(factor / sd)
        rank = _compute_rank(spectrum, moments)
        factor /= unit
    elif not is_correlation and scaled_sd.max() < MAX_SD_RATIO * scaled_sd.min():
        spectrum = np.linalg.eigvalsh(moments.correlation())[::-1]
        rank = _compute_rank(spectrum, moments)
        values, vectors = _solve_eigh(moments.covariance(ddof) / unit / unit[:, None])
        return spectrum[:rank], values[:rank], vectors[:, :rank]
    else:
        spectrum, vectors = _solve_eigh(moments.correlation())
        rank = _compute_rank(spectrum, moments)
        factor = (vectors[:, :rank] * np.sqrt(spectrum[:rank])).T * scaled_sd
    if is_correlation:
        return spectrum[:rank], spectrum[:rank], vectors[:, :rank]
    # With the largest columns first, an SVD computes the small axes accurately.
    order = np.argsort(-scaled_sd)
    values, vectors = _solve_svd(factor[:, order])
    return spectrum[:rank], values[:rank], vectors[np.argsort(order), :rank]


def solve_leading(matrix: Array, count: int) -> Eigenpairs:
    """The `count` leading eigenpairs of a symmetric matrix."""
    size = len(matrix)
    if count > MAX_ARPACK_FRACTION * size:
        values, vectors = scipy.linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
    else:
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = scipy.sparse.linalg.eigsh(matrix, count, which="LA", v0=start, tol=1e-10)
    return values[::-1], vectors[:, ::-1]


def solve_block_lanczos(
    multiply: Callable[[Array], Array], size: int, count: int, max_products: int
) -> Eigenpairs | None:
    """The `count` leading eigenpairs of the symmetric operator `multiply`, which takes a matrix.

    Returns None as soon as convergence within `max_products` calls looks unlikely.
    """
    block_size = count + LANCZOS_OVERSAMPLING
    block = np.linalg.qr(np.random.default_rng(0).standard_normal((size, block_size))).Q
    basis, projected = np.empty((size, 0)), np.empty((0, 0))
    previous_error = np.inf
    for remaining in reversed(range(min(max_products, size // block_size - 1))):
        get_progress().check()
        product = multiply(block)
        if not np.isfinite(product).all():
            return None
        basis = np.hstack([basis, block])
        projected = np.pad(projected, (0, block_size))
        projected[-block_size:] = product.T @ basis  # eigh reads only the lower triangle
        values, vectors = _solve_eigh(projected)
        block, triangle = np.linalg.qr(product - basis @ projected[-block_size:].T)
        residuals = np.linalg.norm(triangle @ vectors[-block_size:, :count], axis=0)
        eigengaps = np.maximum(-np.diff(values[: count + 1]), 1e-4 * values[0])
        error = (residuals / np.minimum(eigengaps, np.r_[np.inf, eigengaps[:-1]])).max()
        if error < LANCZOS_TOLERANCE:
            return values[:count], basis @ vectors[:, :count]
        # Convergence accelerates, so the current rate is extrapolated over twice the budget.
        rate = min(error / previous_error, 1)
        if len(projected) > 4 * block_size and error * rate ** (2 * remaining) > LANCZOS_TOLERANCE:
            return None
        previous_error = error
        # A second orthogonalisation removes what rounding left of the basis in the new block.
        block = np.linalg.qr(block - basis @ (basis.T @ block)).Q
    return None


def _compute_rank(spectrum: Array, moments: Moments) -> int:
    # The solver's error grows with the column count, unlike that of the cross-products.
    tolerance = spectrum[0] * max(8 * len(moments.origin) * EPSILON, 4 * moments.epsilon)
    return min(int((spectrum > tolerance).sum()), moments.count - 1)


def _solve_eigh(matrix: Array) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def _solve_svd(factor: Array) -> Eigenpairs:
    vectors, singular_values, _ = np.linalg.svd(factor.T, full_matrices=False)
    return singular_values**2, vectors
