"""Means and centred cross-products that merge exactly, block by block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Blocks of rows × columns, each with its row weights or None.
type Blocks = Iterable[tuple[Array, Array | None]]

EPSILON = float(np.finfo(float).eps)
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
# With fewer columns, multiplying in float32 saves too little time to justify its rounding.
MIN_FLOAT32_COLUMNS = 256
MIN_FLOAT32_SUM_OF_SQUARES = 1e-24


@dataclass(frozen=True)
class Moments:
    count: int
    weight: float
    # The mean is origin + offset. Stored apart, they lose no digits for values near 1e8.
    origin: Array
    offset: Array
    # One of three forms: the cross-product matrix; with fewer rows than columns, a thin matrix F
    # such that F'F is that matrix; or only its diagonal, as a vector.
    second_moments: Array
    # The machine epsilon of the arithmetic that produced the cross-products.
    epsilon: float = EPSILON

    @classmethod
    def of(cls, rows: Array, weights: Array | None = None, *, diagonal: bool = False) -> Moments:
        """The moments of a block of at least one row; with `diagonal`, means and variances only."""
        row_count, column_count = rows.shape
        origin = np.array(rows[0], dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):
            if (
                rows.dtype == np.float32
                and weights is None
                and not diagonal
                and MIN_FLOAT32_COLUMNS <= column_count <= row_count
                and (moments := cls._from_float32(rows))
            ):
                return moments
            centred = rows - origin
            weight = float(row_count if weights is None else weights.sum())
            offset = (centred.sum(axis=0) if weights is None else weights @ centred) / weight
            centred -= offset
            if weights is not None:
                centred *= np.sqrt(weights)[:, None]
            second_moments = _sum_squares(centred) if diagonal else _choose_smaller_form(centred)
        return cls(row_count, weight, origin, offset, second_moments)

    @classmethod
    def _from_float32(cls, rows: Array) -> Moments | None:
        """Twice as fast as float64, with errors near 1e-7 of the largest eigenvalue.

        None if squares leave the range of float32.
        """
        mean = rows.mean(axis=0, dtype=float)
        origin = mean.astype(np.float32)
        centred = rows - origin
        second_moments = (centred.T @ centred).astype(float)
        is_tiny = second_moments.diagonal() < MIN_FLOAT32_SUM_OF_SQUARES
        if not np.isfinite(second_moments.diagonal()).all() or centred[:, is_tiny].any():
            return None
        offset = mean - origin
        second_moments -= np.outer(len(rows) * offset, offset)
        return cls(
            len(rows),
            float(len(rows)),
            origin.astype(float),
            offset,
            second_moments,
            FLOAT32_EPSILON,
        )

    @classmethod
    def merge_all(cls, blocks: Iterable[Moments]) -> Moments | None:
        total = None
        for block in blocks:
            total = block if total is None else total + block
        return total

    def __add__(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        with np.errstate(over="ignore", invalid="ignore"):
            difference = (other.origin - self.origin) + (other.offset - self.offset)
            between_factor = difference * np.sqrt(self.weight * (other.weight / weight))
            if self.is_diagonal or other.is_diagonal:
                second_moments = between_factor**2 + self.sums_of_squares + other.sums_of_squares
            elif self.is_thin and other.is_thin:
                second_moments = _choose_smaller_form(
                    np.vstack([self.second_moments, other.second_moments, between_factor])
                )
            else:
                second_moments = np.outer(between_factor, between_factor)
                second_moments += self.cross_products
                second_moments += other.cross_products
            offset = self.offset + difference * (other.weight / weight)
        epsilon = max(self.epsilon, other.epsilon)
        return Moments(
            self.count + other.count, weight, self.origin, offset, second_moments, epsilon
        )

    def select(self, columns: Sequence[int]) -> Moments:
        index = np.asarray(columns, dtype=int)
        second_moments = self.second_moments[..., index]
        if self.is_thin:
            second_moments = _choose_smaller_form(second_moments)
        elif not self.is_diagonal:
            second_moments = second_moments[index]
        return replace(
            self,
            origin=self.origin[index],
            offset=self.offset[index],
            second_moments=second_moments,
        )

    @property
    def is_diagonal(self) -> bool:
        return self.second_moments.ndim == 1

    @property
    def is_thin(self) -> bool:
        return self.second_moments.shape[0] < self.second_moments.shape[-1]

    @property
    def mean(self) -> Array:
        return self.origin + self.offset

    @property
    def cross_products(self) -> Array:
        if self.is_diagonal:
            raise ValueError("moments computed with diagonal=True have no cross-products")
        return self.second_moments.T @ self.second_moments if self.is_thin else self.second_moments

    @property
    def sums_of_squares(self) -> Array:
        if self.is_diagonal:
            return self.second_moments
        return _sum_squares(self.second_moments) if self.is_thin else self.second_moments.diagonal()

    def get_divisor(self, ddof: int = 0) -> float:
        """n or n − 1, on the scale of the weights."""
        return self.weight * (self.count - ddof) / self.count

    def variance(self, ddof: int = 0) -> Array:
        return self.sums_of_squares / self.get_divisor(ddof)

    def covariance(self, ddof: int = 0) -> Array:
        return self.cross_products / self.get_divisor(ddof)

    def correlation(self) -> Array:
        sd = np.sqrt(self.variance())
        matrix = np.clip(self.covariance() / sd / sd[:, None], -1, 1)
        np.fill_diagonal(matrix, 1)
        return matrix

    def find_constant_columns(self) -> Array:
        """A mask of the columns that vary only by rounding error, such as 0.1 + 0.2 and 0.3."""
        return np.sqrt(self.variance()) <= EPSILON * np.abs(self.mean)


def _sum_squares(centred: Array) -> Array:
    return np.einsum("ij,ij->j", centred, centred)


def _choose_smaller_form(factor: Array) -> Array:
    return factor if factor.shape[0] < factor.shape[1] else factor.T @ factor
