"""The rows furthest out within the kept axes (T²) and furthest from them (residual)."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...decomposition import Array, distances
from ..data import FittedData, cache_statistic
from ..result import RowName
from .model import compute_limits
from .scatter import ScatterBuilder, ScatterData
from .top_k import TopK

WORST_ROWS = 10
NAMED_COLUMNS = 3


@dataclass(frozen=True)
class Outlier:
    name: RowName
    is_supplementary: bool
    t2: float
    residual: float
    # The columns that make most of each distance, with their percentage of it.
    t2_columns: list[tuple[str, float]]
    residual_columns: list[tuple[str, float]]
    imputed_columns: list[str]


@dataclass(frozen=True)
class Outliers:
    t2_limit: float
    residual_limit: float
    above_t2: int
    above_residual: int
    most_extreme: list[Outlier]
    scatter: (
        ScatterData  # T² across; up, the residual, or the distance to the centre if none remains
    )

    @property
    def has_residual(self) -> bool:
        return not np.isnan(self.residual_limit)


@cache_statistic
def compute_outliers(data: FittedData) -> Outliers:
    model = data.model
    t2_limit, residual_limit = compute_limits(data)
    worst, scatter, excess_counts = TopK(WORST_ROWS), ScatterBuilder(data), np.zeros(2, dtype=int)
    for batch, standardised, scores in data.iter_scores():
        t2 = distances.compute_t2(model, scores)
        residual = distances.compute_residual_distance(model, standardised, scores)
        excess_counts += [(t2 > t2_limit).sum(), (residual > residual_limit).sum()]
        limit_ratio = np.fmax(t2 / np.nan_to_num(t2_limit, nan=1), (residual / residual_limit) ** 2)
        worst.add_candidates(
            limit_ratio,
            rowid=batch.rowids,
            values=standardised,
            supplementary=batch.supplementary,
            missing=np.zeros(standardised.shape, bool) if batch.missing is None else batch.missing,
        )
        height = np.linalg.norm(scores, axis=1) if np.isnan(residual_limit) else residual
        scatter.add_batch(batch, t2, height, priority=limit_ratio)
    rows = _describe_outliers(data, worst, not np.isnan(residual_limit))
    above_t2, above_residual = excess_counts.tolist()
    scatter_data = scatter.build_scatter(has_square_cells=False)
    return Outliers(t2_limit, residual_limit, above_t2, above_residual, rows, scatter_data)


def _describe_outliers(data: FittedData, worst: TopK, has_residual: bool) -> list[Outlier]:
    model, standardised = data.model, worst["values"]
    scores = model.project(standardised, data.components)
    t2_terms = distances.compute_t2_terms(model, standardised, scores)
    residual_terms = distances.compute_residuals(model, standardised, scores) ** 2
    return [
        Outlier(
            name,
            bool(worst["supplementary"][index]),
            t2_terms[index].sum(),
            np.sqrt(residual_terms[index].sum()),
            _rank_terms(data, t2_terms[index]),
            _rank_terms(data, residual_terms[index]) if has_residual else [],
            list(compress(data.analysis.variables, worst["missing"][index])),
        )
        for index, name in enumerate(data.fetch_row_names(worst["rowid"]))
    ]


def _rank_terms(data: FittedData, terms: Array) -> list[tuple[str, float]]:
    # T² terms can be negative; shares are of the positive ones, so that none passes 100%.
    positive = np.maximum(data.analysis.features.sum_by_column(terms), 0)
    order = np.argsort(-positive, kind="stable")[:NAMED_COLUMNS]
    return [
        (data.analysis.features.variables[i], 100 * positive[i] / positive.sum())
        for i in order
        if positive[i]
    ]
