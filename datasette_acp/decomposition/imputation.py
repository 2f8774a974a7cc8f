"""Imputing missing values with column means, or by regularised iterative PCA (Josse and Husson)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from .model import Model, project_onto
from .moments import Array, Blocks, Moments

COMPONENTS = 2
TOLERANCE = 1e-9
MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class Imputer:
    """Fitted parameters that replace NaN in any block or new row. It stores no cell."""

    mean: Array
    unit: Array
    axes: Array  # variables × q; q is 0 for plain means
    shrinkage: Array

    @classmethod
    def with_means(cls, blocks: Blocks, columns: int) -> Imputer:
        origin, sums, weight = np.full(columns, np.nan), np.zeros(columns), np.zeros(columns)
        for rows, weights in blocks:
            # Summing from one of its own values keeps a constant column exactly constant.
            origin = np.where(np.isnan(origin), np.fmax.reduce(rows, axis=0), origin)
            row_weights = np.ones(len(rows)) if weights is None else weights
            is_observed = ~np.isnan(rows)
            sums += row_weights @ np.where(is_observed, rows - origin, 0)
            weight += row_weights @ is_observed
        mean = np.nan_to_num(origin) + sums / np.where(weight > 0, weight, 1)
        return cls(mean, np.ones(columns), np.empty((columns, 0)), np.empty(0))

    @classmethod
    def from_model(cls, model: Model) -> Imputer:
        rows, columns = model.moments.count, len(model.mean)
        q = min(COMPONENTS, columns - 1, rows - 2, model.rank)
        kept_eigenvalues, discarded_eigenvalues = model.eigenvalues[:q], model.eigenvalues[q:]
        degrees_of_freedom = (rows - 1 - q) * (columns - q) * min(columns, rows - 1)
        noise = (
            min(
                discarded_eigenvalues[0],
                rows * columns * discarded_eigenvalues.sum() / degrees_of_freedom,
            )
            if len(discarded_eigenvalues)
            else 0.0
        )
        shrinkage = np.clip((kept_eigenvalues - noise) / kept_eigenvalues, 1e-12, 1 - 1e-12)
        return cls(model.mean, model.unit, model.eigenvectors[:, :q], shrinkage)

    def fill_missing(self, rows: Array) -> Array:
        missing = np.isnan(rows)
        q = len(self.shrinkage)
        if not q:
            return np.where(missing, self.mean, rows)
        # Repeated imputation of a row converges to the solution of one q × q system.
        observed_scores = project_onto(
            np.where(missing, 0, rows - self.mean), self.axes / self.unit[:, None]
        )
        pairs = (self.axes[:, :, None] * self.axes[:, None, :]).reshape(-1, q * q)
        system = np.diag(1 / self.shrinkage) - project_onto(missing.astype(float), pairs).reshape(
            -1, q, q
        )
        scores = np.linalg.solve(system, observed_scores[:, :, None])[:, :, 0]
        return np.where(missing, project_onto(scores, self.axes.T * self.unit) + self.mean, rows)


def fit_iteratively(
    start: Imputer, complete: Moments | None, incomplete: Callable[[], Blocks], scale: bool
) -> tuple[Imputer, bool]:
    """Alternate fitting and imputation. Returns the imputer, and whether it converged."""
    imputer, previous_state = start, np.empty(0)
    for _iteration in range(MAX_ITERATIONS):
        filled = (Moments.of(imputer.fill_missing(rows), weights) for rows, weights in incomplete())
        moments = Moments.merge_all(chain([complete] if complete else [], filled))
        assert moments is not None
        model = Model.from_moments(moments, scale)
        imputer = Imputer.from_model(model)
        loadings = np.abs(model.variable_cor[:, : len(imputer.shrinkage)])
        state = np.concatenate([moments.offset / model.sd, np.log(model.sd), loadings.ravel()])
        if len(previous_state) == len(state) and np.abs(state - previous_state).max() < TOLERANCE:
            return imputer, True
        previous_state = state
    return imputer, False
