"""The fitted axes, with their statistics for variables and rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .moments import EPSILON, Array, Moments
from .solvers import Eigenpairs, solve_spectrum

SIGN_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Projection:
    """The affine map from rows to scores. It needs no statistics of the fitted rows."""

    mean: Array
    unit: Array  # the divisor of each centred column
    eigenvalues: Array
    eigenvectors: Array  # variables × axes

    @property
    def component_count(self) -> int:
        """The number of axes computed."""
        return len(self.eigenvalues)

    def flipped(self, axes: Iterable[int]) -> Self:
        signs = np.ones(self.component_count)
        signs[list(axes)] = -1
        return replace(self, eigenvectors=self.eigenvectors * signs)

    def coefficients(self, components: int | None = None) -> Array:
        """Scores are (row − mean) @ coefficients."""
        return self.eigenvectors[:, :components] / self.unit[:, None]

    def standardise(self, rows: ArrayLike) -> Array:
        centred = np.asarray(rows) - self.mean
        if (self.unit != 1).any():
            centred /= self.unit
        return centred

    def project(self, standardised: Array, components: int | None = None) -> Array:
        return project_onto(standardised, self.eigenvectors[:, :components])

    def transform(self, rows: ArrayLike, components: int | None = None) -> Array:
        return self.project(self.standardise(rows), components)


@dataclass(frozen=True)
class Model(Projection):
    """A projection with the statistics of the rows that it was fitted on."""

    moments: Moments
    scale: bool
    ddof: int
    column_weights: Array | None
    total_variance: float  # over all axes, computed or not
    rank: int  # for a truncated model, its upper bound
    correlation_eigenvalues: Array  # of a truncated model, only if they are its eigenvalues

    @classmethod
    def from_moments(
        cls,
        moments: Moments,
        scale: bool = True,
        ddof: int = 0,
        column_weights: ArrayLike | None = None,
    ) -> Model:
        """Each of `column_weights` multiplies its column's variance after scaling."""
        unit = compute_units(moments, scale, ddof, column_weights)
        correlation_eigenvalues, values, vectors = solve_spectrum(moments, unit, ddof)
        eigenpairs = np.maximum(values, np.finfo(float).tiny), vectors
        return cls.from_eigenpairs(
            moments, scale, ddof, column_weights, eigenpairs, correlation_eigenvalues, len(values)
        )

    @classmethod
    def from_eigenpairs(
        cls,
        moments: Moments,
        scale: bool,
        ddof: int,
        column_weights: ArrayLike | None,
        eigenpairs: Eigenpairs,
        correlation_eigenvalues: Array,
        rank: int,
    ) -> Model:
        """With fewer `eigenpairs` than `rank`, the total variance comes from `moments`."""
        values, vectors = eigenpairs
        unit = compute_units(moments, scale, ddof, column_weights)
        variances = values if len(values) == rank else moments.variance(ddof) / unit**2
        return cls(
            mean=moments.mean,
            unit=unit,
            eigenvalues=values,
            eigenvectors=vectors * choose_axis_signs(vectors),
            moments=moments,
            scale=scale,
            ddof=ddof,
            column_weights=None if column_weights is None else np.asarray(column_weights),
            total_variance=float(variances.sum()),
            rank=rank,
            correlation_eigenvalues=correlation_eigenvalues,
        )

    @property
    def is_truncated(self) -> bool:
        return self.component_count < self.rank

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self.moments.variance(self.ddof))

    @cached_property
    def trace(self) -> float:
        return float(((self.sd / self.unit) ** 2).sum())

    @cached_property
    def percent(self) -> Array:
        return 100 * self.eigenvalues / self.total_variance

    @cached_property
    def cumulative_percent(self) -> Array:
        return np.minimum(np.cumsum(self.percent), 100)

    @cached_property
    def inertia(self) -> Array:
        """The scores' variance with divisor n, which tests and contributions are defined on."""
        return self.eigenvalues * self.moments.get_divisor(self.ddof) / self.moments.weight

    @cached_property
    def variable_coord(self) -> Array:
        return self.eigenvectors * np.sqrt(self.eigenvalues)

    @cached_property
    def variable_cor(self) -> Array:
        return np.clip(self.variable_coord * (self.unit / self.sd)[:, None], -1, 1)

    @cached_property
    def variable_cos2(self) -> Array:
        return self.variable_cor**2

    @cached_property
    def variable_contrib(self) -> Array:
        return 100 * self.eigenvectors**2

    def row_cos2(self, scores: Array, distance2: Array) -> Array:
        """NaN for a row at the centre, which has no direction."""
        # The centre itself is only known to the rounding of each mean.
        rounding_error = self.trace * 1e-26 + ((2 * EPSILON * self.mean / self.unit) ** 2).sum()
        defined = np.where(distance2 > rounding_error, distance2, np.nan)
        return np.minimum(scores**2 / defined[:, None], 1)

    def format_axis(self, axis: int) -> str:
        """What follows the word "axis" in a report, for an index from 0."""
        return str(axis + 1)

    def compute_row_quality(self, standardised: Array, axes: Sequence[int]) -> Array:
        """Each row's cos² on the span of these axes."""
        scores = project_onto(standardised, self.eigenvectors[:, self._select_existing(axes)])
        return self.row_cos2(scores, compute_squared_norms(standardised)).sum(axis=1)

    def compute_variable_quality(self, cor: Array, axes: Sequence[int]) -> Array:
        """The cos² on the span of these axes, of variables with correlations `cor` on all axes."""
        return (cor[..., self._select_existing(axes)] ** 2).sum(axis=-1)

    def _select_existing(self, axes: Sequence[int]) -> list[int]:
        return [axis for axis in axes if axis < self.component_count]

    def row_contrib(self, scores: Array, weights: Array | None = None) -> Array:
        shares = 100 * scores**2 / (self.inertia[: scores.shape[1]] * self.moments.weight)
        return shares if weights is None else shares * weights[:, None]

    def compute_max_contrib(self, low: Array, high: Array, components: int) -> Array:
        """A bound on any unweighted row's contribution, from the columns' ranges alone."""
        max_deviation = np.maximum(high - self.mean, self.mean - low)
        return self.row_contrib((max_deviation @ np.abs(self.coefficients(components)))[None])[0]


def fit(
    rows: ArrayLike, *, scale: bool = True, ddof: int = 0, weights: ArrayLike | None = None
) -> Model:
    """Fit a complete matrix of rows × columns."""
    matrix = np.asarray(rows, dtype=float)
    if matrix.ndim != 2 or len(matrix) < 2:
        raise ValueError("rows must be a matrix with at least two rows")
    if ddof not in (0, 1):
        raise ValueError("ddof must be 0 or 1")
    if weights is not None:
        weights = _validate_weights(weights, len(matrix), "weights", "row")
    return Model.from_moments(Moments.of(matrix, weights), scale, ddof)


def compute_units(
    moments: Moments, scale: bool, ddof: int, column_weights: ArrayLike | None
) -> Array:
    """The divisor of each centred column."""
    sd = np.sqrt(moments.variance(ddof))
    if not np.isfinite(sd).all() or moments.find_constant_columns().any():
        raise ValueError("every column must be finite and must vary")
    unit = sd if scale else np.ones_like(sd)
    if column_weights is None:
        return unit
    return unit / np.sqrt(_validate_weights(column_weights, len(sd), "column_weights", "column"))


def _validate_weights(weights: ArrayLike, count: int, parameter: str, item: str) -> Array:
    array = np.asarray(weights, dtype=float)
    if array.shape != (count,) or not (np.isfinite(array) & (array > 0)).all():
        raise ValueError(f"{parameter} must be one positive number for each {item}")
    return array


def project_onto(rows: Array, directions: Array) -> Array:
    """rows @ directions, laid out so that each resulting column is contiguous."""
    return (directions.T @ rows.T).T


def compute_squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def choose_axis_signs(vectors: Array) -> Array:
    """Entries sum to a positive number; if they sum to zero, the first non-zero one is positive."""
    tolerance = SIGN_TOLERANCE * np.abs(vectors).max(axis=0)
    sums = vectors.sum(axis=0)
    first = vectors[(np.abs(vectors) > tolerance).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(np.where(np.abs(sums) > tolerance, sums, first) < 0, -1.0, 1.0)
