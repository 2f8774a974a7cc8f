"""Statistics that need only the fitted model, or a pass over the rows if it is truncated."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array, Moments, distances, inference, retention
from ...decomposition.clustering import build_ward_tree, list_leaves
from ...decomposition.rotation import Rotation
from ...decomposition.truncated import compute_residual_concentration
from ..data import FittedData, cache_statistic

MAX_ORDERED_VARIABLES = 96
FIRST_VARIABLES = 8


@dataclass(frozen=True)
class Retention:
    """The number of axes that each rule keeps; None if it needs axes that were not computed."""

    eighty_percent: int | None
    kaiser: int | None
    broken_stick: int | None
    parallel_analysis: int | None
    close_axes: list[int]  # those, from 0, too close to the next one to be distinguished


@dataclass(frozen=True)
class OrderedCorrelations:
    variables: Array  # indices, with related variables side by side
    matrix: Array


@cache_statistic
def compute_retention(data: FittedData) -> Retention:
    if data.unrotated:  # the rules apply to eigenvalues
        return compute_retention(data.unrotated)
    model, features = data.model, data.analysis.features
    return Retention(
        eighty_percent=data.analysis.recommended_components,
        kaiser=retention.count_by_kaiser(model, features.dimension_count),
        broken_stick=retention.count_by_broken_stick(model, features.dimension_count),
        # Its simulation draws independent normal columns, which indicators are not.
        parallel_analysis=None if features.levels else retention.count_by_parallel_analysis(model),
        close_axes=retention.find_close_pairs(model, data.components),
    )


@cache_statistic
def compute_adequacy(data: FittedData) -> inference.Adequacy | None:
    return inference.compute_adequacy(data.model)


def compute_rotation(data: FittedData) -> Rotation:
    return data.analysis.rotated_model.rotation


@cache_statistic
def compute_limits(data: FittedData) -> tuple[float, float]:
    """Of T² and of the residual."""
    model, concentration = data.model, None
    if model.is_truncated:
        blocks = data.batches.iter_fitted_blocks()
        concentration = compute_residual_concentration(model, data.components, blocks)
    return distances.compute_limits(model, data.components, concentration)


@cache_statistic
def compute_first_moments(data: FittedData) -> Moments:
    """Of the first variables, for a worked example."""
    return _select_moments(data, np.arange(min(len(data.analysis.variables), FIRST_VARIABLES)))


def _select_moments(data: FittedData, variables: Array) -> Moments:
    if not data.model.moments.is_diagonal:
        return data.model.moments.select(variables.tolist())
    blocks = data.batches.iter_fitted_blocks()
    moments = Moments.merge_all(Moments.of(rows[:, variables], weights) for rows, weights in blocks)
    assert moments is not None
    return moments


@cache_statistic
def compute_ordered_correlations(data: FittedData) -> OrderedCorrelations:
    """Of the variables that the kept axes represent best."""
    quality = data.model.variable_cos2[:, : data.components].sum(axis=1)
    selected = np.sort(np.argsort(-quality, kind="stable")[:MAX_ORDERED_VARIABLES])
    matrix = _select_moments(data, selected).correlation()
    # Variables tied to the same others come together, whatever the sign.
    tree = build_ward_tree(np.hstack([np.abs(matrix), matrix / 2]), np.ones(len(matrix)))
    order = list_leaves(tree, 2 * tree.leaf_count - 2)
    return OrderedCorrelations(selected[order], matrix[np.ix_(order, order)])
