"""Supplementary categories and columns, projected on axes that were fitted without them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .model import Model, compute_squared_norms
from .moments import Array, Moments

CHI2_95_PLANE = -2 * np.log(0.05)
INDICATOR_CELLS = 2**18


class LevelSums:
    """Each level's count, weight and weighted sum of rows, accumulated block by block."""

    def __init__(self, levels: int, columns: int) -> None:
        self.counts = np.zeros(levels, dtype=int)
        self.weights = np.zeros(levels)
        self.sums = np.zeros((levels, columns))

    def add_rows(self, codes: Array, rows: Array, weights: Array | None = None) -> None:
        levels = len(self.counts)
        self.counts += np.bincount(codes, minlength=levels)
        self.weights += np.bincount(codes, weights, minlength=levels)
        step = max(INDICATOR_CELLS // levels, 1)
        for start in range(0, len(codes), step):
            part = slice(start, start + step)
            indicators = np.zeros((levels, count := len(codes[part])))
            indicators[codes[part], np.arange(count)] = 1 if weights is None else weights[part]
            self.sums += indicators @ rows[part]

    def add_sums(self, other: LevelSums) -> None:
        self.counts += other.counts
        self.weights += other.weights
        self.sums += other.sums

    @property
    def nonempty_codes(self) -> Array:
        return np.flatnonzero(self.counts)

    @property
    def means(self) -> Array:
        return self.sums[self.nonempty_codes] / self.weights[self.nonempty_codes, None]


@dataclass(frozen=True)
class Categories:
    """The levels that have rows. Arrays are levels × axes, over every axis."""

    model: Model
    codes: Array
    counts: Array
    shares: Array
    centres: Array  # standardised, levels × variables

    @classmethod
    def project_levels(cls, model: Model, sums: LevelSums) -> Categories:
        codes = sums.nonempty_codes
        shares = sums.weights[codes] / sums.weights.sum()
        # Their average is zero but for the means' rounding, which a v-test would magnify.
        return cls(model, codes, sums.counts[codes], shares, sums.means - shares @ sums.means)

    @cached_property
    def coord(self) -> Array:
        return self.model.project(self.centres)

    @property
    def cos2(self) -> Array:
        return self.model.row_cos2(self.coord, compute_squared_norms(self.centres))

    @cached_property
    def eta2(self) -> Array:
        return np.minimum(self.shares @ self.coord**2 / self.model.inertia, 1)

    @cached_property
    def v_test(self) -> Array:
        return self._compute_v_test(self.coord / np.sqrt(self.model.inertia))

    @property
    def column_v_test(self) -> Array:
        return self._compute_v_test(
            self.centres * self.model.unit / np.sqrt(self.model.moments.variance())
        )

    @cached_property
    def indicator_cor(self) -> Array:
        """The correlation between each axis and each level's 0/1 indicator."""
        return self.v_test / np.sqrt(self.model.moments.count - 1)

    def _compute_v_test(self, deviations: Array) -> Array:
        # Weights are rescaled to sum to n: read as counts, they would inflate every test.
        complement = np.where(self.shares < 1, 1 - self.shares, np.nan)
        return (
            deviations * np.sqrt(self.shares * (self.model.moments.count - 1) / complement)[:, None]
        )


def compute_axis_correlations(moments: Moments) -> Array:
    """From the moments of [column, scores…], the column's correlation with each axis."""
    sd = np.where(moments.find_constant_columns(), np.nan, np.sqrt(moments.variance()))
    return np.clip(moments.covariance()[0, 1:] / sd[0] / sd[1:], -1, 1)


@dataclass(frozen=True)
class Ellipse:
    """A 95% ellipse for a level's rows (concentration) or for their mean (confidence)."""

    count: int
    centre: Array
    concentration: Array  # semi-axes, the long one first
    angle: float  # degrees from the horizontal axis

    @classmethod
    def from_moments(cls, plane: Moments) -> Ellipse:
        values, vectors = np.linalg.eigh(plane.covariance(ddof=1))
        semi_axes = np.sqrt(CHI2_95_PLANE * np.maximum(values[::-1], 0))
        angle = np.degrees(np.arctan2(vectors[1, 1], vectors[0, 1])) % 180
        return cls(plane.count, plane.mean, semi_axes, float(angle))

    @property
    def confidence(self) -> Array:
        return self.concentration / np.sqrt(self.count)

    def compute_outline(self, kind: str, steps: int = 64) -> Array:
        semi_major, semi_minor = self.confidence if kind == "confidence" else self.concentration
        angles = np.linspace(0, 2 * np.pi, steps + 1)
        points = (semi_major * np.cos(angles) + 1j * semi_minor * np.sin(angles)) * np.exp(
            1j * np.radians(self.angle)
        )
        return np.column_stack([points.real, points.imag]) + self.centre
