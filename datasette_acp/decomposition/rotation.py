"""Varimax rotation with Kaiser's normalisation, and promax, its oblique refinement."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations

import numpy as np

from ..progress import get_progress
from .model import Model, choose_axis_signs, compute_squared_norms
from .moments import Array

MAX_SWEEPS = 500
PROMAX_POWER = 4
# An axis less correlated than this keeps its default direction, since the sign is rounding error.
MIN_ORIENTING_CORRELATION = 1e-9


@dataclass(frozen=True)
class Rotation:
    """Rotated components, by decreasing variance. Arrays have one column for each."""

    matrix: Array
    loadings: Array  # the pattern, variable_coord @ matrix
    from_scores: Array  # rotated scores, of unit variance, are scores @ from_scores
    correlation: Array  # between the rotated components

    @property
    def structure(self) -> Array:
        """The covariance of each scaled variable with each rotated component."""
        return self.loadings @ self.correlation

    @property
    def variance(self) -> Array:
        """Sums to the variance of the unrotated axes, for an oblique rotation too."""
        return (self.loadings * self.structure).sum(axis=0)

    def orient_components(self, covariances: Array) -> Rotation:
        """Each component rises with the variable that has these covariances with the scores."""
        signs = np.where(covariances @ self.from_scores < -MIN_ORIENTING_CORRELATION, -1, 1)
        return Rotation(
            self.matrix * signs,
            self.loadings * signs,
            self.from_scores * signs,
            self.correlation * np.outer(signs, signs),
        )


@dataclass(frozen=True)
class RotatedModel(Model):
    """The rotated components behind the interface of a Model, so that they can be drawn.

    `eigenvectors` are the score coefficients, and `eigenvalues` the scores' variances, all 1.
    """

    rotation: Rotation

    @classmethod
    def from_rotation(cls, model: Model, rotation: Rotation) -> RotatedModel:
        count = len(rotation.matrix)
        values = {field.name: getattr(model, field.name) for field in fields(Model)}
        coefficients = model.eigenvectors[:, :count] @ rotation.from_scores
        values |= {"eigenvalues": np.ones(count), "eigenvectors": coefficients, "rank": count}
        return cls(**values, rotation=rotation)

    @cached_property
    def percent(self) -> Array:
        return 100 * self.rotation.variance / self.total_variance

    @cached_property
    def variable_coord(self) -> Array:
        return self.rotation.structure

    @cached_property
    def variable_contrib(self) -> Array:
        squares = self.rotation.loadings**2
        return 100 * squares / squares.sum(axis=0)

    def format_axis(self, axis: int) -> str:
        return f"RC{axis + 1}"

    def row_cos2(self, scores: Array, distance2: Array) -> Array:
        norms = np.linalg.norm(self.eigenvectors[:, : scores.shape[1]], axis=0)
        return super().row_cos2(scores / norms, distance2)

    def compute_row_quality(self, standardised: Array, axes: Sequence[int]) -> Array:
        scores = standardised @ np.linalg.qr(self.eigenvectors[:, list(axes)]).Q
        return super().row_cos2(scores, compute_squared_norms(standardised)).sum(axis=1)

    def compute_variable_quality(self, cor: Array, axes: Sequence[int]) -> Array:
        """The R² of each variable's regression on these components, which may be correlated."""
        selected = cor[..., list(axes)]
        inverse = np.linalg.inv(self.rotation.correlation[np.ix_(axes, axes)])
        return (selected @ inverse * selected).sum(axis=-1)


def rotate_varimax(model: Model, components: int) -> Rotation:
    return _build_rotation(model, _solve_varimax(model.variable_coord[:, :components]))


def rotate_promax(model: Model, components: int) -> Rotation:
    """Hendrickson and White's method, as in R's stats::promax."""
    coord = model.variable_coord[:, :components]
    orthogonal = _solve_varimax(coord)
    loadings = coord @ orthogonal
    # The result does not depend on the target's column scales, so they are set to 1.
    relative = loadings / np.abs(loadings).max(axis=0)
    oblique = np.linalg.lstsq(loadings, relative * np.abs(relative) ** (PROMAX_POWER - 1))[0]
    oblique *= np.linalg.norm(np.linalg.inv(oblique), axis=1)
    return _build_rotation(model, orthogonal @ oblique)


ROTATIONS = {"varimax": rotate_varimax, "promax": rotate_promax}


def _build_rotation(model: Model, matrix: Array) -> Rotation:
    """Order and orient the columns of `matrix`, and derive the other arrays from it."""
    coord, eigenvalues = model.variable_coord[:, : len(matrix)], model.eigenvalues[: len(matrix)]
    variance = eigenvalues @ (matrix * np.linalg.inv(matrix).T)
    matrix = matrix[:, np.argsort(-variance, kind="stable")]
    matrix = matrix * choose_axis_signs(coord @ matrix)
    inverse = np.linalg.inv(matrix)
    from_scores = inverse.T / np.sqrt(eigenvalues)[:, None]
    return Rotation(matrix, coord @ matrix, from_scores, inverse @ inverse.T)


def _solve_varimax(coord: Array) -> Array:
    """Kaiser's pairwise rotations, which unlike gradient steps escape a symmetric start."""
    variable_count, components = coord.shape
    norms = np.linalg.norm(coord, axis=1, keepdims=True)
    # The identity below the loadings accumulates the rotation matrix.
    stacked = np.vstack([coord / np.where(norms > 0, norms, 1), np.eye(components)])
    for _sweep in range(MAX_SWEEPS):
        get_progress().check()
        max_angle = 0.0
        for a, b in combinations(range(components), 2):
            plane = stacked[:, a] + 1j * stacked[:, b]
            squares = plane[:variable_count] ** 2
            criterion = (squares**2).sum() - squares.sum() ** 2 / variable_count
            angle = np.angle(criterion) / 4 if abs(criterion) > 1e-12 else 0.0
            plane *= np.exp(-1j * angle)
            stacked[:, a], stacked[:, b] = plane.real, plane.imag
            max_angle = max(max_angle, abs(angle))
        if max_angle < 1e-11:
            break
    return stacked[variable_count:]
