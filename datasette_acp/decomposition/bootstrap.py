"""A seeded bootstrap that resamples the sums of groups of rows, so a replicate reads no row."""

import warnings
from dataclasses import dataclass

import numpy as np

from ..progress import get_progress
from .model import Model
from .moments import Array

REPLICATE_COUNT = 500
PERCENTILES = (2.5, 97.5)
# With more sampling units than this, they are pooled into this many random groups.
MAX_GROUPS = 400
MAX_GROUP_CELLS = 2**23
# With more columns, replicates are refitted within the span of the leading axes (Rayleigh–Ritz).
MAX_EXACT_COLUMNS = 100
MAX_SUBSPACE_AXES = 40
# With fewer sampling units, percentile intervals are far too narrow.
MIN_UNITS = 10


class GroupSums:
    """Weighted sums of standardised rows, of their squares and of their products, by group."""

    def __init__(self, model: Model, unit_count: int) -> None:
        """`unit_count` is the number of sampling units: rows, or the entities of a panel."""
        self.model, self.unit_count = model, unit_count
        column_count = len(model.mean)
        self.basis = (
            np.eye(column_count)
            if column_count <= MAX_EXACT_COLUMNS
            else model.eigenvectors[:, :MAX_SUBSPACE_AXES]
        )
        group_count = min(unit_count, MAX_GROUPS, max(MAX_GROUP_CELLS // self.basis.size, 50))
        self.weights = np.zeros(group_count)
        self.sums = np.zeros((group_count, column_count))
        self.squares = np.zeros((group_count, column_count))
        self.products = np.zeros((group_count, *self.basis.shape))  # X'X @ basis

    def add_rows(self, units: Array, standardised: Array, weights: Array | None = None) -> None:
        """`units` holds each row's sampling unit, from 0 to unit_count − 1."""
        group_count = len(self.weights)
        groups = units if self.unit_count == group_count else _hash_integers(units) % group_count
        order = np.argsort(groups.astype(np.int16), kind="stable")
        rows = standardised[order]
        weights = np.ones(len(rows)) if weights is None else weights[order]
        coordinates = rows if len(self.basis) <= MAX_EXACT_COLUMNS else rows @ self.basis
        bounds = np.searchsorted(groups[order], np.arange(group_count + 1))
        for group in np.flatnonzero(np.diff(bounds)):
            members = slice(bounds[group], bounds[group + 1])
            weighted = rows[members].T * weights[members]
            self.weights[group] += weights[members].sum()
            self.sums[group] += weights[members] @ rows[members]
            self.squares[group] += np.einsum("ij,ji->i", weighted, rows[members])
            self.products[group] += weighted @ coordinates[members]


@dataclass(frozen=True)
class Bootstrap:
    """95% percentile intervals. The last dimension of each holds the lower and the upper bound."""

    percent_interval: Array  # axes × 2
    cor_interval: Array  # variables × axes × 2
    # Up to a constant, a replicate's scores are standardised rows @ basis @ directions[replicate].
    basis: Array
    directions: Array

    def compute_rank_interval(self, coordinates: Array, axis: int) -> Array:
        """Rows × 2: the ranks of these rows among themselves on `axis`, 1 being the highest.

        `coordinates` are the standardised rows @ basis.
        """
        distinct, inverse, counts = np.unique(
            coordinates, axis=0, return_inverse=True, return_counts=True
        )
        ranks = np.empty((len(self.directions), len(distinct)), dtype=np.int32)
        for chunk in np.array_split(np.arange(len(ranks)), len(distinct) // 2000 + 1):
            get_progress().check()
            order = np.argsort(-self.directions[chunk, :, axis] @ distinct.T, axis=1)
            sorted_counts = counts[order]
            ranks[chunk[:, None], order] = sorted_counts.cumsum(axis=1) - sorted_counts + 1
        bounds = np.percentile(ranks, PERCENTILES, axis=0, method="nearest", overwrite_input=True)
        return bounds.T[inverse]


def run_bootstrap(
    sums: GroupSums, axis_count: int, is_indicator: Array | None = None, seed: int = 0
) -> Bootstrap:
    """Refit the model on resampled groups. Correlations cover up to `axis_count` axes.

    `is_indicator` marks the 0/1 columns whose weight is proportional to 1 − their mean.
    """
    model, basis = sums.model, sums.basis
    is_nonempty = sums.weights > 0
    draw_count = int(is_nonempty.sum())
    counts = np.random.default_rng(seed).multinomial(
        draw_count, is_nonempty / draw_count, REPLICATE_COUNT
    )
    reference = basis.T @ model.eigenvectors[:, : basis.shape[1]]
    axis_count = min(axis_count, reference.shape[1])
    percent = np.empty((REPLICATE_COUNT, reference.shape[1]))
    cor = np.empty((REPLICATE_COUNT, len(basis), axis_count), dtype=np.float32)
    directions = np.empty((REPLICATE_COUNT, basis.shape[1], axis_count))
    for chunk in np.array_split(np.arange(REPLICATE_COUNT), 20):
        get_progress().check()
        shares = counts[chunk] / (counts[chunk] @ sums.weights)[:, None]
        percent[chunk], cor[chunk], directions[chunk] = _fit_replicates(
            sums, shares, reference, axis_count, is_indicator
        )
    return Bootstrap(_compute_interval(percent), _compute_interval(cor), basis, directions)


def _fit_replicates(
    sums: GroupSums, shares: Array, reference: Array, axis_count: int, is_indicator: Array | None
) -> tuple[Array, Array, Array]:
    """Percentages, correlations and directions for each row of `shares`, the groups' weights."""
    model, basis = sums.model, sums.basis
    mean = shares @ sums.sums
    variance = shares @ sums.squares - mean**2
    covariance = np.tensordot(shares, sums.products, 1) - mean[:, :, None] * (mean @ basis)[:, None]
    # A column can be constant in a replicate, such as the indicator of a rare level.
    fitted_variance = (model.sd / model.unit) ** 2
    varies = variance > 1e-12 * fitted_variance
    squared_unit = np.ones_like(variance)
    if model.scale:
        squared_unit = np.where(varies, variance / fitted_variance, 1)
    if is_indicator is not None:
        is_varying_indicator = varies & is_indicator
        squared_unit /= 1 - np.where(
            is_varying_indicator, mean * model.unit / (1 - model.mean * is_varying_indicator), 0
        )
    # The generalised problem B'CB a = λ B'U²B a, reduced to a symmetric one.
    whitening = np.linalg.inv(np.linalg.cholesky((basis.T * squared_unit[:, None]) @ basis))
    values, vectors = np.linalg.eigh(whitening @ (basis.T @ covariance) @ whitening.mT)
    values = np.maximum(values[:, ::-1], 0)
    vectors = vectors[:, :, ::-1]
    matched, signs = _match_axes(reference.T @ vectors)
    values = np.take_along_axis(values, matched, axis=1)
    directions = whitening.mT @ np.take_along_axis(vectors, matched[:, None, :axis_count], axis=2)
    directions *= signs[:, None, :axis_count]
    with np.errstate(divide="ignore", invalid="ignore"):
        percent = 100 * values / (variance / squared_unit).sum(axis=1, keepdims=True)
        sd_products = np.sqrt(
            np.where(varies, variance, np.nan)[:, :, None] * values[:, None, :axis_count]
        )
        cor = covariance @ directions / sd_products
    return np.minimum(percent, 100), np.clip(cor, -1, 1), directions


def _match_axes(cosines: Array) -> tuple[Array, Array]:
    """Give each fitted axis in turn the closest unmatched axis of each replicate, and its sign.

    `cosines` is replicates × fitted axes × replicate axes.
    """
    similarity = np.abs(cosines)
    replicates = np.arange(len(cosines))
    matched = np.empty(cosines.shape[:2], dtype=int)
    for axis in range(cosines.shape[1]):
        matched[:, axis] = similarity[:, axis].argmax(axis=1)
        similarity[replicates, :, matched[:, axis]] = -1
    matched_cosines = np.take_along_axis(cosines, matched[:, :, None], axis=2)[:, :, 0]
    return matched, np.where(matched_cosines < 0, -1.0, 1.0)


def _compute_interval(replicates: Array) -> Array:
    percentile = np.nanpercentile if np.isnan(replicates).any() else np.percentile
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-NaN slices
        return np.moveaxis(percentile(replicates, PERCENTILES, axis=0), 0, -1).astype(float)


def _hash_integers(values: Array) -> Array:
    """SplitMix64's finaliser: a row's group does not depend on how rows are split into blocks."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return (mixed >> 33).astype(np.int64)
