"""Ward clusters of the fitted rows' scores: exact when small, over k-means cells when large."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.spatial import KDTree

from ...decomposition import Array, distances
from ...decomposition.clustering import Tree, build_ward_tree, compute_kmeans_centres, find_nearest
from ...decomposition.model import compute_squared_norms
from ...decomposition.supplementary import Categories, LevelSums
from ...errors import AcpError
from ...messages import _
from ..batches import Batch
from ..data import FittedData, cache_statistic
from ..result import RowName
from .classes import ClassTraits, ClassTraitsBuilder
from .model import compute_limits
from .top_k import TopK, hash_rowids

EXACT_ROWS = 2000
CELLS = 100
SAMPLE_ROWS = 10_000
PARAGONS = 5
# Rows whose scores differ by less than this share of the largest score are equal.
EQUALITY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Leaves:
    """What the tree is built on: single rows (`rowids`), or cells around `seeds`."""

    centres: Array
    weights: Array
    rowids: Array | None = None
    seeds: Array | None = None

    def find_leaves(self, batch: Batch, scores: Array) -> Array:
        if self.rowids is None:
            assert self.seeds is not None
            return find_nearest(scores, self.seeds)
        return np.minimum(np.searchsorted(self.rowids, batch.rowids), len(self.rowids) - 1)


@dataclass(frozen=True)
class Partition:
    leaves: Leaves
    tree: Tree
    suggested_count: int
    leaf_clusters: Array  # each leaf's cluster, from 0, numbered along axis 1
    centres: Array

    @property
    def count(self) -> int:
        return len(self.centres)

    @property
    def is_exact(self) -> bool:
        return self.leaves.rowids is not None

    def assign_clusters(self, batch: Batch, scores: Array) -> Array:
        codes = self.leaf_clusters[self.leaves.find_leaves(batch, scores)]
        if (supplementary := batch.supplementary).any():
            codes[supplementary] = self.assign_new_rows(scores[supplementary])
        return codes

    def assign_new_rows(self, scores: Array) -> Array:
        """The nearest cluster, for rows outside the fit. A copy of a fitted row gets its cluster.

        Ward's tree leaves some fitted rows nearer to the centre of another cluster than their own.
        """
        if self.leaves.seeds is not None:
            return self.leaf_clusters[find_nearest(scores, self.leaves.seeds)]
        codes, fitted = find_nearest(scores, self.centres), self.leaves.centres
        distance, leaves = KDTree(fitted).query(
            np.nan_to_num(scores), distance_upper_bound=EQUALITY_TOLERANCE * np.abs(fitted).max()
        )
        is_copy = np.isfinite(distance)
        codes[is_copy] = self.leaf_clusters[leaves[is_copy]]
        return codes


@dataclass(frozen=True)
class Clusters(Partition):
    categories: Categories
    traits: ClassTraits
    paragons: list[list[tuple[RowName, float]]]  # the rows nearest each centre, with the distance
    typical_rows: list[list[tuple[RowName, float]]]  # the same among rows that are not outliers


@cache_statistic
def compute_partition(data: FittedData) -> Partition:
    model = data.model
    leaves = (
        _make_row_leaves(data)
        if data.analysis.row_counts.used <= EXACT_ROWS
        else _make_kmeans_leaves(data)
    )
    masses = leaves.weights / model.moments.get_divisor(model.ddof)
    tree = build_ward_tree(leaves.centres, masses)
    within_leaves = model.eigenvalues[: data.components].sum() - tree.heights.sum()
    suggested = tree.choose_cluster_count(max(within_leaves, 0))
    count = (
        data.analysis.options.clusters
        if isinstance(data.analysis.options.clusters, int)
        else suggested
    )
    if count > tree.distinct_leaves:
        raise AcpError(
            "bad_option",
            _(
                "There are only {rows} distinct rows to make {count} clusters from. Ask for fewer.",
                rows=tree.distinct_leaves,
                count=count,
            ),
        )
    sums, leaf_clusters = LevelSums(count, data.components), tree.assign_clusters(count)
    sums.add_rows(leaf_clusters, leaves.centres, masses)
    order = np.argsort(sums.means[:, 0], kind="stable")
    return Partition(leaves, tree, suggested, np.argsort(order)[leaf_clusters], sums.means[order])


@cache_statistic
def compute_clusters(data: FittedData) -> Clusters:
    """The partition, described by its variables and its most central rows."""
    partition = compute_partition(data)
    sums = LevelSums(partition.count, len(data.analysis.variables))
    traits = ClassTraitsBuilder(data, partition.count)
    nearest_rows = [TopK(PARAGONS) for _cluster in range(partition.count)]
    nearest_inliers = [TopK(PARAGONS) for _cluster in range(partition.count)]
    t2_limit, residual_limit = compute_limits(data)
    for batch, standardised, scores in data.iter_scores(fitted_only=True):
        codes = partition.assign_clusters(batch, scores)
        sums.add_rows(codes, standardised, batch.weights)
        traits.add_batch(batch, codes, batch.weights)
        negative_d2 = -compute_squared_norms(scores - partition.centres[codes])
        is_outlier = (distances.compute_t2(data.model, scores) > t2_limit) | (
            distances.compute_residual_distance(data.model, standardised, scores) > residual_limit
        )
        for code in range(partition.count):
            priority = np.where(codes == code, negative_d2, -np.inf)
            nearest_rows[code].add_candidates(priority, rowid=batch.rowids)
            nearest_inliers[code].add_candidates(
                np.where(is_outlier, -np.inf, priority), rowid=batch.rowids
            )
    categories = Categories.project_levels(data.model, sums)
    return Clusters(
        **vars(partition),
        categories=categories,
        traits=traits.build_traits(),
        paragons=[_list_nearest_rows(data, nearest) for nearest in nearest_rows],
        typical_rows=[_list_nearest_rows(data, nearest) for nearest in nearest_inliers],
    )


def _list_nearest_rows(data: FittedData, nearest: TopK) -> list[tuple[RowName, float]]:
    names = data.fetch_row_names(nearest["rowid"])
    return list(zip(names, np.sqrt(-nearest.priority).tolist(), strict=True))


def _make_row_leaves(data: FittedData) -> Leaves:
    parts = [
        (scores, np.ones(len(batch)) if batch.weights is None else batch.weights, batch.rowids)
        for batch, _standardised, scores in data.iter_scores(fitted_only=True)
    ]
    return Leaves(*map(np.concatenate, zip(*parts, strict=True)))


def _make_kmeans_leaves(data: FittedData) -> Leaves:
    """Seeds come from a fixed sample; every row then counts in its nearest cell."""
    sample = TopK(SAMPLE_ROWS)
    extremes = TopK(CELLS // 10)  # a rare, distant group would be missed by the sample
    for batch, _standardised, scores in data.iter_scores(fitted_only=True):
        sample.add_candidates(hash_rowids(batch.rowids), scores=scores)
        extremes.add_candidates(compute_squared_norms(scores), scores=scores)
    seeds = compute_kmeans_centres(np.vstack([sample["scores"], extremes["scores"]]), CELLS)
    weights, sums = np.zeros(len(seeds)), np.zeros(seeds.shape)
    for batch, _standardised, scores in data.iter_scores(fitted_only=True):
        codes = find_nearest(scores, seeds)
        masses = np.ones(len(batch)) if batch.weights is None else batch.weights
        weights += np.bincount(codes, masses, len(seeds))
        sums += np.column_stack([np.bincount(codes, s * masses, len(seeds)) for s in scores.T])
    is_nonempty = weights > 0
    return Leaves(
        sums[is_nonempty] / weights[is_nonempty, None],
        weights[is_nonempty],
        seeds=seeds[is_nonempty],
    )
